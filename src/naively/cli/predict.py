"""`naively predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from naively.cli.options import Files, Keep, ModelFile, Reading, check_output, command, names_of


@command
def predict(
    model: ModelFile,
    files: Files,
    reading: Reading,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="A .csv, .tsv, .parquet or .jsonl file."),
    ] = None,
    keep: Keep = None,
) -> None:
    """Write each row's prediction and class probabilities, as CSV by default."""
    from naively.files.model_file import load_model
    from naively.files.output import write_frames
    from naively.jobs.predict import predictions

    loaded = load_model(model).model
    with reading.open(files, names_of(loaded), "Predicting") as dataset:
        check_output(output, [model, *dataset.paths])
        write_frames(predictions(dataset, loaded, keep or [], reading.jobs), output)
