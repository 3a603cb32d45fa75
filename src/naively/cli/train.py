"""`naively train` and `naively merge`."""

from contextlib import ExitStack
from dataclasses import asdict
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from naively.cli.command import check_output, command, find_target, names_of
from naively.cli.messages import say
from naively.cli.options import Deciding, ExactLabels, Files, Reading, Scheduler, Target, Training
from naively.display.text import printable
from naively.errors import InputError

if TYPE_CHECKING:
    from naively.files.model_file import Saved
    from naively.model.model import Model


@command
def train(
    files: Files,
    training: Training,
    deciding: Deciding,
    reading: Reading,
    target: Target = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Where to save.")
    ] = None,
    update: Annotated[
        Path | None, Option(metavar="MODEL", help="Add the rows to this model.")
    ] = None,
    like: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Count under this model's layout, to merge with it."),
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="In tuning, leave out rows with one value together.")
    ] = None,
    use_unlabelled: Annotated[
        bool, Option("--use-unlabelled", help="Also learn from the rows with an empty label.")
    ] = False,
    exact_labels: ExactLabels = False,
    scheduler: Scheduler = None,
) -> None:
    """Train a model and save it."""
    from naively.display.training import describe_training
    from naively.files.atomic import taking_turns
    from naively.files.model_file import Saved, save_model
    from naively.jobs.train import train_guessing, train_like, train_new
    from naively.jobs.update import train_fading, update_model
    from naively.sources.runners import open_runner

    if update and like:
        raise InputError("Give --update or --like, not both.")
    if group and (update or like):
        raise InputError("--group is for a new model, and takes no --update or --like.")
    if use_unlabelled and (update or like or group or scheduler):
        raise InputError("--use-unlabelled takes no --update, --like, --group or --scheduler.")
    if training.half_life is not None and (group or scheduler or use_unlabelled):
        raise InputError("--half-life takes no --group, --scheduler or --use-unlabelled.")
    if (output := output or update) is None:
        raise InputError("Name the model file with -o, as in -o model.nb")
    check_output(output, [*files, like or ""])
    trainer, expected = training.trainer(deciding, reading.jobs), [target] if target else []
    with ExitStack() as stack:
        stack.enter_context(taking_turns(output, _is_among(output, [update] if update else [])))
        base = _table_model(path) if (path := update or like) else None
        expected += names_of(base.model) if base else []
        runner = stack.enter_context(open_runner(scheduler))
        dataset = stack.enter_context(
            reading.open(
                files, expected, "Training", light=training.no_tune, exact_labels=exact_labels
            )
        )
        check_output(output, dataset.paths)
        if base is None:
            target = find_target(dataset, target)
            if use_unlabelled:
                trained = train_guessing(dataset, target, trainer)
            elif trainer.half_life is not None:
                trained = train_fading(dataset, target, trainer)
            else:
                trained = train_new(dataset, target, trainer, runner, group)
            saved = Saved(trained.model, asdict(trained.trainer) | {"n_jobs": None})
        else:
            training.refuse_with("--update" if update else "--like")
            target, parameters = (
                find_target(dataset, target, base.model),
                base.parameters | training.changes(),
            )
            if update:
                trained, model = update_model(
                    dataset, target, base.model, parameters, reading.jobs, runner
                )
            else:
                trained = train_like(dataset, target, base.model, trainer, runner)
                model = trained.model
            model = deciding.applied_to(model)
            rule = {name: getattr(model.settings.decision, name) for name in deciding.parameters()}
            saved = Saved(model, parameters | rule)
        save_model(saved, output)
    print(describe_training(trained.model, dataset.name, trained.unlabelled, trained.guessed))
    print()
    _print_saved(output, saved.model)


@command
def merge(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="Models of one layout.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="Where to save.")],
) -> None:
    """Add models together, as if one had been trained on all their rows."""
    from naively.files.atomic import taking_turns
    from naively.files.model_file import save_model

    check_output(output, [])
    with taking_turns(output, _is_among(output, models)):
        merged = _merged(models)
        save_model(merged, output)
    _print_saved(output, merged.model)


def _merged(models: list[Path]) -> "Saved":
    from naively.files.options import loosely
    from naively.model.model import Model

    first = _table_model(models[0])
    others = [_table_model(path) for path in models[1:]]
    model = reduce(Model.plus, (other.model for other in others), first.model)
    model.settings.decision.check(model.classes)
    if any(repr(other.model.settings) != repr(model.settings) for other in others):
        say(
            "The models differ in alpha, priors or their rule for deciding. "
            f"Kept those of {models[0]}."
        )
    spelled = {loosely(str(label)): label for label in model.classes.tolist()}
    for label in model.classes.tolist():
        if (twin := spelled[loosely(str(label))]) != label:
            say(f"Kept the labels {label!r} and {twin!r} apart. `train --like` would merge them.")
    return first._replace(model=model)


def _is_among(output: Path, models: list[Path]) -> bool:
    return output.is_file() and any(path.exists() and output.samefile(path) for path in models)


def _print_saved(path: Path, model: "Model") -> None:
    weight, rows = model.counts.totals.sum(axis=0).round()
    held = f"{rows:,.0f} rows" + f", weighted to count as {weight:,.0f}" * bool(weight != rows)
    print(f"Saved {printable(path)}, which holds {held}.")


def _table_model(path: Path) -> "Saved":
    from naively.files.model_file import load_model

    saved = load_model(path)
    if saved.messages is not None:
        raise InputError(f"{path} is a mail filter. Add to it with `naively mail train`.")
    return saved
