"""Names, labels, conditions and rows as the text format spells them.

Messages, pictures and comments in generated code use the same spelling. It is always one line of
visible characters.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING

from treegen.ir.conditions import Condition
from treegen.ir.features import UNSEEN_CODE, Feature, Label
from treegen.ir.floats import format_number
from treegen.lower.phrases import Comparison, MissingComparison, NumberComparison, spell

if TYPE_CHECKING:
    from treegen.ir.model import Model


RESERVED_WORDS = frozenset(
    {"and", "or", "not", "in", "is", "missing", "if", "elif", "else", "return"}
    | {"true", "false", "inf"}
)

Cell = Label | float | None


def label_text(label: Label) -> str:
    if isinstance(label, str):
        return _quoted(label)
    return str(label).lower()


@lru_cache(maxsize=4096)
def name_text(name: str) -> str:
    if name.isidentifier() and name.isprintable() and name not in RESERVED_WORDS:
        return name
    inside = "".join('"' if char == '"' else _quoted(char)[1:-1] for char in name)
    return "`" + inside.replace("`", "\\`") + "`"


def _quoted(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in quoted)


def comparison_text(model: Model, comparison: Comparison) -> str:
    feature = model.columns[comparison.feature]
    name = name_text(feature.name)
    if isinstance(comparison, MissingComparison):
        return f"{name} {comparison.operator}"
    if isinstance(comparison, NumberComparison):
        return f"{name} {comparison.operator} {comparison.number}"
    categories = feature.categories or ()
    members = [label_text(categories[member]) for member in comparison.members]
    if len(members) == 1:
        return f"{name} {'==' if comparison.operator == 'in' else '!='} {members[0]}"
    return f"{name} {comparison.operator} {{{', '.join(members)}}}"


def condition_text(model: Model, condition: Condition) -> str:
    return spell(model, condition, lambda comparison: comparison_text(model, comparison))


def cells_of(features: Sequence[Feature], row: Sequence[float]) -> dict[str, Cell]:
    """A row by name that `Model.predict` reads as the same input."""
    return {
        feature.name: _cell(feature, float(value))
        for feature, value in zip(features, row, strict=True)
    }


def _cell(feature: Feature, value: float) -> Cell:
    if math.isnan(value):
        return None
    if feature.categories is None:
        return value
    position = int(feature.positions(value))
    if position < len(feature.categories):
        return feature.categories[position]
    if value != UNSEEN_CODE:
        return value
    unseen = (f"(unseen){'*' * stars}" for stars in count())
    return next(text for text in unseen if text not in feature.position_of)


def cell_text(cell: Cell) -> str:
    if cell is None:
        return "missing"
    return format_number(cell) if isinstance(cell, float) else label_text(cell)


def row_text(cells: Mapping[str, Cell]) -> str:
    return ", ".join(f"{name_text(name)} = {cell_text(cell)}" for name, cell in cells.items())
