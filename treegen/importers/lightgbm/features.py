"""The features of a LightGBM model.

LightGBM saves one list of names for each category column of the training frame, in order, but not
which columns those were. Nearly always they are the columns that it split as categories. An
ordered category is split as a number though, and an integer column can be declared categorical,
so otherwise the lists are matched to the range of values that each column had in training.
Either way, a match stands only after it is held against the columns that it leaves as numbers.
"""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from treegen.errors import TreegenError, TreegenWarning
from treegen.importers.imported import as_labels
from treegen.importers.lightgbm.text import ModelText
from treegen.ir import Feature
from treegen.limits import MAX_FEATURES, check_limit
from treegen.runtime.cells import number_in

_RANGE_OF_CODES = re.compile(r"\[(\d{1,9}):(\d{1,9})\]")
_LIST_OF_CODES = re.compile(r"-?\d{1,10}(:-?\d{1,10})*")
_MAX_PAIRINGS = 2_000_000

_NOT_SAVED = "LightGBM did not save which columns its category names belong to"
_USE_CODES = (
    "delete the file's pandas_categorical line, or set booster.pandas_categorical = None, and "
    "give the categories as codes (pandas' .cat.codes)"
)


class _Candidate(NamedTuple):
    """A column that may have held category codes."""

    column: int
    is_categorical: bool
    top_code: int  # the largest value in training, or -1 where that was not recorded
    starts_at_zero: bool = False  # of a column of numbers


class _Matching(NamedTuple):
    merit: tuple[int, int]  # lists on categorical columns; lists that their column fills exactly
    columns: tuple[_Candidate, ...]
    is_tied: bool = False


def read_features(
    text: ModelText, split_codes: Mapping[int, set[int]]
) -> tuple[list[Feature], frozenset[int]]:
    """The features, and those with category names. `split_codes` has the members of all sets."""
    count = text.header.count("max_feature_idx") + 1
    check_limit(count, MAX_FEATURES, "the number of features")
    names = text.header.words("feature_names", count)
    candidates, codes = [], {}
    for column, seen in enumerate(text.header.words("feature_infos", count)):
        is_listed = _LIST_OF_CODES.fullmatch(seen)
        if is_listed or column in split_codes:
            listed = map(int, seen.split(":")) if is_listed else ()
            known = {code for code in listed if code >= 0} | split_codes.get(column, set())
            codes[column] = tuple(sorted(known)) or (0,)
            candidates.append(_Candidate(column, True, codes[column][-1]))
        elif seen == "none":  # a column that training had no use for
            candidates.append(_Candidate(column, column in text.declared_categorical, -1))
        elif span := _RANGE_OF_CODES.fullmatch(seen):
            candidates.append(_Candidate(column, False, int(span[2]), span[1] == "0"))
    named = _columns_of_lists(text.category_lists, candidates, names)
    categories = codes | {
        column: as_labels(values, f"the categories of {names[column]!r}")
        for column, values in zip(named, text.category_lists, strict=True)
        if values
    }
    features = [Feature(name, categories.get(column)) for column, name in enumerate(names)]
    return features, frozenset(named)


def _columns_of_lists(
    lists: Sequence[list[Any]], candidates: Sequence[_Candidate], names: Sequence[str]
) -> list[int]:
    if not lists:
        return []
    check_limit(len(lists) * len(candidates), _MAX_PAIRINGS, "category lists times columns")
    chosen = [each for each in candidates if each.is_categorical]
    is_one_for_one = len(chosen) == len(lists) and all(
        each.top_code < len(values) for each, values in zip(chosen, lists, strict=True)
    )
    if not is_one_for_one:
        best = _best_matching(list(map(len, lists)), candidates)
        if best is None or best.is_tied:
            raise TreegenError(f"{_NOT_SAVED}, and their values do not tell: {_USE_CODES}")
        chosen = list(best.columns)
    numeric = sorted(each for each in set(candidates).difference(chosen) if not each.is_categorical)
    doubts = [_doubt(*each, numeric, names) for each in zip(lists, chosen, strict=True)]
    if any(doubts) or not is_one_for_one:
        warnings.warn(
            f"{_NOT_SAVED}; going by their values, they are "
            f"{', '.join(repr(names[each.column]) for each in chosen)}"
            f"{next(filter(None, doubts), '')}",
            TreegenWarning,
            stacklevel=2,
        )
    return [each.column for each in chosen]


def _doubt(
    values: list[Any], owner: _Candidate, numeric: Sequence[_Candidate], names: Sequence[str]
) -> str | None:
    """What to add to the warning if a column of numbers fits the list as well as its owner does.

    That column may hold a category's codes, if `categorical_feature` left it out or it is ordered.
    """
    rivals = [each for each in numeric if max(owner.top_code, 1) <= each.top_code < len(values)]
    for rival in rivals:
        if rival.starts_at_zero and 0 <= owner.top_code < rival.top_code == len(values) - 1:
            raise TreegenError(
                f"{_NOT_SAVED}, and the list that starts with {values[0]!r} fits "
                f"{names[rival.column]!r} better than {names[owner.column]!r}, as when "
                f"categorical_feature leaves out a category column: {_USE_CODES}"
            )
    # Words in a column of numbers raise an error, and codes mean the same in both columns.
    could_pass_unseen = any(
        value != code and number_in(str(value)) is not None for code, value in enumerate(values)
    )
    if not (rivals and could_pass_unseen):
        return None
    return f". If {names[rivals[0].column]!r} was a category column, that is wrong: {_USE_CODES}"


def _best_matching(sizes: Sequence[int], candidates: Sequence[_Candidate]) -> _Matching | None:
    """The best way to give each list, in order, a column whose codes it covers."""
    best = {0: _Matching((0, 0), ())}  # by how many lists have been placed
    for candidate in candidates:
        for placed, before in sorted(best.items(), reverse=True):
            if placed == len(sizes) or candidate.top_code >= sizes[placed]:
                continue
            fills = candidate.top_code == sizes[placed] - 1
            merit = before.merit[0] + candidate.is_categorical, before.merit[1] + fills
            rival = best.get(placed + 1)
            if rival is None or merit > rival.merit:
                best[placed + 1] = _Matching(merit, (*before.columns, candidate), before.is_tied)
            elif merit == rival.merit:
                best[placed + 1] = rival._replace(is_tied=True)
    return best.get(len(sizes))
