"""The target column of a training table -> classes or values."""

import numpy as np

from treegen.errors import TreegenError
from treegen.tables.categories import Categories, is_whole
from treegen.tables.column_warnings import warn_of_spellings
from treegen.tables.frames import Numbers
from treegen.tables.messages import counted, shown, warn
from treegen.tables.sources import Cells

_FEW_VALUES = 20


def read_answers(cells: Cells, task: str | None, *, from_file: bool) -> Numbers | Categories:
    if task is None:
        answers = cells.infer("--task classification")
        if not isinstance(answers, Categories) and _are_classes(cells, answers, from_file):
            answers = cells.categories()
    elif task == "classification":
        answers = cells.categories()
    elif task == "regression":
        answers = cells.numbers()
    else:
        raise TreegenError(f"the task must be classification or regression, not {task!r}")
    if not isinstance(answers, Categories):
        check_finite(cells, answers)
        return answers
    warn_of_spellings(cells, answers)
    if task is None and len(answers.labels) > max(_FEW_VALUES, len(cells) / 2):
        warn(
            f"{cells.place(0)}: the target {shown(cells.name)} has {len(answers.labels):,} classes "
            f"in {len(cells):,} rows. If it is not the column to predict, name that with --target."
        )
    return answers


def check_finite(cells: Cells, values: Numbers) -> None:
    if (infinite := np.isinf(values)).any():
        raise TreegenError(
            f"{cells.place(int(infinite.argmax()))}: the target {shown(cells.name)} is infinite"
        )


def _are_classes(cells: Cells, numbers: Numbers, from_file: bool) -> bool:
    """A few whole numbers that repeat, or that count from 0 or 1, are taken for classes."""
    if len(np.unique(numbers[:1000])) > _FEW_VALUES + 1:
        return False
    check_finite(cells, numbers)
    present = numbers[~np.isnan(numbers)]
    values = np.unique(present).tolist()
    counts_up = values in ([*range(len(values))], [*range(1, len(values) + 1)])
    whole = all(map(is_whole, values))
    like_codes = whole and len(values) <= (5 if counts_up else 2)
    if len(values) > _FEW_VALUES or not (like_codes or 2 * len(values) <= len(present)):
        return False
    if from_file and len(values) > 1 and values not in ([0, 1], [-1, 1]):
        chosen, other = ("classes", "regression") if whole else ("quantities", "classification")
        warn(
            f"{cells.origin}: the target {shown(cells.name)} is a number with only "
            f"{counted(len(values), 'value')}, which are taken for {chosen}. "
            f"Pass --task {other} if they are not."
        )
    return whole
