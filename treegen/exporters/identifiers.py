"""Users' names as identifiers: valid, distinct and as recognisable as ASCII allows."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import count


def make_identifiers(
    names: Iterable[str], *, fallback: str, reserved: Iterable[str] = ()
) -> list[str]:
    """One identifier for each name; `fallback_N` where nothing of the N-th name is left.

    None starts with an underscore or holds two in a row, which C and C++ reserve. Change the case
    of the names first, if at all: afterwards they may no longer be distinct.
    """
    names = list(names)
    stems = [_stem(name, f"{fallback}_{n}", fallback) for n, name in enumerate(names)]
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


_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt"}


def _stem(name: str, if_empty: str, prefix: str) -> str:
    name = re.sub("[<>]=?", lambda sign: f"_{_SIGNS[sign[0]]}_", name)
    letters = unicodedata.normalize("NFKD", name)
    plain = "".join(char for char in letters if not unicodedata.combining(char))
    stem = re.sub("[^0-9A-Za-z]+", "_", plain).strip("_")
    if not stem:
        return if_empty
    return stem if stem.isidentifier() else f"{prefix}_{stem}"
