"""Users' text inside our messages, and the options that those suggest."""

import shlex
import warnings
from collections.abc import Sequence

from treegen.errors import TreegenWarning

_LONGEST_TEXT = 60
_LONGEST_LIST = 12


def warn(message: str) -> None:
    warnings.warn(message, TreegenWarning, stacklevel=2)


def shown(value: object) -> str:
    """On one line, of bounded length, with no control character."""
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        value = value[:_LONGEST_TEXT] + "..."
    return repr(value)


def listed(values: Sequence[object]) -> str:
    if len(values) <= _LONGEST_LIST:
        return ", ".join(map(shown, values))
    return f"{', '.join(map(shown, values[: _LONGEST_LIST - 1]))}, ... {shown(values[-1])}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def flag(name: str, value: str) -> str:
    """An option as it would be typed into a shell."""
    if len(value) > _LONGEST_TEXT or not value.isprintable():
        return f"--{name} {shown(value)}"
    return f"--{name} {value if value.isidentifier() else shlex.quote(value)}"
