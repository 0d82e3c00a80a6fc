"""What a CatBoost model's splits read: numbers, categories, and a let for each counter.

A split on a number holds when `float32(x) > border`, and for NaN only if the feature says
`AsTrue`. CatBoost takes no missing category, so here one counts as the empty text.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from treegen.errors import TreegenError
from treegen.importers.catboost.counters import (
    MEASURES,
    Counts,
    combinations_in,
    grades_of,
    lone_hashes,
    read_counts,
)
from treegen.importers.catboost.names import LOW_BITS, read_vocabularies
from treegen.importers.documents import Section
from treegen.importers.imported import Indices
from treegen.importers.sample import GIVE_DATA, Sample
from treegen.ir import Condition, Cut, Feature, Let, Member, Table, Test
from treegen.ir.conditions import combine, is_missing, opposite
from treegen.ir.floats import round_nearest
from treegen.limits import MAX_FEATURES, check_limit

_MISSING = -1  # among the positions of categories
_LONGEST_STEM = 80


class _Keys(NamedTuple):
    """What a table of counts is keyed by."""

    features: list[int]
    tests: list[Section]


class Columns:
    def __init__(
        self,
        document: Section,
        sample: Sample | None,
        n_features: int = 0,
        lowest: float | None = None,
    ) -> None:
        """`n_features` is how many the library expects, where it still tells.

        A border that equals `lowest` stands for -inf.
        """
        self._lowest = lowest
        info = document.section("features_info")
        for kind in ("text", "embedding"):
            if info.fields.get(f"{kind}_features"):
                raise text_refusal()
        numbers, categorical, counters = (
            info.sections(key) if key in info else []
            for key in ("float_features", "categorical_features", "ctrs")
        )
        self._names = _names(numbers + categorical, n_features)
        self._numbers = {each.count("feature_index"): _as_number(each) for each in numbers}
        self._categorical = {
            each.count("feature_index"): each.count("flat_feature_index") for each in categorical
        }
        one_hot = {
            each.count("flat_feature_index"): (each.integers("values") & LOW_BITS).tolist()
            for each in categorical
            if each.fields.get("values")
        }
        keys = {each.text("identifier"): self._keys(each) for each in counters}
        tables = {name: read_counts(document.section("ctr_data").section(name)) for name in keys}
        combinations = self._name_categories(info, one_hot, keys, tables, sample)
        self.lets: list[Let] = []
        self._stems = Counter[str]()
        self._column_of: dict[Table, int] = {}
        # A split on a counter has only its place among all borders and one-hot values to go by.
        self._first_counter = sum(map(len, one_hot.values())) + sum(
            len(each.values("borders")) for each in numbers if "borders" in each
        )
        self._counter_splits: list[tuple[float, Condition]] = []
        for counter in counters:
            name = counter.text("identifier")
            self._add_counter(counter, keys[name], combinations[name], tables[name])

    def condition(self, split: Section) -> Condition:
        """The opposite of CatBoost's split, so that its first child is our true one."""
        kind = split.text("split_type")
        if kind == "FloatFeature":
            return self._at_most(split)
        if kind == "OneHotFeature":
            return opposite(self._equals(split))
        if kind != "OnlineCtr":
            raise split.error("split_type", f"{kind!r} is not supported")
        place = split.count("split_index") - self._first_counter
        if 0 <= place < len(self._counter_splits):
            border, condition = self._counter_splits[place]
            if round_nearest(border, "float32") == round_nearest(split.number("border"), "float32"):
                return condition
        raise split.error("split_index", "does not lead to a counter with this border")

    def _keys(self, counter: Section) -> _Keys:
        elements = counter.sections("elements")
        kinds = [each.text("combination_element") for each in elements]
        count = kinds.count("cat_feature_value")
        if not count or not {"float_feature", "cat_feature_exact_value"} >= set(kinds[count:]):
            raise counter.error("elements", "must list categorical features, and then tests")
        return _Keys(list(map(self._category_column, elements[:count])), elements[count:])

    def _name_categories(
        self,
        info: Section,
        one_hot: dict[int, list[int]],
        keys: dict[str, _Keys],
        tables: dict[str, Counts],
        sample: Sample | None,
    ) -> dict[str, Indices]:
        """Settle the features, and return the combination behind each entry of each table."""
        evidence = defaultdict(set, {column: set(hashes) for column, hashes in one_hot.items()})
        for name, (features, tests) in keys.items():
            is_lone = len(features) == 1 and not tests
            for column in features:
                evidence[column] |= lone_hashes(tables[name]) if is_lone else set()
        if evidence and sample is None and not info.fields.get("cat_features_hash"):
            raise TreegenError(
                f"CatBoost holds the categories of {self._names[min(evidence)]!r} only as hashes: "
                f"{GIVE_DATA}"
            )
        vocabularies = read_vocabularies(info, self._names, evidence, sample)
        for column, hashes in one_hot.items():
            if not vocabularies[column].texts_of.keys() >= set(hashes):
                raise TreegenError(
                    f"the model tests {self._names[column]!r} for a category that is not at hand: "
                    f"{GIVE_DATA}, all of them, as they went into training"
                )
            vocabularies[column].known.update(hashes)
        # The tables of one feature come first, since they narrow the search in the others.
        combinations = {
            name: combinations_in(tables[name], features, len(tests), vocabularies, self._names)
            for name, (features, tests) in sorted(keys.items(), key=lambda e: len(e[1].features))
        }
        # A file's names that no table holds can only be those of its one-hot features.
        uncounted = set(self._categorical.values()).difference(*(each[0] for each in keys.values()))
        if sample is None and len(uncounted) == 1 and (lone := vocabularies.get(min(uncounted))):
            taken = set().union(*(each.known for each in vocabularies.values()))
            lone.known.update(lone.texts_of.keys() - taken)
        self.features = [Feature(name) for name in self._names]
        self._positions: dict[int, dict[int, list[int]]] = {}  # by column, then by hash
        for column in self._categorical.values():
            vocabulary = vocabularies.get(column)
            labels = vocabulary.labels() if vocabulary else {}
            # A feature needs a category, also where no split reads it and so none is known.
            self.features[column] = Feature(self._names[column], tuple(labels.values()) or ("any",))
            position = {text: at for at, text in enumerate(labels)} | {"": _MISSING}
            self._positions[column] = {
                each: sorted(position[text] for text in vocabulary.texts_of[each])
                for each in (vocabulary.known if vocabulary else ())
                if vocabulary
            }
        return combinations

    def _category_column(self, entry: Section) -> int:
        if (column := self._categorical.get(entry.count("cat_feature_index"))) is None:
            raise entry.error("cat_feature_index", "is out of range")
        return column

    def _at_most(self, entry: Section) -> Cut:
        if (number := self._numbers.get(entry.count("float_feature_index"))) is None:
            raise entry.error("float_feature_index", "is out of range")
        border = float(round_nearest(entry.number("border"), "float32"))
        border = -math.inf if border == self._lowest else border
        return Cut(number.position, border, missing=number.nan_is_below)

    def _equals(self, entry: Section) -> Member:
        column = self._category_column(entry)
        hashed = entry.number("value") % (LOW_BITS + 1)
        positions = self._positions[column].get(int(hashed)) if hashed.is_integer() else None
        if positions is None:
            raise entry.error("value", "is not among the feature's one-hot values")
        members = tuple(at for at in positions if at != _MISSING)
        return Member(column, members, missing=_MISSING in positions)

    def _test(self, element: Section) -> Test:
        if element.text("combination_element") == "cat_feature_exact_value":
            return self._equals(element)
        cut = self._at_most(element)
        return Cut(cut.feature, cut.threshold, negated=True, missing=not cut.missing)

    def _add_counter(
        self, counter: Section, keys: _Keys, combinations: Indices, counts: Counts
    ) -> None:
        *grades, default = grades_of(counter, counts).tolist()
        tests = list(map(self._test, keys.tests))
        read = [*keys.features, *(test.feature for test in tests)]
        stem = "_".join(dict.fromkeys(self._names[column] for column in read))[:_LONGEST_STEM]
        stem = re.sub(r"\W+", "_", f"{stem}_{MEASURES[counter.text('ctr_type')]}")
        tables = self._tables(keys.features, tests, combinations, grades, default)
        columns = [self._let(stem, table) for table in tables]
        for grade, border in enumerate(counter.numbers("borders").tolist()):
            # All the tables but one, at most, give the default or a missing value.
            by_default = default <= grade
            cuts = [Cut(column, float(grade), missing=by_default) for column in columns]
            self._counter_splits.append((border, combine("and" if by_default else "or", cuts)))

    def _tables(
        self,
        features: Sequence[int],
        tests: Sequence[Test],
        combinations: Indices,
        grades: Sequence[int],
        default: int,
    ) -> list[Table]:
        """One table, and as a missing category is no key, one more for each set of empty ones."""
        groups: dict[tuple[bool, ...], list[tuple[tuple[int, ...], float]]] = defaultdict(list)
        telling = [n for n, grade in enumerate(grades) if grade != default] or [0]
        by_hash = [self._positions[column] for column in features]
        for n, row in zip(telling, combinations[telling].tolist(), strict=True):
            for positions in product(*map(dict.__getitem__, by_hash, row)):
                are_empty = tuple(at == _MISSING for at in positions)
                key = (*(1 if at == _MISSING else at for at in positions), *row[len(features) :])
                groups[are_empty].append((key, float(grades[n])))
        tables = []
        for are_empty, entries in sorted(groups.items()):
            own = [
                is_missing(column, categorical=True) if is_empty else column
                for column, is_empty in zip(features, are_empty, strict=True)
            ]
            tables.append(Table((*own, *tests), tuple(sorted(entries)), float(default)))
        return tables

    def _let(self, stem: str, table: Table) -> int:
        column = self._column_of.setdefault(table, len(self.features) + len(self.lets))
        while column == len(self.features) + len(self.lets):
            self._stems[stem] += 1
            name = stem if self._stems[stem] == 1 else f"{stem}_{self._stems[stem]}"
            if name not in self._names:
                self.lets.append(Let(name, table))
        return column


def text_refusal() -> TreegenError:
    return TreegenError("CatBoost's text and embedding features are not supported")


class _Number(NamedTuple):
    position: int
    nan_is_below: bool


def _as_number(entry: Section) -> _Number:
    treatment = entry.text("nan_value_treatment")
    if treatment not in ("AsIs", "AsFalse", "AsTrue"):
        raise entry.error("nan_value_treatment", f"{treatment!r} is not supported")
    return _Number(entry.count("flat_feature_index"), treatment != "AsTrue")


def _names(entries: Sequence[Section], n_features: int) -> list[str]:
    """`drop_unused_features` leaves gaps, and CatBoost still expects a column in each."""
    stated: dict[int, str] = {}
    for entry in entries:
        if (position := entry.count("flat_feature_index")) in stated:
            raise entry.error("flat_feature_index", "is that of another feature too")
        stated[position] = entry.text("feature_id") if "feature_id" in entry else ""
    count = max(n_features, max(stated, default=-1) + 1)
    check_limit(count, MAX_FEATURES, "the number of features")
    return [stated.get(position) or f"x{position}" for position in range(count)]
