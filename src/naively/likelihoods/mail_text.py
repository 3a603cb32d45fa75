"""The tokens of mail, scored as ham or spam. Nothing is tuned, so lessons count in any order.

A token's vote is its smoothed log odds raised to a power, so that a few telling tokens outweigh
hundreds of mild ones. A message's evidence is the sum of its votes over the sum of their sizes:
length alone cannot make it sure, and a message with strong votes on both sides is unsure.
"""

from dataclasses import dataclass

import numpy as np

from naively.likelihoods.context import Context
from naively.likelihoods.evidence import Evidence
from naively.likelihoods.text import Text
from naively.likelihoods.words import Scale, Words
from naively.text.tokeniser import Style

HAM, SPAM = range(2)

_SMOOTHING = 0.05  # messages of the smaller class
_DOUBT = 200.0  # abstaining votes: as much as two or three tokens seen once
_SURE = 14.0  # the evidence of a unanimous vote
_OFFSET = -3.0
_FEW_HAM = 8.0
_EXCESS_SPAM = 1.5


@dataclass(eq=False)
class MailText(Text):
    kind = "mail"
    style = Style(marks=True, distinct=True, pairs=True, opening=0)

    def evidence(self, context: Context) -> Evidence:
        evidence = Words(self.stats.shape[1], 2, Scale(_SURE, _DOUBT, 1.0))
        ham, spam = context.class_counts
        if min(ham, spam) > 0:
            # One floor for both: absence from a small class says little, however large the other.
            floor = _SMOOTHING / min(ham, spam)
            log_odds = np.log((self.counts[SPAM] / spam + floor) / (self.counts[HAM] / ham + floor))
            evidence.table[1:, -1] = sizes = np.square(np.square(log_odds))
            evidence.table[1:, SPAM] = np.copysign(sizes, log_odds)
            # A filter that has seen little ham is slow to accuse.
            caution = _FEW_HAM / np.sqrt(ham) + _EXCESS_SPAM * max(np.log(spam / ham), 0.0)
            evidence.offset = np.array([0.0, _OFFSET - caution])
        return evidence

    def is_sound(self) -> bool:
        return len(self.stats) == 2 and super().is_sound()
