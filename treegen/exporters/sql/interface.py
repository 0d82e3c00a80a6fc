"""What a query reads and gives. The file's second line states it, for readers and for `verify`."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from treegen.errors import TreegenError
from treegen.exporters.sql.dialects import DIALECTS, Dialect
from treegen.ir import Model
from treegen.lower.notation import name_text

_PART = re.compile(r'"(?:[^"]|"")+"(?=\.|\Z)|[^.]+')
_LINE = re.compile(r'^-- Dialect: (\w+)\. Table: (".*")\. Carried columns: (\[.*\])\.\r?$', re.M)


@dataclass(frozen=True)
class Interface:
    engine: str
    table: str
    carried: Sequence[str]

    def __post_init__(self) -> None:
        if not isinstance(self.engine, str) or self.engine not in DIALECTS:
            raise TreegenError(f"the dialect is one of {', '.join(DIALECTS)}, not {self.engine!r}")
        for name in (self.table, *self.carried):
            if not isinstance(name, str) or not re.fullmatch("[^\0\ud800-\udfff]+", name):
                raise TreegenError(f"{name!r} cannot name a table or a column")
        if ".".join(_PART.findall(self.table)) != self.table:
            raise TreegenError(f"the table {self.table!r} has a dot with no name beside it")

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.engine]

    @property
    def table_parts(self) -> list[str]:
        """A dot parts a schema from its table, unless it is within double quotes."""
        return [
            part[1:-1].replace('""', '"') if re.fullmatch('"(?:[^"]|"")+"', part) else part
            for part in _PART.findall(self.table)
        ]

    @property
    def source(self) -> str:
        return ".".join(map(self.dialect.name, self.table_parts)) + " AS t"

    @property
    def line(self) -> str:
        table, carried = json.dumps(self.table), json.dumps(list(self.carried))
        return f"Dialect: {self.engine}. Table: {table}. Carried columns: {carried}."

    def check_distinct(self, names: Iterable[str]) -> None:
        seen: dict[object, str] = {}
        for name in names:
            if (other := seen.setdefault(self.dialect.name_key(name), name)) != name:
                raise TreegenError(
                    f"{self.dialect.title} takes {name_text(other)} and {name_text(name)} for "
                    "one column: rename one of them"
                )


def interface_in(query: str) -> Interface | None:
    found = _LINE.search(query)
    try:
        return Interface(found[1], json.loads(found[2]), json.loads(found[3])) if found else None
    except (ValueError, TreegenError):
        return None


def raw_names(model: Model) -> list[str]:
    """The columns of an ensemble's last stage that hold its raw scores."""
    return [f"raw_{number}" for number in range(model.n_scores)]
