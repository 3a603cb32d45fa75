"""What a user's parameters mean for tuning."""

from typing import NamedTuple

from naively.likelihoods.context import Smoothing


class Choices(NamedTuple):
    pairs: int
    smoothing: Smoothing
    seed: int
    n_jobs: int | None
