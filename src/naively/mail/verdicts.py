"""From the probability of spam to a verdict."""

from dataclasses import dataclass

from naively.errors import InputError

CLASSES = ("ham", "spam")
NOT_CHECKED = "unsure, not checked"


@dataclass(frozen=True)
class Cutoffs:
    ham: float
    spam: float

    def __post_init__(self) -> None:
        if not 0 <= self.ham <= self.spam <= 1:
            raise InputError("The cut-offs must lie from 0 to 1, with that for ham the lower.")

    def verdict(self, p_spam: float) -> str:
        if p_spam >= self.spam:
            return "spam"
        return "ham" if p_spam <= self.ham else "unsure"

    def header(self, p_spam: float) -> str:
        """Return the value of the X-Naively header."""
        return f"{self.verdict(p_spam)}, p_spam={p_spam:.6f}"
