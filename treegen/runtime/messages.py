"""Users' text inside our messages."""

import warnings
from collections.abc import Sequence

from treegen.errors import TreegenWarning

LONGEST_TEXT = 60
_LONGEST_LIST = 12


def warn(message: str) -> None:
    warnings.warn(message, TreegenWarning, stacklevel=2)


def shown(value: object) -> str:
    """On one line, of bounded length, with no control character."""
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        value = value[:LONGEST_TEXT] + "..."
    return repr(value)


def listed(values: Sequence[object]) -> str:
    if len(values) <= _LONGEST_LIST:
        return ", ".join(map(shown, values))
    return f"{', '.join(map(shown, values[: _LONGEST_LIST - 1]))}, ... {shown(values[-1])}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
