"""A table -> the Dataset that the learners take."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.ir import Feature
from treegen.ir.floats import Bools, Floats
from treegen.limits import MAX_FEATURES, check_limit
from treegen.runtime.messages import counted, flag, listed, shown, warn
from treegen.tables.categories import Categories
from treegen.tables.column_warnings import (
    are_identifiers,
    are_levels,
    refuse_amounts,
    warn_of_feature,
    warn_of_spellings,
)
from treegen.tables.dataset import Column, Dataset
from treegen.tables.frames import Numbers
from treegen.tables.header import Header
from treegen.tables.options import as_texts, reading_from
from treegen.tables.sources import Block, Cells, is_path, open_table
from treegen.tables.target_column import read_answers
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
    target_cells = block(target_at)
    if not len(target_cells):
        raise TreegenError(f"{table.origin}: the table has no rows")
    task = task or ("classification" if target_at in forced else None)
    answers = read_answers(
        target_cells, task, from_file=is_path(source), is_confirmed=target_at in forced
    )
    known = _rows_with_answers(target_cells, answers)
    free.remove(target_at)
    typed = []
    for cells in _feature_cells(header, block, free):
        is_forced = header.find(cells.name) in forced
        if (column := _feature_column(cells, known, as_categories=is_forced)) is not None:
            typed.append(_declared(cells.name, column))
    if not typed:
        raise _no_features(header, target_cells, free)
    features, columns = zip(*typed, strict=True)
    answers = _of_rows(answers, known)
    weights = None if weight_at is None else _weights(block(weight_at), known)
    if isinstance(answers, Categories):
        return Dataset(features, columns, target_cells.name, answers.labels, answers.codes, weights)
    values = np.ascontiguousarray(answers, np.float64)
    return Dataset(features, columns, target_cells.name, None, values, weights)


def _no_features(header: Header, target: Cells, left_out: Sequence[int]) -> TreegenError:
    advice = ""
    if left_out:
        names = listed([header.names[at] for at in left_out])
        advice = (
            f" There are only identifiers or no values in {names}."
            " To learn from identifiers, name them with --categorical."
        )
    elif len(header.names) == 1 and isinstance(target, TextCells):
        advice = " If the columns ran together, name the --separator."
    return TreegenError(
        f"{target.origin}: there is no column to learn from beside the target "
        f"{shown(target.name)}.{advice}"
    )


def _rows_with_answers(cells: Cells, answers: Numbers | Categories) -> Bools:
    known = ~_is_missing(answers)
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
    if not isinstance(target, Hashable):
        raise TreegenError("the target is a column's name, not its values: pass X.assign(y=y)")
    if target is not None:
        position = header.find(str(target))
        if position not in free:
            raise TreegenError(f"the target {shown(target)} cannot be ignored or be the weight")
        return position
    if free[-1] in header.unnamed and not header.is_absent:
        raise _unnamed(header, free[-1])
    return header.find(header.names[free[-1]])


def _feature_cells(header: Header, block: Block, positions: Sequence[int]) -> Iterator[Cells]:
    """Without the nameless columns that are empty or label the rows."""
    first_named = next((at for at in range(len(header.names)) if at not in header.unnamed), 0)
    for position in positions:
        cells = block(header.find(header.names[position]))  # which refuses a name used twice
        if header.is_absent or position not in header.unnamed:
            yield cells
        elif not _holds_no_data(cells, may_label_rows=position < first_named):
            raise _unnamed(header, position)


def _feature_column(
    cells: Cells, known: Bools, *, as_categories: bool
) -> Numbers | Categories | None:
    """None for a column that is left out: it has no values, or they are identifiers."""
    whole = cells.categories() if as_categories else cells.infer(flag("categorical", cells.name))
    column = _of_rows(whole, known)
    if isinstance(column, Categories):
        is_empty = not column.labels
    else:
        is_empty = isinstance(cells, TextCells) and bool(np.isnan(column).all())
    if is_empty:
        warn(f"{cells.origin}: left out column {shown(cells.name)}, which has no values")
        return None
    if not as_categories:
        keep = flag("categorical", cells.name)
        if not are_levels(whole):
            ignore = flag("ignore", cells.name)
            refuse_amounts(cells, whole, f"{keep} to make each a category, or {ignore}")
        if are_identifiers(cells, whole):
            warn(
                f"{cells.origin}: left out column {shown(cells.name)}, which looks like "
                f"identifiers: hardly a value repeats. Pass {keep} to learn from it as categories."
            )
            return None
        warn_of_feature(cells, whole)
    if isinstance(whole, Categories):
        warn_of_spellings(cells, whole)
    return column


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


def _of_rows(column: Numbers | Categories, rows: Bools) -> Numbers | Categories:
    if rows.all():
        return column
    return column.of_rows(rows) if isinstance(column, Categories) else column[rows]


def _declared(name: str, column: Numbers | Categories) -> tuple[Feature, Column]:
    if isinstance(column, Categories):
        return Feature(name, column.labels), column.codes
    return Feature(name), column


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
