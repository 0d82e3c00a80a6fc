"""Numeric rows as the cells that a caller would hold: categories as themselves, None if missing."""

import math

from treegen.ir import Feature, Model
from treegen.ir.cells import Cell
from treegen.ir.floats import Floats


def samples_of(model: Model, rows: Floats) -> list[tuple[Cell, ...]]:
    columns = [_column(feature, rows[:, n]) for n, feature in enumerate(model.features)]
    return list(zip(*columns, strict=True))


def as_texts(sample: tuple[Cell, ...]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in sample]


def _column(feature: Feature, values: Floats) -> list[Cell]:
    numbers: list[Cell] = [None if math.isnan(value) else value for value in values.tolist()]
    if feature.categories is None:
        return numbers
    unseen = "unseen"
    while unseen in feature.position_of:
        unseen += "_"
    by_position = [*feature.categories, unseen if feature.kind == "text" else None, None]
    cells = (by_position[position] for position in feature.positions(values).tolist())
    return [number if cell is None else cell for cell, number in zip(cells, numbers, strict=True)]
