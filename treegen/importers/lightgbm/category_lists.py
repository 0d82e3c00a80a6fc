"""Which column each list of category names belongs to.

LightGBM saves one list for each category column of the training frame, in order, but not which
columns those were. Nearly always they are the columns that it split as categories. An ordered
category is split as a number though, and `categorical_feature` can leave a category column out or
name a column of integers. So any column whose recorded values could be a list's codes may own it.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from treegen.errors import TreegenError
from treegen.importers.sample import GIVE_DATA, Sample
from treegen.limits import check_limit
from treegen.runtime.cells import number_in

if TYPE_CHECKING:
    import pandas as pd

_MAX_PAIRINGS = 2_000_000
_NOT_SAVED = "LightGBM did not save which columns its category names belong to"


class Candidate(NamedTuple):
    """A column that may have held category codes."""

    column: int
    is_categorical: bool
    top_code: int  # the largest value in training, or -1 where that was not recorded
    starts_at_zero: bool = False  # of a column of numbers


Owners = list[list[Candidate]]  # by list: the columns that it may belong to


def columns_of_lists(
    lists: Sequence[list[Any]],
    candidates: Sequence[Candidate],
    names: Sequence[str],
    sample: Sample | None,
) -> list[int]:
    if not lists:
        return []
    check_limit(len(lists) * len(candidates), _MAX_PAIRINGS, "category lists times columns")
    owners = _owners(len(lists), candidates, lambda n, each: each.top_code < len(lists[n]))
    if not owners:
        raise TreegenError("the lists of category names do not fit the columns' codes")
    chosen = _only_choice(owners)
    if chosen is None:
        usual = _usual_choice(lists, candidates, owners)
        if sample:
            chosen = _choice_by_data(lists, owners, names, sample, is_needed=usual is None)
        chosen = chosen or usual
    if chosen is None:
        doubted = [n for n, each in enumerate(owners) if len(each) > 1]
        worst = max(doubted, key=lambda n: _could_go_unnoticed(lists[n]))
        first, second = (names[each.column] for each in owners[worst][:2])
        advice = f"the data does not tell, so {GIVE_DATA}" if sample else GIVE_DATA
        raise TreegenError(
            f"{_NOT_SAVED}, and the list {str(lists[worst][:3])[:-1]}"
            f"{', ...' * (len(lists[worst]) > 3)}] fits both {first!r} and {second!r}: {advice}"
            f"{', as a frame with its category columns' * bool(sample)}"
        )
    return [each.column for each in chosen]


def require_codes(
    candidates: Sequence[Candidate], names: Sequence[str], sample: Sample | None
) -> None:
    """For a file without the names' line. R and the command line write none, but it may be lost."""
    coded = [each.column for each in candidates if each.is_categorical]
    if not coded or names[0] == "Column_0":  # an array has no names to lose
        return
    problem = (
        "the file ends without the line pandas_categorical, which holds the category names of "
        f"{names[coded[0]]!r}, so it may be cut short"
    )
    if sample is None:
        raise TreegenError(
            f"{problem}. If it was trained on codes, as in R or on LightGBM's command line, add "
            f"the line pandas_categorical:null, or {GIVE_DATA}"
        )
    cells = sample.columns(names, coded)
    for each in candidates:
        if each.is_categorical and not (
            _could_be_codes(_values_of(cells[each.column]), each)
            and cells[each.column].dtype.name != "category"
        ):
            raise TreegenError(f"{problem}, and {names[each.column]!r} is not codes in the data")


def _owners(
    count: int, candidates: Sequence[Candidate], fits: Callable[[int, Candidate], bool]
) -> Owners:
    """Going by every way to place the lists in order. Empty if there is none."""
    bounds = []
    for step in (1, -1):  # the earliest place of each list, then the latest
        places = iter(range(len(candidates))[::step])
        found = [
            next((at for at in places if fits(n, candidates[at])), -1) for n in range(count)[::step]
        ]
        if -1 in found:
            return []
        bounds.append(found[::step])
    return [
        [each for each in candidates[first : last + 1] if fits(n, each)]
        for n, (first, last) in enumerate(zip(*bounds, strict=True))
    ]


def _only_choice(owners: Owners) -> list[Candidate] | None:
    return [each[0] for each in owners] if {len(each) for each in owners} == {1} else None


def _usual_choice(
    lists: Sequence[list[Any]], candidates: Sequence[Candidate], owners: Owners
) -> list[Candidate] | None:
    """The categorical columns, one for one, if no other choice could change an answer unnoticed."""
    chosen = [each for each in candidates if each.is_categorical]
    if len(chosen) != len(lists):
        return None
    for values, owner, rivals in zip(lists, chosen, owners, strict=True):
        fits_another_better = any(
            each.starts_at_zero and 0 <= owner.top_code < each.top_code == len(values) - 1
            for each in rivals
        )
        is_in_doubt = len(rivals) > 1 and _could_go_unnoticed(values)
        if owner not in rivals or fits_another_better or is_in_doubt:
            return None
    return chosen


def _could_go_unnoticed(values: list[Any]) -> bool:
    """Words in a column of numbers raise an error, and codes mean the same in every column."""
    numbers = map(_comparable, values)
    return any(isinstance(each, float) and each != code for code, each in enumerate(numbers))


def _choice_by_data(
    lists: Sequence[list[Any]],
    owners: Owners,
    names: Sequence[str],
    sample: Sample,
    *,
    is_needed: bool,
) -> list[Candidate] | None:
    candidates = sorted({each for rivals in owners for each in rivals})
    wanted = [each.column for each in candidates]
    try:
        cells = sample.columns(names, wanted, whole=is_needed)
    except TreegenError:
        if is_needed:
            raise
        return None  # rows to score need not have every column
    # LightGBM itself pairs the lists with a frame's category columns.
    declared = [each for each in candidates if cells[each.column].dtype.name == "category"]
    if len(declared) == len(lists) and all(map(list.__contains__, owners, declared)):
        return declared
    found = {each: _values_of(cells[each.column]) for each in candidates}
    named = [set(map(_comparable, values)) for values in lists]
    plain = {each for each in candidates if _could_be_codes(found[each], each)}

    def fits(n: int, each: Candidate) -> bool:
        # Values outside the list may be unseen categories, unless they are the model's own codes.
        has_names = found[each] <= named[n] or (each not in plain and bool(found[each] & named[n]))
        return each in owners[n] and has_names

    chosen = _only_choice(_owners(len(lists), candidates, fits))
    return chosen if chosen and plain.issuperset(set(candidates).difference(chosen)) else None


def _values_of(cells: "pd.Series") -> set[str | float]:
    return {_comparable(value) for value in cells.dropna().unique()} - {"", "?", "NA"}


def _comparable(value: Any) -> str | float:
    """The same for a category and for its text in a file."""
    text = str(value).strip()
    number = {"false": 0.0, "true": 1.0}.get(text.lower(), number_in(text))
    return text if number is None else number


def _could_be_codes(values: set[str | float], column: Candidate) -> bool:
    """Whether the cells are what LightGBM saw. It records no rare or negative code."""
    numbers = [each for each in values if isinstance(each, float)]
    if len(numbers) < len(values):
        return False
    if column.top_code < 0 or not numbers:
        return True
    return (min(numbers) if column.is_categorical else max(numbers)) <= column.top_code
