"""What the commands' declarations share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from treegen.limits import PROOF_SECONDS

Function = TypeVar("Function", bound=Callable[..., Any])

# The library reports a missing file, so that the message is the same from Python.
FILE = click.Path(path_type=Path, allow_dash=True)

seconds_option = click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    default=PROOF_SECONDS,
    metavar="N",
    help=f"The time for each proof, after which it is undecided.  [default: {PROOF_SECONDS:g}]",
)
force_option = click.option(
    "--force",
    is_flag=True,
    help="Replace even an input, a read-only file or one that treegen did not write; keep a copy.",
)


def _costs(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Any:
    try:
        return {pair: float(cost) for pair, cost in (text.rsplit("=", 1) for text in texts)} or None
    except ValueError:
        raise click.BadParameter("write TRUTH:PREDICTED=N, as in bad:good=5") from None


cost_option = click.option(
    "--cost",
    "costs",
    multiple=True,
    callback=_costs,
    metavar="TRUTH:PREDICTED=N",
    help="What a mistake costs; repeatable. Other mistakes cost 1.",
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
