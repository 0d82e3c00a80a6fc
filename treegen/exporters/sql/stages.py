"""A query's named values, in stages. SQL has no variables, so each stage is a SELECT of its own."""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from treegen.exporters.identifiers import make_identifiers
from treegen.exporters.sql.dialects import Dialect
from treegen.limits import check_limit

_LONGEST_NAME = 50  # in bytes; PostgreSQL keeps 63
_RESERVED = ("true", "false")  # SQLite renames a subquery's column that is called so


class Stage(NamedTuple):
    kept: list[str]  # the columns that it passes on from the stage before
    defined: list[str]  # each is `value AS column`


class Stages:
    """A column is known by its quoted name. Those of stage 0 read the user's table."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._taken = set(_RESERVED)
        self._suffixes = count(1)
        self._values: dict[str, str] = {}
        self._stage: dict[str, int] = {}
        self._last_use: dict[str, int] = {}

    def new_name(self, wanted: str) -> str:
        if not wanted.isprintable() or "${" in wanted or len(wanted.encode()) > _LONGEST_NAME:
            wanted = make_identifiers([wanted], fallback="column")[0][:_LONGEST_NAME]
        name = wanted
        while name.upper().lower() in self._taken:
            name = f"{wanted}_{next(self._suffixes)}"
        self._taken.add(name.upper().lower())
        return self.dialect.name(name)

    def read(self, wanted: str, value: str) -> str:
        """A column that is worked out from the user's table."""
        column = self.new_name(wanted)
        self._values[column], self._stage[column] = value, 0
        return column

    def define(self, column: str, value: str, reads: Iterable[str], earliest: int = 1) -> str:
        """Give a `new_name` its value, in the first stage that has all the columns it reads."""
        reads = list(reads)
        stage = max([earliest, *(self._stage[each] + 1 for each in reads)])
        check_limit(stage, self.dialect.max_stages, f"the stages of a {self.dialect.title} query")
        for each in reads:
            self._last_use[each] = max(self._last_use.get(each, 0), stage)
        self._values[column], self._stage[column] = value, stage
        return column

    @property
    def last(self) -> int:
        return max(self._stage.values(), default=0)

    def finished(self, results: Iterable[str]) -> list[Stage]:
        """Each stage passes on what later ones read, and the last has the `results`."""
        stages = [Stage([], []) for _ in range(self.last + 1)]
        last_use = self._last_use | dict.fromkeys(results, len(stages))
        for column, number in self._stage.items():
            stages[number].defined.append(f"{self._values[column]} AS {column}")
            for stage in stages[number + 1 : last_use.get(column, 0)]:
                stage.kept.append(column)
        self.check_width(max(len(stage.kept) + len(stage.defined) for stage in stages))
        return stages

    def check_width(self, n_columns: int) -> None:
        what = f"the columns of one SELECT in {self.dialect.title}"
        check_limit(n_columns, self.dialect.max_columns, what)


def indented(text: str) -> str:
    """For text that holds none of the user's line breaks, which literals and `new_name` ensure."""
    return "  " + text.replace("\n", "\n  ")
