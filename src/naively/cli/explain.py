"""`naively explain` and `naively show`."""

import json
from typing import Annotated

from typer import Option

from naively.cli.command import command, names_of
from naively.cli.options import Files, Json, ModelFile, Reading, Towards


@command
def explain(
    model: ModelFile,
    files: Files,
    reading: Reading,
    row: Annotated[
        int, Option(metavar="N", help="The row, from 1. The header does not count.")
    ] = 1,
    towards: Towards = None,
    top: Annotated[int, Option(metavar="N", min=1, help="How many terms to list.")] = 15,
    as_json: Json = False,
) -> None:
    """Show why one row gets its prediction, strongest evidence first."""
    from naively.display.explanation import describe_rows
    from naively.files.model_file import load_model
    from naively.jobs.predict import explain_row

    loaded = load_model(model).model
    with reading.open(files, names_of(loaded), "Reading") as dataset:
        (described,) = explain_row(dataset, loaded, row).to_dicts(towards)
    print(json.dumps(described) if as_json else describe_rows([described], 1, top))


@command
def show(
    model: ModelFile,
    column: Annotated[
        list[str] | None, Option(metavar="COL", help="Show only these columns.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what a model has learned."""
    from naively.explain.summary import Summary
    from naively.files.model_file import load_model

    summary = Summary(load_model(model).model, column or None)
    print(json.dumps(summary.to_dict()) if as_json else summary)
