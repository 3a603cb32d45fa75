"""The columns that are written for each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from naively.arrays import Array, Floats, Ints
from naively.columns.labels import SKIP
from naively.columns.table import Table
from naively.display.text import labels_of_one_type
from naively.errors import InputError
from naively.explain.scorecard import Scale
from naively.files.dataset import Dataset, match_names
from naively.model.decision import likeliest_first
from naively.model.model import Model

_EVIDENCE_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Answers:
    keep: Sequence[str] = ()
    reasons: int = 0
    towards: str | None = None
    reasons_from: Sequence[str] = ()
    known: bool = False
    top: int | None = None
    scale: Scale | None = None  # of points

    def kept(self, dataset: Dataset) -> list[str]:
        return list(dict.fromkeys(map(dataset.find, self.keep)))

    def predictions(self, model: Model, probabilities: Floats, chosen: Ints) -> list[pl.Series]:
        names, answered = (
            class_names(model.classes),
            model.settings.decision.answers(probabilities, chosen),
        )
        columns = [names.gather(pl.Series(answered).replace(SKIP, None)).alias("prediction")]
        if self.top is None:
            return columns + [
                pl.Series(f"p_{c}", p) for c, p in zip(names, probabilities.T, strict=True)
            ]
        places, shares = likeliest_first(probabilities, self.top)
        for rank, (place, share) in enumerate(zip(places.T, shares.T, strict=True), 1):
            columns += [names.gather(place).alias(f"top_{rank}"), pl.Series(f"p_top_{rank}", share)]
        return columns

    def extras(self, model: Model, table: Table, n_jobs: int | None) -> pl.DataFrame:
        """Return the points, the reasons and the count of known cells, if they are wanted."""
        if self.scale is not None:
            points = self.scale.of_totals(model.log_probabilities(table, n_jobs), model)
            others = replace(self, scale=None).extras(model, table, n_jobs)
            return pl.DataFrame([pl.Series("points", points), *others])
        if not self.reasons and not self.known:
            return pl.DataFrame()
        from naively.explain.explanation import Explanation

        spelled = match_names(self.reasons_from, model.schema.names or ())
        columns = [spelled.get(name, name) for name in self.reasons_from] or None
        width = len(model.classes) * sum(len(part.shown_terms()) for part in model.terms)
        longest = min(
            [
                _EVIDENCE_AT_ONCE // (width + 1) + 1,
                *(part.chunk_rows(table) for part in model.terms),
            ]
        )
        frames = []
        for _, chunk in table.chunks(0, table.n_rows, longest):
            explanation = Explanation(model, chunk, n_jobs)
            known = [pl.Series("known_cells", explanation.known)] if self.known else []
            reasons = (
                explanation.reasons(self.reasons, self.towards, columns) if self.reasons else []
            )
            frames.append(pl.DataFrame([*known, *reasons]))
        return pl.concat(frames)


def class_names(classes: Array) -> pl.Series:
    return pl.Series(labels_of_one_type(classes))


def side_by_side(kept: list[pl.Series], answers: list[pl.Series]) -> pl.DataFrame:
    for name in {column.name for column in kept} & {column.name for column in answers}:
        raise InputError(f"The column {name!r} cannot be kept: the output has one of that name.")
    return pl.DataFrame([*kept, *answers])
