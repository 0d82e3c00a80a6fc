"""The rows that `data=` and `--data` give, which name what a model holds only as codes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import TYPE_CHECKING, Any

from treegen.errors import TreegenError
from treegen.tables.frames import FrameCells
from treegen.tables.header import Header
from treegen.tables.options import reading_from
from treegen.tables.sources import is_path, open_table

if TYPE_CHECKING:
    import pandas as pd

GIVE_DATA = "give the training rows with data= or --data"


@dataclass(frozen=True, eq=False)
class Sample:
    """A frame, an array or a table's path. It is read only if an importer needs it."""

    source: Any
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_file(self) -> bool:
        return is_path(self.source)

    def columns(
        self, names: Sequence[str], wanted: Sequence[int], *, whole: bool = True
    ) -> dict[int, "pd.Series"]:
        """The cells of the `wanted` positions among a model's feature `names`.

        A frame's cells keep their types. A text file's are text, and None where they are empty.
        Without `whole`, a file's first block of rows will do.
        """
        import pandas as pd

        if not self.is_file:
            frame = self._frame()
            header = Header("data", tuple(map(str, frame.columns)))
            positions = _positions(header, names, wanted)
            return {column: frame.iloc[:, at] for column, at in positions.items()}
        parts: dict[int, list[pd.Series]] = {column: [] for column in wanted}
        with open_table(self.source, reading_from(**self.reading), names) as table:
            positions = _positions(table.header, names, wanted)
            for block in islice(table.blocks(), None if whole else 1):
                for column, at in positions.items():
                    cells: Any = block(at)
                    if isinstance(cells, FrameCells):
                        parts[column].append(cells.series)
                    else:
                        texts: list[Any] = [text or None for text in cells.texts]
                        parts[column].append(pd.Series(texts, dtype=object))
        if not all(parts.values()):
            raise TreegenError(f"{self.source}: the table has no rows")
        return {column: pd.concat(each, ignore_index=True) for column, each in parts.items()}

    def width(self) -> int | None:
        """Of rows in memory. A file often holds the answers too."""
        return None if self.is_file else int(self._frame().shape[1])

    def _frame(self) -> "pd.DataFrame":
        import pandas as pd

        source = self.source.to_pandas() if hasattr(self.source, "to_pandas") else self.source
        try:
            return pd.DataFrame(source)
        except (ValueError, TypeError):
            raise TreegenError(
                f"data must be a frame, an array or a table's path, not a {type(source).__name__}"
            ) from None


def is_stand_in(name: str, position: int) -> bool:
    """Whether it is what a library calls a column that has no name."""
    return name in (f"{prefix}{position}" for prefix in ("", "x", "f", "Column_"))


def _positions(header: Header, names: Sequence[str], wanted: Sequence[int]) -> dict[int, int]:
    """By name, or in order if the model or the table has no names."""
    is_named = all(header.matches(names[column]) for column in wanted)
    is_unnamed = any(all(map(is_stand_in, each, count())) for each in (names, header.names))
    if not is_named and is_unnamed and len(header.names) >= len(names):
        return {column: column for column in wanted}
    return {column: header.find(names[column]) for column in wanted}
