"""The errors and warnings that a user's input can cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Data or a setting that cannot be used. The message names the cause."""


class ModelFileError(InputError):
    """A model file that is damaged, foreign or from a newer release."""


def suggestion(name: object, known: Iterable[object]) -> str:
    """Return a sentence that offers the known name nearest to `name`, or nothing."""
    by_folded = {str(option).casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
