"""What the runners share. A runner is `run(model, path, rows) -> list[Outcome]`.

It runs the file at `path` as it is, and takes from the model only how to call it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from treegen.ir import Feature, Label, Model
from treegen.ir.floats import Floats, Ints
from treegen.ir.transforms import unused_name
from treegen.lower.notation import Cell


@dataclass(frozen=True)
class Outcome:
    """The answers of one way to call a file. What that way does not give is None."""

    call: str  # such as "predict_batch(float)"
    rows: Floats  # the numeric rows as they went in: narrowed, say, to the input type
    leaves: Ints | None = None  # [rows, trees]
    raw: Floats | None = None  # [rows, scores]
    outputs: Floats | None = None  # [rows, outputs]: probabilities or values
    labels: Sequence[Label] | None = None
    error_bound: float = 0.0  # what a lossy file states: absolute, on raw scores and on outputs
    input_type: str | None = None  # the only type in which the file takes numbers, if it has one


def samples_of(model: Model, rows: Floats) -> list[tuple[Cell, ...]]:
    columns = [_column(feature, rows[:, n]) for n, feature in enumerate(model.features)]
    return list(zip(*columns, strict=True))


def as_texts(sample: tuple[Cell, ...]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in sample]


def _column(feature: Feature, values: Floats) -> list[Cell]:
    numbers: list[Cell] = [None if math.isnan(value) else value for value in values.tolist()]
    if feature.categories is None:
        return numbers
    unseen = unused_name("unseen", feature.position_of)
    by_position = [*feature.categories, unseen if feature.kind == "text" else None, None]
    cells = (by_position[position] for position in feature.positions(values).tolist())
    return [number if cell is None else cell for cell, number in zip(cells, numbers, strict=True)]
