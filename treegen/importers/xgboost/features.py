"""The features of an XGBoost model, with the names of their categories where it saved them."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

from treegen.errors import TreegenError, TreegenWarning
from treegen.importers.categories import as_categories
from treegen.importers.documents import Section
from treegen.importers.sample import Sample
from treegen.ir import Feature, Label
from treegen.limits import MAX_FEATURES, check_limit

if TYPE_CHECKING:
    import pandas as pd


def read_features(
    learner: Section,
    forest: Section,
    sets: Iterable[tuple[int, list[int]]],
    version: list[int],
    sample: Sample | None,
) -> tuple[list[Feature], dict[int, tuple[Label, ...]]]:
    """The features, and those with category names. `sets` has each split's column and codes."""
    count = learner.section("learner_model_param").count("num_feature")
    check_limit(count, MAX_FEATURES, "the number of features")
    names = learner.texts("feature_names") if "feature_names" in learner else []
    if len(names) not in (0, count):
        raise learner.error("feature_names", f"has {len(names)} names for {count} features")
    types = learner.texts("feature_types") if "feature_types" in learner else []
    codes = defaultdict(set, {column: {0} for column, kind in enumerate(types) if kind == "c"})
    tested = set()
    for column, members in sets:
        tested.add(column)
        codes[column].update(members)
    frame_names, names = names, names or [f"f{n}" for n in range(count)]
    named = saved = _category_names(forest, version)
    if sample and codes and not saved:
        named = _declared_names(sample, names, codes, tested)
    categories = {column: tuple(sorted(used)) for column, used in codes.items()} | named
    features = [
        Feature(name, categories.get(column), lacks_names=column in codes and column not in named)
        for column, name in enumerate(names)
    ]
    # Named columns suggest a frame, whose categories the user will expect to pass as they are.
    coded = [names[column] for column in sorted(codes.keys() - named.keys()) if column < count]
    if frame_names and coded and not saved:
        warnings.warn(
            f"XGBoost did not save the category names of {', '.join(map(repr, coded))}: "
            "pass the training frame as data=, or give these columns as the codes that it "
            "trained on (pandas' .cat.codes)",
            TreegenWarning,
            stacklevel=2,
        )
    return features, named


def _declared_names(
    sample: Sample, names: list[str], codes: Mapping[int, set[int]], tested: set[int]
) -> dict[int, tuple[Label, ...]]:
    """Only a category column tells which code each name had, so other columns stay codes."""
    named = {}
    wanted = [n for n in codes if n < len(names) and (n in tested or not sample.is_file)]
    for column, cells in sample.columns(names, wanted, whole=False).items():
        if cells.dtype.name == "category" and not sample.is_file:
            named[column] = as_categories(cells.cat.categories, names[column])
            if len(named[column]) <= max(codes[column]):
                raise TreegenError(
                    f"column {names[column]!r} of the data has fewer categories than the model "
                    "was trained on: pass the training frame"
                )
        elif column in tested:
            _require_codes(cells, names[column], max(codes[column]))
    return named


def _require_codes(cells: "pd.Series", name: str, last_code: int) -> None:
    """Integer categories look like codes, but several that are all past the last code are not."""
    import pandas as pd

    values = pd.to_numeric(cells, errors="coerce").dropna()
    if values.nunique() > 2 and not values.between(0, last_code).any():
        raise TreegenError(
            f"XGBoost saved the categories of {name!r} only as codes from 0, and the data holds "
            f"other numbers, such as {values.iloc[0]:g}: give the column as pandas' .cat.codes, "
            "or pass the training frame, with its category columns, as data= to treegen.load"
        )


def _category_names(forest: Section, version: list[int]) -> dict[int, tuple[Label, ...]]:
    """By column. XGBoost saves them from 3.1 on, for a model that was trained on a frame."""
    entries = forest.section("cats").sections("enc") if "cats" in forest else []
    names: dict[int, tuple[Label, ...]] = {}
    for column, entry in enumerate(entries):
        values = entry.integers("values")
        if "offsets" not in entry:
            names[column] = tuple(values.tolist())
        elif len(offsets := entry.integers("offsets").tolist()) > 1:
            if version < [3, 4] and ((values < 0) | (values > 127)).any():
                raise TreegenError(
                    f"the category names of column {column} are not ASCII, and XGBoost before 3.4 "
                    "saves such names cut short: train with a later one, or with ASCII names"
                )
            if offsets != sorted(offsets) or (offsets[0], offsets[-1]) != (0, len(values)):
                raise entry.error("offsets", "does not divide the values into names")
            text = values.astype("u1").tobytes()  # they are signed bytes
            try:
                words = [text[start:end].decode() for start, end in pairwise(offsets)]
            except UnicodeDecodeError:
                raise entry.error("values", "holds a name that is not UTF-8") from None
            names[column] = as_categories(words, f"f{column}")
    return names
