"""Headers, totals and quotes: every row of data is read, and nothing else is."""

from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import naively
from naively import InputError
from naively.columns.written.readings import Hints
from naively.files.dataset import open_dataset
from naively.files.options import ReadOptions

BODY = "".join(f"shop {i},{i}.5,{i % 3},{'ab'[i % 2]}\n" for i in range(20))
TABLE = "name,sales,staff,y\n" + BODY  # the sums are 200 and 19


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_r_row_names(read, samples, cli, separator):
    Path("r.txt").write_text((samples / "r-table.txt").read_text().replace(" ", separator))
    frame, _ = read(Path("r.txt"))
    assert frame.drop("column_1").equals(pl.read_csv(samples / "t.csv"))
    assert "Read 60 rows" in cli("train", "r.txt", "-t", "kind", "-o", "m").out
    assert list(naively.load("m").kinds_) == ["len", "wid"]


def test_a_title_one_cell_short_is_still_a_title(read):
    assert read("Sales,by,shop\n" + TABLE)[0].columns == ["name", "sales", "staff", "y"]
    assert read("Sales\nshop,2024\na,1\nb,2\nc,3\n")[0].columns == ["shop", "2024"]


def test_a_survey_export(samples, cli):
    said = cli("train", samples / "survey.csv", "-t", "Q3", "-o", "m")
    assert ("Read 120 rows" in said.out, "2 more header row(s)" in said.err) == (True, True)
    assert naively.load("m").classes_.tolist() == ["No", "Yes"]


@pytest.mark.parametrize(
    "more", [",$,,\n", ",in euros,people,\n", "Shop?,Sales?,Staff?,Good?\n,EUR,n,\n"]
)
def test_more_header_rows_are_named_with_their_option(read, more):
    content, rows = TABLE.replace("\n", "\n" + more, 1), more.count("\n") + 1
    with pytest.raises(InputError, match=f"If so, give --header-rows {rows}"):
        read(content)
    assert read(content, header_rows=rows)[0].equals(read(TABLE)[0])
    assert read(content, header_rows=1)[0].height == 19 + rows


@pytest.mark.parametrize("row", ["new,unknown,unknown,a", "new,NA,?,c", "new,lots,1,c", ",,,c"])
def test_an_odd_first_row_is_data(read, row):
    assert read(TABLE.replace("\n", f"\n{row}\n", 1))[0].height == 21


def test_repeated_names_are_told_apart(read):
    frame, said = read("Amount,Amount,Amount_2,Amount\n1,2,3,4\n")
    assert frame.columns == ["Amount", "Amount_3", "Amount_2", "Amount_4"]
    assert (frame.row(0), "read as 'Amount_3'" in said) == ((1, 2, 3, 4), True)


def test_a_header_of_merged_cells(read, samples, cli):
    frame, _ = read(samples / "two-row-header.xlsx")
    assert frame.columns == ["Site", "Leaf Length", "Leaf Width", "Kind"]
    assert (frame.height, frame.row(0)) == (60, ("hill", 6.0, 3.67, "a"))
    cli("train", samples / "two-row-header.xlsx", "-t", "Kind", "-o", "m", "--no-tune")
    assert len(cli("predict", "m", samples / "two-row-header.xlsx").out.splitlines()) == 61


def test_a_workbook_as_people_lay_it_out(read, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        hidden, sheet = book.add_worksheet("lists"), book.add_worksheet("data")
        hidden.write_column(0, 0, ["choices", "a", "b"])
        sheet.activate()
        hidden.hide()
        sheet.merge_range("B2:E2", "Sales by region")
        sheet.write_row("B3", ["region", "sales", "day", "code"])
        sheet.merge_range("B4:B5", "north")
        sheet.write_column("B6", ["south", "Total"])
        sheet.write_column("C4", [1.5, 2, 4, 7.5])
        sheet.write_column("D4", [date(2024, 2, 1)] * 3, book.add_format({"num_format": "d/m/yy"}))
        sheet.write_column("E4", [1, "x", "z"])
    frame, _ = read(path)
    assert frame.columns == ["region", "sales", "day", "code"]
    day = datetime(2024, 2, 1)
    assert frame.rows() == [
        ("north", 1.5, day, "1"),
        ("north", 2, day, "x"),
        ("south", 4, day, "z"),
    ]
    assert read(path, sheet="lists")[0].columns == ["choices"]


@pytest.mark.parametrize(
    "footer",
    ["Total,200,19,", ",,,\nGRAND TOTAL:,$200.00,0.95,\n,,,", ",200,19,", "Total sales,200,,-"],
)
def test_totals_are_left_out(read, footer):
    frame, said = read(f"{TABLE}{footer}\n")
    assert (frame.equals(read(TABLE)[0]), "holds the totals" in said) == (True, True)


@pytest.mark.parametrize(
    "content",
    [
        TABLE + "Total,200,19,a\n",
        TABLE + "Total,7.5,1,\n",
        TABLE + ",200,2,\n",
        "review,stars\nfine,2\ngood,3\nTotal delight,5\n",
        "firm,n\nTotal,2\nShell,3\nTotal,5\n",
        "x,y\n1,a\n2,b\n3,\n",
    ],
    ids=range(6),
)
def test_a_row_of_data_is_not_taken_for_totals(read, content):
    assert read(content)[0].height == content.count("\n") - 1


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_totals_below_a_file_of_many_batches(tmp_path, monkeypatch, ending):
    monkeypatch.setattr("naively.files.formats.delimited.BLOCK", 50_000)
    monkeypatch.setattr("naively.files.formats.delimited.PART_BYTES", 200_000)
    monkeypatch.setattr("naively.files.formats.scanned._BATCH_CELLS", 20_000)
    frame = pl.DataFrame({"name": ["shop"] * 100_000 + ["Total"], "x": [2] * 100_000 + [200_000]})
    getattr(frame, f"write_{ending}")(path := tmp_path / "t")
    with open_dataset([path], ReadOptions().silenced(), 1 << 17) as dataset:
        dataset.interpret(["x"], Hints())
        assert (dataset.is_whole, dataset.sample_values["x"].max()) == (False, 2)
        for readers in ([dataset], dataset.parts(lambda work, items: list(map(work, items)))):
            batches = [batch for reader in readers for batch in reader.batches()]
            assert sum(batch.values["x"].sum() for batch in batches) == 200_000


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize(("first", "last"), [(1000, 2000), (2900, 2901)])
@pytest.mark.parametrize("text_first", [False, True])
def test_stray_quotes_do_not_swallow_rows(cli, separator, first, last, text_first):
    rows = [["y", "text"], *(["ab"[i % 2], f"the text of row number {i}"] for i in range(3000))]
    rows[first][1], rows[last][1] = '"so it begins', 'a screen of 42"'
    lines = [separator.join(row[::-1] if text_first else row) for row in rows]
    Path("t.txt").write_text("\n".join(lines))
    words = "train", "t.txt", "-t", "y", "-o", "m", "--no-tune"
    assert f"in row {first}, before 'so it begins" in cli(*words, fails=True).err
    assert "Read 3,000 rows" in cli(*words, "--quotes", "plain").out
    assert f"Read {3000 - last + first:,} rows" in cli(*words, "--quotes", "csv").out


def test_a_text_of_several_lines_is_one_cell(read):
    frame, _ = read('id,text\n1,"Dear Ann\nwell, hello"\n2,"Flat 2\n14, High Street"\n3,x\n')
    assert frame["id"].to_list() == [1, 2, 3]


@pytest.mark.parametrize(
    "row", ["{n}.5,{k},{word}", "{n},State-gov,{word}", "5.{n},3.{k},{k}", "2024-01-1{k},{word}"]
)
def test_a_first_row_of_data_is_not_taken_for_the_header(cli, row):
    rows = [row.format(n=n, k=n % 3, word=["no", "yes"][n % 2]) for n in range(7, 40)]
    rows[0] = rows[0].replace("5.7,3.1", "3.1,5.7")
    Path("t.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match="--no-header"):
        naively.read_table("t.csv")
    assert len(naively.read_table("t.csv", header=False)) == 33
    assert len(naively.read_table("t.csv", header_rows=1)) == 32


@pytest.mark.parametrize("header", ["0,1,2", "400.5,410,label", "4000,3996,label", "2023,2024,y"])
def test_figures_may_name_columns(read, header):
    body = "".join(
        f"{n}.5,{n % 3},{n % 2 if header[-1] == '2' else 'ab'[n % 2]}\n" for n in range(20)
    )
    assert read(f"{header}\n{body}")[0].columns == header.split(",")


def test_a_note_points_at_the_caller(cli):
    Path("t.csv").write_text("Sales\n" + TABLE)
    with pytest.warns(UserWarning, match="above the table") as notes:
        naively.read_table("t.csv")
    assert notes[0].filename == __file__
