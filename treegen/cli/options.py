"""What the commands' declarations share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])

# The library reports a missing file, so that the message is the same from Python.
FILE = click.Path(path_type=Path, allow_dash=True)

force_option = click.option(
    "--force",
    is_flag=True,
    help="Replace even an input, a read-only file or one that treegen did not write; keep a copy.",
)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """Several options as one decorator, in this order in the help."""

    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def take(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Move the named options out, and return those that the user gave."""
    taken = {name: options.pop(name) for name in names if name in options}
    return {
        name: value
        for name, value in taken.items()
        if value is not None and value is not False and value != ()
    }
