"""The options of every command that loads a model."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from treegen.cli.options import FILE, stacked, take
from treegen.cli.reading import READING_OPTIONS


def _rounds(_context: object, _option: object, text: str | None) -> int | str | None:
    if text is None or text == "best":
        return text
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise click.BadParameter(f"{text!r} is neither a number of rounds nor 'best'")
    return int(text)


def _labels(_context: object, _option: object, text: str | None) -> list[Any] | None:
    if text is None:
        return None
    words = [word.strip() for word in text.split(",")]
    are_integers = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", word) for word in words)
    return list(map(int, words)) if are_integers else words


_FLAGS = stacked(
    click.option(
        "--n-rounds",
        metavar="N|best",
        callback=_rounds,
        help="Keep a booster's first N rounds, or those that early stopping chose.",
    ),
    click.option(
        "--classes",
        metavar="LABEL,...",
        callback=_labels,
        help="The labels that an imported file knows only as 0, 1, ...",
    ),
    click.option(
        "--trust-pickle",
        is_flag=True,
        help="Open a .joblib or .pkl file. Opening one can run any code, so trust only your own.",
    ),
)
# For a command that has no `--data` of its own.
training_data_option = click.option(
    "--data",
    "training_data",
    type=FILE,
    help="The training table, to name the categories that an imported file holds only as codes.",
)


def model_options(*parameters: str) -> Callable[[Any], Any]:
    """Put it right above the function, and name the parameters that hold models' paths.

    Each path of another library's file arrives as a `ForeignFile`, so whatever opens it obeys the
    flags. The command's own `data` names the categories, unless a separate `--data` is given.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        @wraps(function)
        def run(**given: Any) -> Any:
            _attach_flags(given, parameters)
            return function(**given)

        return _FLAGS(run)

    return decorate


def _attach_flags(given: dict[str, Any], parameters: tuple[str, ...]) -> None:
    from treegen.dsl.source import is_text_format
    from treegen.loading import ForeignFile

    flags = take(given, ["n_rounds", "classes", "trust_pickle"])
    data = given.pop("training_data", None)
    own = given.get("data")
    if data is None and own is not None and own.is_file():  # a pipe can be read only once
        data = own
    reading = take(dict(given), READING_OPTIONS)
    foreign = []

    def attached(path: Any) -> Any:
        if path is None or is_text_format(path):
            return path
        foreign.append(path)
        return ForeignFile(path, data=data, reading=reading, **flags)

    for name in parameters:
        paths = given[name]
        given[name] = tuple(map(attached, paths)) if isinstance(paths, tuple) else attached(paths)
    if not foreign and flags.keys() & {"n_rounds", "classes"}:
        raise click.UsageError("--n-rounds and --classes are for other libraries' files, not .tree")
