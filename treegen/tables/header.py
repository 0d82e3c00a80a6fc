"""A table's column names, and finding the column that a user or a model means."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from treegen.errors import TreegenError, did_you_mean
from treegen.runtime.columns import ColumnNames, name_by_position
from treegen.runtime.messages import listed, shown


def is_name_by_position(name: str) -> bool:
    return re.fullmatch(r"x\d+", name) is not None


@dataclass(frozen=True)
class Header:
    place: str  # the file and line, for messages
    names: tuple[str, ...]
    unnamed: frozenset[int] = frozenset()  # the table gives no name for these; ours is in `names`

    @property
    def is_absent(self) -> bool:
        return len(self.unnamed) == len(self.names)

    def matches(self, name: str) -> list[int]:
        """The columns of this name, or failing that, of the same name spelt another way."""
        return self._columns.matches(name)

    def find(self, name: str, hint: str = "") -> int:
        """The one column of this name. Without a header, a position does as well."""
        if self.is_absent and name.isdecimal() and not self.matches(name):
            name = name_by_position(int(name))
        matches = self.matches(name)
        if not matches:
            guess = "" if self.is_absent else did_you_mean(name, self.names)
            advice = guess or f" The columns are {listed(self.names)}."
            raise TreegenError(f"{self.place}: there is no column {shown(name)}.{advice}{hint}")
        if len(matches) > 1:
            raise TreegenError(
                f"{self.place}: columns {matches[0] + 1} and {matches[1] + 1} are both named "
                f"{shown(name)}. Rename one, or pass --no-header if this row is data."
            )
        return matches[0]

    def find_all(self, names: Iterable[str]) -> set[int]:
        """Each of `names` may also be a list, as in `--ignore id,date`."""
        return {
            position
            for name in names
            for part in ([name] if self.matches(name) else name.split(","))
            for position in self.matches(part) or [self.find(part.strip())]
        }

    @cached_property
    def _columns(self) -> ColumnNames:
        return ColumnNames(self.names)
