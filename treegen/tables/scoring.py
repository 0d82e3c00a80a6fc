"""A table -> the numeric rows of a model. Cells are read by the model's types."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import Feature, Model
from treegen.ir.features import UNSEEN_CODE
from treegen.ir.floats import Bools, Floats, Rows
from treegen.runtime.cells import CellReader, number_in, warn_of_unseen
from treegen.runtime.messages import counted, shown, warn
from treegen.runtime.rows import RowReader, is_one_row, unseen_rows
from treegen.tables.matching import feature_positions, target_positions
from treegen.tables.options import reading_from
from treegen.tables.sources import Block, Cells, Table, open_table
from treegen.tables.target_column import check_finite


@dataclass(frozen=True, eq=False)
class Cases:
    rows: Rows
    answers: NDArray[Any] | None = None  # true labels or values, as `model.predict` gives them
    carried: tuple[list[str], ...] = ()  # the text of the columns that were asked for


def read_rows(
    model: Model,
    source: Any,
    *,
    answers: Literal["no", "optional", "required"] = "no",
    target: str | None = None,
    tested_only: bool = False,
    also: Sequence[int] = (),
    **reading: Any,
) -> Cases:
    """All rows of a path, "-", a frame or an array. `target` names the column of answers.

    Where answers are required, a row without one is left out. Where they are optional, every row
    stays, and there are answers only if every row has one. With `tested_only`, a feature that no
    test reads may be absent, and its cells are not read, unless it is in `also`.
    """
    needed = sorted({*model.used_features, *also} if tested_only else range(len(model.features)))
    source = [source] if is_one_row(source) else source
    if isinstance(source, np.ndarray | list | tuple) and answers != "required":
        return Cases(RowReader(model.features, needed, model.na).read(source))
    rows, truth, known = [], [], []
    gap = ""
    with _opened(model, needed, source, reading) as table:
        found = feature_positions(model, needed, table.header)
        features = list(found.values())
        required = answers == "required"
        targets = []
        if answers != "no":
            targets = target_positions(model, table.header, features, target, required=required)
        for block, encoded in _encoded(model, table.origin, table.blocks(), needed, found):
            rows.append(encoded)
            if targets:
                columns = [block(position) for position in targets]
                values, present = _answers(model, columns)
                truth.append(values)
                known.append(present)
                if not gap and not present.all():
                    gap = columns[0].place(int(present.argmin()))
    all_rows = rows[0] if len(rows) == 1 else np.concatenate(rows)
    if not targets:
        return Cases(all_rows)
    kept = np.concatenate(known)
    if kept.all():
        return Cases(all_rows, np.concatenate(truth))
    if required and not kept.any():
        raise TreegenError(f"{gap}: no row has a target")
    outcome = "they are left out" if required else "the answers are not used"
    warn(f"{gap}: the target is missing in {counted(int((~kept).sum()), 'row')}; {outcome}")
    return Cases(all_rows[kept], np.concatenate(truth)[kept]) if required else Cases(all_rows)


def stream_rows(
    model: Model, source: Any, *, carry: Sequence[str] = (), **reading: Any
) -> Iterator[Cases]:
    """The rows a block at a time, in constant memory, with the text of the columns in `carry`."""
    needed = model.used_features
    with _opened(model, needed, source, reading) as table:
        found = feature_positions(model, needed, table.header)
        carried = [table.header.find(name) for name in carry]
        for block, rows in _encoded(model, table.origin, table.blocks(), needed, found):
            yield Cases(rows, carried=tuple(block(position).texts for position in carried))


def _opened(
    model: Model, needed: Sequence[int], source: Any, given: dict[str, Any]
) -> AbstractContextManager[Table]:
    """What meant missing in training still does, unless the caller names other markers."""
    reading = reading_from(**given)
    if reading.na is None:
        reading = replace(reading, na=model.na)
    names = [model.features[number].name for number in needed or range(len(model.features))]
    return open_table(source, reading, names, len(model.features))


def _encoded(
    model: Model, origin: str, blocks: Iterator[Block], needed: Sequence[int], found: dict[int, int]
) -> Iterator[tuple[Block, Floats]]:
    """Each block with its numeric rows; at the end, a warning of the unseen categories."""
    unseen = Counter[str]()
    examples: dict[str, str] = {}
    rows = None
    for block in blocks:
        count = len(block(found[needed[0]] if needed else 0))
        rows = np.full((count, len(model.features)), np.nan, order="F")
        for number in needed:
            feature, cells = model.features[number], block(found[number])
            rows[:, number] = cells.encode(feature)
            if feature.categories and len(strays := unseen_rows(feature, rows[:, number])):
                unseen[feature.name] += len(strays)
                first = int(strays[0])
                examples.setdefault(
                    feature.name, f"{shown(cells.text(first))} at {cells.place(first)}"
                )
        yield block, rows
    if rows is None:
        raise TreegenError(f"{origin}: the table has no rows")
    for name, count in unseen.items():
        warn_of_unseen(name, count, examples[name])


def _answers(model: Model, columns: Sequence[Cells]) -> tuple[NDArray[Any], Bools]:
    """The true labels or values, and which rows have one."""
    if model.classes is None:
        values = np.column_stack([cells.numbers() for cells in columns]).astype(np.float64)
        for cells, column in zip(columns, values.T, strict=True):
            check_finite(cells, column)
        return values[:, 0] if len(columns) == 1 else values, ~np.isnan(values.sum(axis=1))
    cells, count = columns[0], len(model.classes)
    classes = Feature(cells.name, model.classes)
    positions = classes.positions(_class_codes(classes, cells))
    labels = np.array([*model.classes, None, None], object)[positions]
    if len(unknown := np.flatnonzero(positions == count)):
        texts = cells.texts
        labels[unknown] = [texts[row].strip() for row in unknown]
    return labels, positions <= count


def _class_codes(classes: Feature, cells: Cells) -> Floats:
    """An answer of another type than the classes is no error: it is one more unknown class."""
    try:
        return cells.encode(classes)
    except TreegenError:
        texts = cells.texts
        code_of = {text: _class_code(classes, text) for text in set(texts)}
        return np.array([code_of[text] for text in texts], np.float64)


def _class_code(classes: Feature, text: str) -> float:
    if classes.kind == "integer" and text.strip() and number_in(text) is None:
        return UNSEEN_CODE
    return CellReader(classes).read_text(text)
