"""The target column of a training table -> classes or values."""

import numpy as np

from treegen.errors import TreegenError
from treegen.runtime.messages import counted, flag, shown, warn
from treegen.tables.categories import Categories, is_whole
from treegen.tables.column_warnings import are_identifiers, refuse_amounts, warn_of_spellings
from treegen.tables.frames import Numbers
from treegen.tables.sources import Cells

_FEW_VALUES = 20
_MOST_CLASSES_OF_ONE_ROW = 1000


def read_answers(
    cells: Cells, task: str | None, *, from_file: bool, is_confirmed: bool
) -> Numbers | Categories:
    """`is_confirmed` says that the user named the column as categorical."""
    if task is None:
        answers = cells.infer("--task classification")
        refuse_amounts(cells, answers, "--task classification to make each a class")
        if not isinstance(answers, Categories) and _are_classes(cells, answers, from_file):
            answers = cells.categories()
    elif task == "classification":
        answers = cells.categories()
    elif task == "regression":
        answers = cells.numbers()
    else:
        raise TreegenError(f"the task must be classification or regression, not {task!r}")
    if not is_confirmed:
        _refuse_identifiers(cells, answers, task)
    if isinstance(answers, Categories):
        warn_of_spellings(cells, answers)
    else:
        check_finite(cells, answers)
    return answers


def _refuse_identifiers(cells: Cells, answers: Numbers | Categories, task: str | None) -> None:
    """With a class for each row, a tree's leaves take memory by the square of the rows."""
    if isinstance(answers, Categories):
        count = int(np.count_nonzero(answers.counts))
        are_too_many = count > max(_MOST_CLASSES_OF_ONE_ROW, (answers.codes >= 0).sum() / 2)
        are_names = task is None and count > _FEW_VALUES and are_identifiers(cells, answers)
        if not (are_too_many or are_names):
            return
        found, remedy = f"{count:,} values", flag("categorical", cells.name)
    elif task is None and are_identifiers(cells, answers):
        found, remedy = "hardly a repeat", "--task regression"
    else:
        return
    raise TreegenError(
        f"{cells.place(0)}: the target {shown(cells.name)} looks like identifiers, with {found} "
        f"in {len(cells):,} rows. Name the column to predict with --target, or pass {remedy} if "
        "this is the one."
    )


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
