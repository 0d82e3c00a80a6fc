"""The error for anything that a user can fix."""

import difflib
from collections.abc import Iterable


class TreegenError(Exception):
    """Bad input: the message names the cause and, where there is one, the place."""


class TreegenWarning(UserWarning):
    """Input that treegen can use, but that may not be what was meant."""


def closest(word: str, choices: Iterable[str]) -> str | None:
    by_folded = {choice[:200].casefold(): choice for choice in choices}  # difflib is quadratic
    close = difflib.get_close_matches(word[:200].casefold(), by_folded, n=1)
    return by_folded[close[0]] if close else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no choice is close."""
    close = closest(word, choices)
    return "" if close is None else f" Did you mean {close!r}?"
