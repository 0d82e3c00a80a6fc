"""Users' names as identifiers: valid, distinct and as recognisable as ASCII allows."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import count


def make_identifiers(
    names: Iterable[str],
    *,
    fallback: str,
    reserved: Iterable[str] = (),
    keeps: Callable[[str], bool] | None = None,
) -> list[str]:
    """One identifier for each name; `fallback_N` where nothing of the N-th name is left.

    None starts with an underscore or holds two in a row, which C and C++ reserve. Change the case
    of the names first, if at all: afterwards they may no longer be distinct. `keeps` tells which
    characters beyond ASCII the language takes.
    """
    names = list(names)
    stems = [_stem(name, f"{fallback}_{n}", fallback, keeps) for n, name in enumerate(names)]
    taken = set(reserved)
    chosen: dict[int, str] = {}
    # A name that needs no change keeps its spelling, wherever it stands in the list.
    for index in sorted(range(len(names)), key=lambda index: stems[index] != names[index]):
        identifier, suffixes = stems[index], count(index)
        while identifier in taken:
            identifier = f"{stems[index]}_{next(suffixes)}"
        taken.add(identifier)
        chosen[index] = identifier
    return [chosen[index] for index in range(len(names))]


def snake_case(name: str) -> str:
    return "_".join(_words(name)).lower()


def upper_case(name: str) -> str:
    return snake_case(name).upper()


def pascal_case(name: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in _words(name))


def camel_case(name: str) -> str:
    first, *others = _words(name) or [""]
    return first.lower() + pascal_case(" ".join(others))


def _words(name: str) -> list[str]:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", _ascii(name)).replace("_", " ").split()


_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt"}


def _ascii(name: str) -> str:
    name = re.sub("[<>]=?", lambda sign: f"_{_SIGNS[sign[0]]}_", name)
    letters = unicodedata.normalize("NFKD", name)
    plain = "".join(char for char in letters if not unicodedata.combining(char))
    return re.sub("[^0-9A-Za-z]+", "_", plain).strip("_")


def _in_any_script(name: str, keeps: Callable[[str], bool]) -> str:
    name = re.sub(
        "[<>]=?", lambda sign: f"_{_SIGNS[sign[0]]}_", unicodedata.normalize("NFKC", name)
    )
    kept = "".join(char if keeps(char) else "_" for char in name)
    return re.sub("_+", "_", kept).strip("_")


def _stem(name: str, if_empty: str, prefix: str, keeps: Callable[[str], bool] | None) -> str:
    stem = _ascii(name) if keeps is None or name.isascii() else _in_any_script(name, keeps)
    if not stem:
        return if_empty
    return stem if stem.isidentifier() else f"{prefix}_{stem}"
