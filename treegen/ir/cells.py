"""A numeric row as people read it: categories by name, and None for a missing value."""

import math
from collections.abc import Mapping, Sequence
from itertools import count

from treegen.ir.features import UNSEEN_CODE, Feature, Label
from treegen.ir.floats import format_number
from treegen.ir.notation import label_text, name_text

Cell = Label | float | None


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
