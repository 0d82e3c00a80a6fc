"""The features of a LightGBM model.

LightGBM saves one list of names for each category column of the training frame, in order, but not
which columns those were. Nearly always they are the columns that it split as categories. An
ordered category is split as a number though, and an integer column can be declared categorical,
so otherwise the lists are matched to the range of values that each column had in training.
"""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from treegen.importers.imported import as_labels
from treegen.importers.lightgbm_text import ModelText
from treegen.ir import Feature, TreegenError, TreegenWarning
from treegen.ir.limits import MAX_FEATURES, check_limit

_RANGE_OF_CODES = re.compile(r"\[\d{1,9}:(\d{1,9})\]")
_LIST_OF_CODES = re.compile(r"-?\d{1,10}(:-?\d{1,10})*")
_MAX_PAIRINGS = 2_000_000


class _Candidate(NamedTuple):
    """A column that may have held category codes."""

    column: int
    is_categorical: bool
    top_code: int  # the largest value in training, or -1 where that was not recorded


class _Matching(NamedTuple):
    merit: tuple[int, int]  # lists on categorical columns; lists that their column fills exactly
    columns: tuple[int, ...]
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
            candidates.append(_Candidate(column, False, int(span[1])))
    named = _columns_of_lists([len(each) for each in text.category_lists], candidates, names)
    categories = codes | {
        column: as_labels(values, f"the categories of {names[column]!r}")
        for column, values in zip(named, text.category_lists, strict=True)
        if values
    }
    features = [Feature(name, categories.get(column)) for column, name in enumerate(names)]
    return features, frozenset(named)


def _columns_of_lists(
    sizes: Sequence[int], candidates: Sequence[_Candidate], names: Sequence[str]
) -> list[int]:
    if not sizes:
        return []
    categorical = [each for each in candidates if each.is_categorical]
    if len(categorical) == len(sizes) and all(
        each.top_code < size for each, size in zip(categorical, sizes, strict=True)
    ):
        return [each.column for each in categorical]
    best = _best_matching(sizes, candidates)
    if best is None or best.is_tied:
        raise TreegenError(
            "LightGBM did not save which columns its category names belong to, and their values "
            "do not tell. To import the model with category codes for names, delete the file's "
            "pandas_categorical line, or set booster.pandas_categorical = None"
        )
    warnings.warn(
        "LightGBM did not save which columns its category names belong to; going by their "
        f"values, they are {', '.join(repr(names[column]) for column in best.columns)}",
        TreegenWarning,
        stacklevel=2,
    )
    return list(best.columns)


def _best_matching(sizes: Sequence[int], candidates: Sequence[_Candidate]) -> _Matching | None:
    """The best way to give each list, in order, a column whose codes it covers."""
    check_limit(len(sizes) * len(candidates), _MAX_PAIRINGS, "category lists times columns")
    best = {0: _Matching((0, 0), ())}  # by how many lists have been placed
    for column, is_categorical, top_code in candidates:
        for placed, before in sorted(best.items(), reverse=True):
            if placed == len(sizes) or top_code >= sizes[placed]:
                continue
            fills = top_code == sizes[placed] - 1
            merit = before.merit[0] + is_categorical, before.merit[1] + fills
            rival = best.get(placed + 1)
            if rival is None or merit > rival.merit:
                best[placed + 1] = _Matching(merit, (*before.columns, column), before.is_tied)
            elif merit == rival.merit:
                best[placed + 1] = rival._replace(is_tied=True)
    return best.get(len(sizes))
