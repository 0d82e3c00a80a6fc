"""The features of a LightGBM model, with the names of their categories where it saved them."""

import re
from collections.abc import Mapping
from typing import Any

from treegen.importers.categories import as_categories
from treegen.importers.lightgbm.category_lists import Candidate, columns_of_lists, require_codes
from treegen.importers.lightgbm.text import ModelText
from treegen.importers.sample import Sample
from treegen.ir import Feature
from treegen.limits import MAX_FEATURES, check_limit

_RANGE_OF_CODES = re.compile(r"\[(\d{1,9}):(\d{1,9})\]")
_LIST_OF_CODES = re.compile(r"-?\d{1,10}(:-?\d{1,10})*")


def read_features(
    text: ModelText, split_codes: Mapping[int, set[int]], sample: Sample | None
) -> tuple[list[Feature], dict[int, list[Any]]]:
    """The features, and the category names by column. `split_codes` has the members of all sets."""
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
            candidates.append(Candidate(column, True, codes[column][-1]))
        elif seen == "none":  # a column that training had no use for
            candidates.append(Candidate(column, column in text.declared_categorical, -1))
        elif span := _RANGE_OF_CODES.fullmatch(seen):
            candidates.append(Candidate(column, False, int(span[2]), span[1] == "0"))
    if text.category_lists is None:
        require_codes(candidates, names, sample)
    lists = text.category_lists or []
    named = dict(zip(columns_of_lists(lists, candidates, names, sample), lists, strict=True))
    categories = codes | {
        column: as_categories(values, names[column]) for column, values in named.items() if values
    }
    return [Feature(name, categories.get(column)) for column, name in enumerate(names)], named
