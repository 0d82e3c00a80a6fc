"""Rows made from the model alone, on which a wrong copy of it is most likely to show.

There is a row for each reachable leaf. For each test there are rows that reach it, on which it
alone decides its condition, and that hold its threshold, the floats beside it, each category, a
missing value and an unseen one. The other features take such values at random. A test of a
let gets inputs that bring the let onto its threshold and beside it, or as near as they can, and
each entry of a table gets a row.
"""

import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from treegen.ir.conditions import (
    Compound,
    Condition,
    Cut,
    Member,
    Test,
    combine,
    is_missing,
    terms_of,
)
from treegen.ir.features import UNSEEN_CODE, Feature
from treegen.ir.floats import Floats, Precision, next_above, next_below, round_nearest, widen
from treegen.ir.lets import Table, sources_of
from treegen.ir.model import Model
from treegen.ir.tree import Tree
from treegen.search.arithmetic import Aim
from treegen.search.boxes import Box, Choice, Span, Values, values_in
from treegen.search.lookups import entry_tests
from treegen.search.regions import EVERYWHERE, Region, Search

T = TypeVar("T")

_MAX_ROWS = 1_000_000
_MAX_CELLS = 20_000_000  # of rows x features, and of rows x trees
_RANDOM_ROWS = 200
_ROWS_PER_SPLIT = 6
_MAX_OUTSIDERS = 64  # categories tried that are not in a set
_PLACES_PER_ENTRY = 3  # tests that read a table, at which each of its entries is tried
_MAX_TERMS = 64  # terms of one `and` or `or` that get rows of their own


class EdgeRows(NamedTuple):
    rows: Floats
    is_sample: bool  # the limit, or the search's budget, left some rows out
    unreachable_leaves: int  # those proven so


def edge_rows(model: Model, limit: int | None = None) -> Floats:
    return find_edge_rows(model, model.trees, limit).rows


def find_edge_rows(model: Model, trees: Sequence[Tree], limit: int | None = None) -> EdgeRows:
    """At most `limit` rows for some of the model's trees; those for leaves come first."""
    if limit is None:
        widest = max(len(model.features), len(model.trees), model.n_outputs)
        limit = min(_MAX_ROWS, max(1, _MAX_CELLS // widest))
    random_rows = min(_RANDOM_ROWS, limit // 4)
    room = limit - random_rows
    maker = _RowMaker(model)
    chosen = _as_many_as_fit(trees, room, maker.random)
    leaves = sum(len(tree.leaves) for tree in chosen)
    share_of_splits = max(0, room - leaves) / (leaves * _ROWS_PER_SPLIT)
    for tree in chosen:
        maker.add_tree(tree, room / leaves, share_of_splits)
    maker.add_tables(max(0, room - leaves) // 2)
    wanted = [*maker.for_leaves, *maker.sample(maker.for_tests, max(0, room - leaves))][:room]
    rows = _background(model, max(1, len(wanted) + random_rows))  # no rows would prove nothing
    for row, cells in zip(rows, wanted, strict=False):
        row[list(cells)] = list(cells.values())
    is_sample = maker.left_some_out or len(chosen) < len(trees) or leaves > room
    return EdgeRows(rows, is_sample, leaves - maker.leaves_seen)


def _as_many_as_fit(trees: Sequence[Tree], room: int, generator: random.Random) -> list[Tree]:
    shuffled = generator.sample(trees, len(trees))
    totals = np.cumsum([len(tree.leaves) for tree in shuffled])
    if totals[-1] > room:
        room //= 2  # not every leaf can have a row anyway, so leave half for the tests
    return shuffled[: max(1, int(np.searchsorted(totals, room, side="right")))]


class _RowMaker:
    """Collects rows as the cells that matter, by feature."""

    def __init__(self, model: Model) -> None:
        self._features, self._precision = model.features, model.precision
        self._model = model
        self._search = Search(model)
        self._sources = sources_of(model)
        self._read_in: dict[int, list[Region]] = {}  # by let: where a test depends on it
        self._beside: dict[float, list[float]] = {}
        self.random = random.Random(0)
        self.for_leaves: list[dict[int, float]] = []
        self.for_tests: list[dict[int, float]] = []
        self.leaves_seen = 0
        self.left_some_out = False

    def add_tree(self, tree: Tree, share_of_leaves: float, share_of_splits: float) -> None:
        thresholds = np.unique([cut.threshold for cut in _cuts_in_side_table(tree)])
        thresholds = np.union1d(thresholds, tree.threshold)
        beside = _on_and_beside(thresholds, self._precision)
        self._beside = dict(zip(thresholds.tolist(), beside.T.tolist(), strict=True))
        for_tests = {}  # the tests of a multiway split all ask for the same rows
        for node, region, on_true, on_false in self._search.walk(tree):
            is_leaf = on_true is None and on_false is None
            self.leaves_seen += is_leaf
            share = share_of_leaves if is_leaf else share_of_splits
            if region.witness is None or self.random.random() >= share:
                self.left_some_out = True
            elif is_leaf:
                self.for_leaves.append(self._cells_in(region.witness))
            else:
                for test, deciding in self._deciding_tests(tree.condition(node), region):
                    for cells in self._rows_for(test, deciding):
                        for_tests[frozenset(cells.items())] = cells
        self.for_tests += for_tests.values()

    def add_tables(self, limit: int) -> None:
        lets = ((n, self._model.lets[n - len(self._features)].value) for n in sorted(self._read_in))
        tables = [(column, table) for column, table in lets if isinstance(table, Table)]
        for column, table in tables:
            places = self._read_in[column]
            for lookup in self._lookups(table, limit // len(tables)):
                tried = self.random.sample(places, min(len(places), _PLACES_PER_ENTRY))
                parts = (self._search.restrict(place, lookup, True) for place in tried)
                found: list[Region | None] = [part for part in parts if part is not None]
                for part in found or [self._search.restrict(EVERYWHERE, lookup, True)]:
                    self.for_tests += map(self._cells_in, self._witnesses(part))

    def _lookups(self, table: Table, limit: int) -> Iterator[Condition]:
        """Each entry, and some entries with one key missing or unseen."""
        chosen = self.sample(table.entries, limit)
        for number, (combination, _) in enumerate(chosen):
            tests = entry_tests(self._model, table, combination)
            yield combine("and", tests)
            for at, key in enumerate(table.keys if number < _MAX_OUTSIDERS else ()):
                others, column = tests[:at] + tests[at + 1 :], tests[at].feature
                is_category = isinstance(tests[at], Member)
                yield combine("and", [*others, is_missing(column, categorical=is_category)])
                if isinstance(key, int) and not number:
                    known = tuple(range(len(self._features[key].codes)))
                    yield combine("and", [*others, Member(key, known, negated=True)])

    def _witnesses(self, region: Region | None) -> list[Box]:
        self.left_some_out |= region is not None and region.is_undecided
        return [] if region is None or region.witness is None else [region.witness]

    def sample(self, items: Sequence[T], count: int) -> Sequence[T]:
        if len(items) <= count:
            return items
        self.left_some_out = True
        return self.random.sample(items, count)

    def _deciding_tests(self, whole: Condition, region: Region) -> Iterator[tuple[Test, Region]]:
        """Each test, with the part of the region where its answer is the whole condition's."""
        waiting = [(whole, region)]
        while waiting:
            condition, region = waiting.pop()
            if not isinstance(condition, Compound):
                yield condition, region
                continue
            connective, terms = terms_of(condition)
            for index in self.sample(range(len(terms)), _MAX_TERMS):
                others = combine(connective, terms[:index] + terms[index + 1 :])
                if deciding := self._search.narrow(region, others, connective == "and"):
                    waiting.append((terms[index], deciding))

    def _rows_for(self, test: Test, region: Region) -> Iterator[dict[int, float]]:
        if test.feature >= len(self._features):
            assert isinstance(test, Cut)
            yield from map(self._cells_in, self._beside_a_derived_threshold(test, region))
            return
        # Under `or` conditions and lets, the other cells may have to move with this one.
        is_free = not region.pending and max(region.box, default=0) < len(self._features)
        cells = self._cells_in(region.box) if is_free else {}
        for values, only_these in self._probes(test, region.box):
            if is_free:
                yield from ({**cells, test.feature: value} for value in values)
                continue
            for witness in self._witnesses(self._search.restrict(region, only_these, True)):
                cells = self._cells_in(witness)
                yield from ({**cells, test.feature: value} for value in values)

    def _beside_a_derived_threshold(self, test: Cut, region: Region) -> Iterator[Box]:
        column = test.feature
        for source in self._sources[column]:
            if source >= len(self._features):
                self._read_in.setdefault(source, []).append(region)
        missing = is_missing(column, categorical=False)
        yield from self._witnesses(self._search.restrict(region, missing, True))
        on, below, *_ = self._beside[test.threshold]
        for side in (Cut(column, on), Cut(column, below), Cut(column, on, negated=True)):
            if (part := self._search.narrow(region, side, True)) is not None:
                nearest = self._search.nearest(part, Aim(column, side.threshold))
                if nearest is None:
                    yield from self._witnesses(self._search.restrict(region, side, True))
                else:
                    yield nearest

    def _probes(self, test: Test, box: Box) -> Iterator[tuple[Sequence[float], Condition]]:
        """Values to try for the test's feature, in groups, with a condition that picks each."""
        number = test.feature
        allowed = values_in(self._features, box, number)
        if allowed.missing:
            yield [math.nan], is_missing(number, categorical=isinstance(test, Member))
        if isinstance(test, Cut):
            on, below, last, above, first = self._beside[test.threshold]
            at_most = Cut(number, on)
            yield list({on, below, last}), combine("and", [Cut(number, below, True), at_most])
            yield list({above, first}), combine("and", [Cut(number, on, True), Cut(number, above)])
            return
        assert isinstance(allowed, Choice)
        codes = self._features[number].codes
        tried: Sequence[int] = range(len(codes))
        if len(codes) > _MAX_OUTSIDERS:
            tried = sorted({*test.members, *self.random.sample(tried, _MAX_OUTSIDERS)})
        for position in tried:
            if allowed.bits >> position & 1:
                yield [float(codes[position])], Member(number, (position,))
        if allowed.unseen:
            yield [UNSEEN_CODE], Member(number, tuple(tried), negated=True)

    def _cells_in(self, box: Box) -> dict[int, float]:
        inputs = (number for number in box if number < len(self._features))
        return {number: self._value_in(number, box[number]) for number in inputs}

    def _value_in(self, number: int, values: Values) -> float:
        """One that every input type can hold, if there is one: finite, or a known category."""
        if isinstance(values, Span):
            if not values.has_numbers:
                return math.nan
            if values.above is None or (values.upto < math.inf and self.random.random() < 0.5):
                return values.upto if values.upto < math.inf else 0.0
            if values.above in self._beside:
                return self._beside[values.above][3]
            return float(next_above(values.above, self._precision))
        if values.bits:
            # The first category at or after a random place.
            start = self.random.randrange(values.bits.bit_length())
            rest = values.bits >> start
            return float(self._features[number].codes[start + (rest & -rest).bit_length() - 1])
        return UNSEEN_CODE if values.unseen else math.nan


def _on_and_beside(thresholds: Floats, precision: Precision) -> Floats:
    """Five rows: each threshold; two values below or rounding to it; two that are just above."""
    last = widen(thresholds, precision)
    below, above = next_below(thresholds, precision), next_above(thresholds, precision)
    return np.array([thresholds, below, last, above, next_above(last, "float64")])


def _cuts_in_side_table(tree: Tree) -> list[Cut]:
    return [test for test in tree.side_tests if isinstance(test, Cut)]


def _background(model: Model, count: int) -> Floats:
    """Random rows of the values on and beside all thresholds, with one odd value in eight."""
    cuts = [cut for tree in model.trees for cut in _cuts_in_side_table(tree)]
    tables = (let.value for let in model.lets if isinstance(let.value, Table))
    cuts += [key for table in tables for key in table.keys if isinstance(key, Cut)]
    operands = {n for let in model.lets if not isinstance(let.value, Table) for n in let.operands}
    features = np.concatenate([*(tree.feature for tree in model.trees), [c.feature for c in cuts]])
    thresholds = np.concatenate([*(t.threshold for t in model.trees), [c.threshold for c in cuts]])
    order = np.argsort(features, kind="stable")
    starts = np.searchsorted(features[order], np.arange(len(model.features) + 1))
    generator = np.random.default_rng(0)
    rows = np.empty((count, len(model.features)))
    for number, feature in enumerate(model.features):
        own = np.append(thresholds[order[starts[number] : starts[number + 1]]], 0.0)
        if number in operands:
            own = np.append(own, round_nearest(generator.normal(0, 10, 16), model.precision))
        usual = (
            feature.codes if feature.categories else _on_and_beside(own, model.precision).ravel()
        )
        odd = generator.choice(_odd_values(feature), count)
        rows[:, number] = np.where(
            generator.random(count) < 1 / 8, odd, generator.choice(usual, count)
        )
    return rows


def _odd_values(feature: Feature) -> list[float]:
    odd = [math.nan, math.nan, math.inf, -math.inf, -0.0, 1e300, -1e300]
    if feature.categories is None:
        return [*odd, 5e-324]
    low, high = feature.codes.min(), feature.codes.max()
    return [*odd, low - 1, high + 1, low + 0.5, high + 256, low + 2.0**32]
