"""The one place where a model's features are found among the names of columns or of a row."""

import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property

from treegen.errors import TreegenError, did_you_mean
from treegen.ir.features import Feature
from treegen.runtime.cells import positions_by_key
from treegen.runtime.messages import listed, shown, warn


def name_by_position(position: int) -> str:
    return f"x{position}"


def loosely(name: str) -> str:
    """A name without the differences that programs add: case, and spaces or underscores."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


class ColumnNames:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = positions_by_key(names)

    def matches(self, name: str) -> list[int]:
        """The columns of this name, or failing that, of the same name spelt another way."""
        return self._exact.get(name) or self._loose.get(loosely(name), [])

    @cached_property
    def _loose(self) -> dict[Hashable, list[int]]:
        return positions_by_key(map(loosely, self.names))


def find_columns(
    features: Sequence[Feature],
    needed: Sequence[int],
    names: Sequence[str],
    place: str,
    advice: str = "",
) -> dict[int, int]:
    """The column of each needed feature, and of each other one that is clearly there.

    `advice` is for a table that has none of the features.
    """
    columns, own_names = ColumnNames(names), {feature.name for feature in features}
    found = {
        number: [
            column
            for column in columns.matches(feature.name)
            if names[column] == feature.name or names[column] not in own_names
        ]
        for number, feature in enumerate(features)
    }
    claims = Counter(column for each in found.values() for column in each)
    found = {number: [at for at in each if claims[at] == 1] for number, each in found.items()}
    if absent := [features[number].name for number in needed if not found[number]]:
        guess = did_you_mean(absent[0], set(names) - own_names)
        more = f" Also missing: {listed(absent[1:])}." if absent[1:] else ""
        raise TreegenError(
            f"{place}: there is no column {shown(absent[0])}."
            + (guess or (f" The columns are {listed(names)}." if names else ""))
            + (advice if advice and not claims else more)
        )
    for number in needed:
        if len(twins := found[number]) > 1:
            raise TreegenError(
                f"{place}: columns {twins[0] + 1} and {twins[1] + 1} are both named "
                f"{shown(features[number].name)}. Rename one."
            )
    _warn_of_respelling([(names[found[n][0]], features[n].name) for n in needed], place)
    return {number: each[0] for number, each in found.items() if len(each) == 1}


def _warn_of_respelling(pairs: Sequence[tuple[str, str]], place: str) -> None:
    # LightGBM saves a feature's name with underscores for its spaces, which is no news.
    respelt = [(given, own) for given, own in pairs if own not in (given, given.replace(" ", "_"))]
    if respelt:
        given, own = respelt[0]
        more = f", and {len(respelt) - 1} more likewise" if respelt[1:] else ""
        warn(f"{place}: took column {shown(given)} for {shown(own)}{more}")
