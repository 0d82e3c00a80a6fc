"""The error for anything that a user can mend."""

import difflib
from collections.abc import Iterable


class TreegenError(Exception):
    """Bad input: the message names the cause and, where there is one, the place."""


class TreegenWarning(UserWarning):
    """Input that treegen can use, but that may not be what was meant."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no choice is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""
