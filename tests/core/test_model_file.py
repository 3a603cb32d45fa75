import io
import json
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import KINDS, draw

import naively
from naively import InputError, ModelFileError, NaiveBayes
from naively.mail.mailboxes import Message
from naively.mail.spam_filter import SpamFilter

RELEASED = Path(__file__).parent.parent / "models"


@pytest.fixture
def saved(tmp_path):
    X, y, _ = draw("poisson", 0, columns=len(KINDS))
    NaiveBayes(tune=False, kinds=dict(enumerate(KINDS.values()))).fit(X + 1, y).save(tmp_path / "m")
    return tmp_path / "m", X + 1


def rewrite(path, change):
    """Edit the members of a model file, and give it valid checksums again."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.nb")), ids=lambda path: path.name)
def test_released_files_open_whole(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    model = naively.load(path)
    assert_allclose(model.predict_proba(expected["X"]), expected["probabilities"], 1e-9)
    model.partial_fit(expected["X"], expected["y"])
    assert_allclose(model.predict_proba(expected["X"]), expected["after_update"], 1e-9)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("mail/*.nb")), ids=lambda path: path.name)
def test_released_mail_filters_open_whole(path):
    expected, spam_filter = json.loads(path.with_suffix(".json").read_text()), SpamFilter(path)
    messages = [Message("", text.encode()) for text in expected["messages"]]
    assert_allclose([spam_filter.score_one(m.raw) for m in messages], expected["p_spam"], 1e-9)
    assert spam_filter.teach(zip(messages, expected["labels"], strict=True)) == {"unchanged": 4}


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps(print), npy(np.ones(3))])
def test_a_foreign_file(content, tmp_path):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(ModelFileError, match="not a naively model"):
        naively.load(tmp_path / "m")


def test_a_newer_file(saved):
    rewrite(saved[0], lambda members: members.update({"naively.json": '{"format": 3}'}))
    with pytest.raises(ModelFileError, match="format 3, from a newer naively"):
        naively.load(saved[0])


def test_damage_is_refused_or_harmless(saved):
    path, X = saved
    whole, expected = path.read_bytes(), naively.load(path).predict_proba(X)
    random = np.random.default_rng(0)
    for place in random.integers(0, len(whole), 150):
        flipped = whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            try:
                assert_allclose(naively.load(path).predict_proba(X), expected, 0)
            except ModelFileError as error:
                assert str(path) in str(error)


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a[:-1],
        lambda a: a[..., :-1],
        lambda a: a[None],
        lambda a: a - 10**6,
        lambda a: a.astype(object),
        lambda a: a * np.nan,
        lambda a: a.astype("f4"),
        lambda a: a.astype(str),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_inconsistent_arrays_never_reach_a_kernel(saved, change):
    path, X = saved
    whole, refused = path.read_bytes(), 0
    names = [name for name in zipfile.ZipFile(path).namelist() if name.endswith(".npy")]
    for name in names:
        path.write_bytes(whole)
        rewrite(
            path, lambda m, name=name: m.update({name: npy(change(np.load(io.BytesIO(m[name]))))})
        )
        try:
            assert_allclose(naively.load(path).predict_proba(X).sum(axis=1), 1)
        except InputError:
            refused += 1
    assert refused > len(names) / 2


def assert_refused_in_little_memory(path):
    naively.load(RELEASED / "1-GaussianNB.nb")  # imports take memory too
    tracemalloc.start()
    try:
        with pytest.raises(ModelFileError, match="damaged") as refusal:
            naively.load(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
        assert not isinstance(refusal.value.__cause__, MemoryError)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("descr", "shape"),
    [("<f8", (2**27,)), ("<U99999999", (3,)), ("<U0", (2**24,)), ("<f8", (2**24, 0))],
)
def test_an_array_cannot_claim_more_than_it_holds(descr, shape, saved):
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    rewrite(saved[0], lambda members: members.update({"more.npy": buffer.getvalue()}))
    assert_refused_in_little_memory(saved[0])


def test_a_compressed_member_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("naively.json", b" " * 25_000_000)
        archive.infolist()[0].file_size = 10
    assert_refused_in_little_memory(tmp_path / "m")


@pytest.mark.parametrize(
    ("key", "packed"),
    [
        ("messages", {"scattered": [[2**27], [0], [1.0]]}),
        ("statistics", {"tuple": {"scattered": [[2**20], [0], [1.0]]}}),
        ("messages", {"array": "a0"}),
    ],
)
def test_a_short_header_cannot_make_large_or_shared_values(key, packed, saved):
    def change(members):
        members["naively.json"] = json.dumps(json.loads(members["naively.json"]) | {key: packed})

    rewrite(saved[0], change)
    assert_refused_in_little_memory(saved[0])


def test_large_settings_that_are_mostly_zeros_still_load(tmp_path):
    costs, X = np.eye(300)[::-1], np.arange(300.0)[:, None]
    NaiveBayes(tune=False, kinds="multinomial", costs=costs).fit(X, range(300)).save(tmp_path / "m")
    assert_allclose(naively.load(tmp_path / "m").costs, costs)


def test_the_file_holds_no_rows_and_no_identifiers(tmp_path):
    sizes = []
    for rows in (100, 10_000):
        X = {"id": [f"person{i}" for i in range(rows)], "x": np.arange(rows) * 1.5}
        NaiveBayes(tune=False).fit(X, np.arange(rows) % 2).save(tmp_path / "m")
        assert b"person" not in (tmp_path / "m").read_bytes()
        sizes.append((tmp_path / "m").stat().st_size)
    assert sizes[0] == sizes[1]


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    path, _ = saved
    model, before = naively.load(path), path.read_bytes()
    monkeypatch.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError(28, "No space left")))
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    with pytest.raises(InputError, match="cannot hold"):
        NaiveBayes(tune=False).fit([[1], [2]], [frozenset("a"), frozenset("b")]).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_model_mapped_read_only_can_still_learn(saved):
    path, X = saved
    joblib.dump(naively.load(path), path.with_suffix(".joblib"))
    model = joblib.load(path.with_suffix(".joblib"), mmap_mode="r")
    assert model.partial_fit(X[:1], [0]).class_count_.tolist() == [21, 20, 20]
