"""A table -> the Dataset that the learners take."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from treegen.ir import Feature, TreegenError
from treegen.ir.floats import Bools, Floats
from treegen.ir.limits import MAX_FEATURES, check_limit
from treegen.tables.answers import read_answers
from treegen.tables.categories import Categories
from treegen.tables.dataset import Column, Dataset
from treegen.tables.doubts import doubt_feature, doubt_spellings
from treegen.tables.frame_cells import Numbers
from treegen.tables.header import Header
from treegen.tables.messages import counted, flag, shown, warn
from treegen.tables.options import as_texts, reading_from
from treegen.tables.sources import Block, Cells, is_path, open_table
from treegen.tables.text_cells import TextCells


def read_dataset(
    source: Any,
    *,
    target: str | None = None,
    task: str | None = None,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    weight: str | None = None,
    **reading: Any,
) -> Dataset:
    """`source` is a path, "-" for standard input, or a frame."""
    with open_table(source, reading_from(**reading)) as table:
        header = table.header
        check_limit(len(header.names), MAX_FEATURES, f"{header.place}: the number of columns")
        forced = header.find_all(as_texts(categorical))
        weight_at = None if weight is None else header.find(str(weight))
        ignored = header.find_all(as_texts(ignore))
        free = [at for at in range(len(header.names)) if at not in ignored and at != weight_at]
        target_at = _find_target(header, target, free)
        block = table.whole()
    answer_cells = block(target_at)
    if not len(answer_cells):
        raise TreegenError(f"{table.origin}: the table has no rows")
    task = task or ("classification" if target_at in forced else None)
    answers = read_answers(answer_cells, task, from_file=is_path(source))
    known = rows_with_answers(answer_cells, ~_is_missing(answers))
    free.remove(target_at)
    typed = [
        _feature(name, column, known) for name, column in _columns(header, block, free, forced)
    ]
    if not typed:
        raise TreegenError(
            f"{table.origin}: there is no column to learn from beside the target "
            f"{shown(answer_cells.name)}. If the columns ran together, name the --separator."
        )
    outcome, values = _feature(answer_cells.name, answers, known)
    return Dataset(
        features=tuple(feature for feature, _ in typed),
        columns=tuple(column for _, column in typed),
        target=outcome.name,
        classes=outcome.categories,
        answers=np.ascontiguousarray(values, np.int32 if outcome.categories else np.float64),  # type: ignore[arg-type]
        weights=None if weight_at is None else _weights(block(weight_at), known),
    )


def rows_with_answers(cells: Cells, known: Bools) -> Bools:
    if not known.any():
        raise TreegenError(
            f"{cells.origin}: the target {shown(cells.name)} has no values. "
            "Name the column to predict with --target."
        )
    if not known.all():
        warn(
            f"{cells.place(int(known.argmin()))}: left out {counted(int((~known).sum()), 'row')} "
            f"with no value for the target {shown(cells.name)}"
        )
    return known


def _find_target(header: Header, target: str | None, free: Sequence[int]) -> int:
    if not free:
        raise TreegenError(f"{header.place}: there are no columns to read")
    if target is not None:
        position = header.find(str(target))
        if position not in free:
            raise TreegenError(f"the target {shown(target)} cannot be ignored or be the weight")
        return position
    if free[-1] in header.unnamed and not header.is_absent:
        raise _unnamed(header, free[-1])
    return header.find(header.names[free[-1]])


def _columns(
    header: Header, block: Block, positions: Sequence[int], forced: set[int]
) -> Iterator[tuple[str, Numbers | Categories]]:
    """The features, without the columns that are empty or number the rows."""
    first_named = next((at for at in range(len(header.names)) if at not in header.unnamed), 0)
    for position in positions:
        cells = block(header.find(header.names[position]))  # which refuses a name used twice
        if position in header.unnamed and not header.is_absent:
            if not _holds_no_data(cells, may_label_rows=position < first_named):
                raise _unnamed(header, position)
            continue
        if position in forced:
            column: Numbers | Categories = cells.categories()
        else:
            column = cells.infer(flag("categorical", cells.name))
        if isinstance(cells, TextCells) and _is_missing(column).all():
            if any(cells.texts) or not header.is_absent:
                warn(f"{header.place}: left out column {shown(cells.name)}, which has no values")
            continue
        if position not in forced:
            doubt_feature(cells, column, is_first=position == first_named)
        if isinstance(column, Categories):
            doubt_spellings(cells, column)
        yield cells.name, column


def _holds_no_data(cells: Cells, *, may_label_rows: bool) -> bool:
    texts = [text.strip() for text in cells.texts]
    if not any(texts):
        return True
    labels_rows = all(map(str.isdecimal, texts)) or (
        len(set(texts)) == len(texts) and not all("." in text for text in texts)
    )
    return may_label_rows and labels_rows


def _unnamed(header: Header, position: int) -> TreegenError:
    return TreegenError(
        f"{header.place}:{position + 1}: this column has values but no name. "
        f"Give it one, or pass {flag('ignore', header.names[position])}."
    )


def _is_missing(column: Numbers | Categories) -> Bools:
    return column.codes < 0 if isinstance(column, Categories) else np.isnan(column)


def _feature(name: str, column: Numbers | Categories, known: Bools) -> tuple[Feature, Column]:
    if not isinstance(column, Categories):
        return Feature(name), column if known.all() else column[known]
    column = column if known.all() else column.of_rows(known)
    if not column.labels:
        return Feature(name), np.full(len(column.codes), np.nan)
    return Feature(name, column.labels), column.codes


def _weights(cells: Cells, known: Bools) -> Floats:
    weights = np.asarray(cells.numbers(), np.float64)
    if (unfit := known & ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(unfit.argmax())
        raise TreegenError(
            f"{cells.place(row)}: a weight must be a finite number of 0 or more, "
            f"not {shown(cells.text(row))}"
        )
    if not weights[known].any():
        raise TreegenError(f"{cells.origin}: every weight in {shown(cells.name)} is 0")
    return weights[known]
