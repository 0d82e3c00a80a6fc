"""Users' text inside our messages, and the options that those suggest."""

import shlex

from treegen.runtime.messages import LONGEST_TEXT, counted, listed, shown, warn

__all__ = ["counted", "flag", "listed", "shown", "warn"]


def flag(name: str, value: str) -> str:
    """An option as it would be typed into a shell."""
    if len(value) > LONGEST_TEXT or not value.isprintable():
        return f"--{name} {shown(value)}"
    return f"--{name} {value if value.isidentifier() else shlex.quote(value)}"
