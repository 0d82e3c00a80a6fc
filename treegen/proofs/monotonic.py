"""Monotonic claims, as a question about one wider row that holds the feature twice."""

import math
from dataclasses import replace

import numpy as np

from treegen.ir import (
    Condition,
    Cut,
    Feature,
    Formula,
    Let,
    Model,
    Monotonic,
    Table,
    Test,
    Tree,
    evaluate,
)
from treegen.ir.conditions import combine, fold, opposite
from treegen.ir.expressions import Read, apply, read
from treegen.ir.floats import Bools, Floats, next_above
from treegen.ir.intervals import between
from treegen.ir.lets import inputs_behind, sources_of
from treegen.ir.output import score_reach
from treegen.ir.requirements import Requirement, outcomes
from treegen.ir.transforms import with_more_features
from treegen.proofs.hunt import Clock, GaveUp, Hunt
from treegen.proofs.outputs import Cases, linear_outputs, output_of
from treegen.proofs.scores import Half, Rounding, unit
from treegen.proofs.trends import Direction, Trend, trend_of
from treegen.search.boxes import Box, Span
from treegen.search.regions import EVERYWHERE, Search

_CELLS_TO_TRY = 20


class MonotonicQuestion:
    """A row has one more feature, the larger value, and copies of the lets that read it."""

    subject = "the change in a raw score"

    def __init__(
        self, model: Model, when: Condition | None, claim: Monotonic, clock: Clock
    ) -> None:
        self._model, self._when, self._claim, self._clock = model, when, claim, clock
        self._sign = 1 if claim.increasing else -1
        names = {column.name for column in model.columns}
        asked = replace(model, requirements=(Requirement(when, claim),))
        wider = with_more_features(asked, (*model.features, Feature(_fresh_name(names))))
        smaller, larger = claim.feature, len(model.features)
        self._copy_of, lets = {smaller: larger}, list(wider.lets)
        for column, sources in enumerate(sources_of(wider)):
            if smaller in sources and column != smaller:
                let = wider.lets[column - len(wider.features)]
                self._copy_of[column] = len(wider.features) + len(lets)
                lets.append(self._copied_let(let, _fresh_name(names)))
        lets.append(Let(_fresh_name(names), apply("subtract", read(larger), read(smaller))))
        self._doubled = replace(wider, lets=tuple(lets))
        when = wider.requirements[0].when
        first = combine("and", [Cut(smaller, math.inf), *([when] if when else [])])
        region = Search(wider).restrict(EVERYWHERE, first, True)
        trends = self._trends(wider, region.box if region else {})
        pairs = ((pair, trends[pair[0]].direction) for pair in self._copy_of.items())
        self._unsigned = _unsigned_feature(wider, trends, smaller) if region else None
        self._hunt = Hunt(
            self._doubled,
            combine("and", [first, self._copied(first)]),
            self.breaks,
            clock,
            [(a, b) if direction > 0 else (b, a) for (a, b), direction in pairs if direction],
            [Cut(len(self._doubled.columns) - 1, 0.0, negated=True)],
        )

    def rows_of(self, rows: Floats) -> Floats:
        """The model's own rows: all those with the smaller value, then those with the larger."""
        pairs = np.tile(rows[:, :-1], (2, 1))
        pairs[len(rows) :, self._claim.feature] = rows[:, -1]
        return pairs

    def decide(self) -> None:
        """What is too hard as a whole is asked again for each sign of the other features."""
        waiting = [self]
        while waiting:
            question = waiting.pop()
            try:
                question._decide_whole()
            except GaveUp:
                if question._unsigned is None:
                    raise
                self._clock.left()
                positive = Cut(question._unsigned, 0.0, negated=True)
                for sign in (opposite(positive), positive):
                    when = combine("and", [sign, *filter(None, [question._when])])
                    waiting.append(MonotonicQuestion(self._model, when, self._claim, self._clock))

    def _decide_whole(self) -> None:
        model, hunt = self._model, self._hunt
        for tree in self._doubled.trees:
            hunt.add(tree, self._copied_tree(tree))
        if len(model.trees) == 1:
            return self._decide_for_one_tree()
        directions = self._directions()
        signs = np.array([math.nan if each is None else each for each in directions])
        # Floats that are added in one order keep their order if every term does.
        suspects = [
            ((changes != 0) & ~(np.sign(changes) * signs[scores] >= 0)).any(axis=1)
            for _, changes, scores in hunt.partitions
        ]
        if not any(each.any() for each in suspects):
            return None
        hunt.try_region(hunt.greedy(-np.nan_to_num(signs)))
        pairs = zip(hunt.partitions, suspects, strict=True)
        cells = [partition.cells[n] for partition, mask in pairs for n in np.flatnonzero(mask)]
        for cell in cells[:_CELLS_TO_TRY]:
            hunt.try_region(cell.region)
        return hunt.solve(Rounding([model, model]), self._failing_cases(directions), suspects)

    def bounds(self) -> tuple[float, float] | None:
        model, hunt = self._model, self._hunt
        if len(hunt.partitions) < len(model.trees):
            return None
        low, high = (each / model.divisors for each in hunt.reach([0.0] * model.n_scores))
        fall, rise = (hunt.ceilings.get((sign,), math.inf) for sign in (-1.0, 1.0))
        return float(max(low.min(), -fall)), float(min(high.max(), rise))

    def _decide_for_one_tree(self) -> None:
        model, (cells, _, scores) = self._model, self._hunt.partitions[0]
        raw = np.tile(model.base, (2, len(cells), 1))
        for number, cell in enumerate(cells):
            raw[:, number, scores] += cell.before, cell.after
        own = output_of(model, self._claim.outcome)
        before, after = (self._sign * evaluate.outputs(model, each)[:, own] for each in raw)
        self._hunt.exhaust(cells[n] for n in np.flatnonzero(after < before))

    def breaks(self, rows: Floats) -> Bools:
        model, pairs = self._model, self.rows_of(rows)
        before, after = np.split(self._sign * outcomes(model, pairs)[:, self._claim.outcome], 2)
        broken = (rows[:, self._claim.feature] < rows[:, -1]) & (after < before)
        if self._when is not None:
            is_asked = evaluate.holds(model, self._when, evaluate.as_compared(model, pairs))
            broken &= is_asked.reshape(2, -1).all(axis=0)
        return np.asarray(broken)

    def _directions(self) -> list[Direction]:
        """By raw score: the way in which it can move without harm to the claim."""
        model, output = self._model, self._model.output
        own, scores = output_of(model, self._claim.outcome), range(model.n_scores)
        if not isinstance(output, Formula) and output.name == "softmax":
            return [self._sign if score == own else -self._sign for score in scores]
        formula = output if isinstance(output, Formula) else output.as_formula(model.n_scores)
        ranges = [between(-2 * reach, 2 * reach) for reach in score_reach(model)]
        found = []
        for moving in scores:
            known = [Trend(ranges[score], self._sign * (score == moving)) for score in scores]
            for _, expression in formula.steps:
                known.append(trend_of(expression, known))
            found.append(trend_of(formula.values[own], known).direction)
        return found

    def _failing_cases(self, directions: list[Direction]) -> Cases:
        model, count = self._model, self._model.n_scores
        own = output_of(model, self._claim.outcome)
        if not isinstance(model.output, Formula) and model.output.name == "softmax":
            gaps = (unit(count, rival) - unit(count, own) for rival in range(count) if rival != own)
            return [[Half(self._sign * gap, 0.0, is_strict=True)] for gap in gaps]
        value = linear_outputs(model)[0][own]
        if value is not None and np.count_nonzero(value.weights) > 1:
            return [[Half(-self._sign * value.weights, -4 * value.error)]]
        return [
            [Half(unit(count, score, sign), 0.0, is_strict=True)]
            for score, direction in enumerate(directions)
            for sign in (1, -1)
            if direction in (None, -sign)
        ]

    def _trends(self, wider: Model, box: Box) -> list[Trend]:
        """By column: its range in the box, and whether it rises or falls with the feature."""
        known: list[Trend] = []
        for column in range(len(wider.columns)):
            span = box.get(column)
            above, upto, _ = span if isinstance(span, Span) else Span()
            low = -math.inf if above is None else next_above(above, wider.precision)
            direction: Direction = int(column == self._claim.feature)
            if column >= len(wider.features) and column in self._copy_of:
                value = wider.lets[column - len(wider.features)].value
                direction = None if isinstance(value, Table) else trend_of(value, known).direction
            known.append(Trend(between(low, upto, True), direction))
        return known

    def _copied_test(self, test: Test) -> Test:
        return replace(test, feature=self._copy_of.get(test.feature, test.feature))

    def _copied(self, condition: Condition) -> Condition:
        return fold(condition, self._copied_test, combine)

    def _copied_tree(self, tree: Tree) -> Tree:
        nodes = enumerate(tree.is_leaf)
        conditions = [None if is_leaf else self._copied(tree.condition(n)) for n, is_leaf in nodes]
        return Tree.from_preorder(conditions, tree.leaves, tree.first_score)

    def _copied_let(self, let: Let, name: str) -> Let:
        if isinstance(table := let.value, Table):
            keys = tuple(k if isinstance(k, int) else self._copied_test(k) for k in table.keys)
            return Let(name, replace(table, keys=keys))
        copies = {Read(column): Read(copy) for column, copy in self._copy_of.items()}
        return Let(name, tuple(copies.get(s, s) if isinstance(s, Read) else s for s in table))


def _unsigned_feature(model: Model, trends: list[Trend], moving: int) -> int | None:
    """Another number, whose sign may be what leaves it open whether a let rises or falls."""
    behind = inputs_behind(model)
    unknown = (column for column in model.used_columns if trends[column].direction is None)
    for feature in (feature for column in unknown for feature in behind[column]):
        low, high, _ = trends[feature].interval
        if feature != moving and model.features[feature].categories is None and low < 0 < high:
            return feature
    return None


def _fresh_name(taken: set[str]) -> str:
    name = f"copy {len(taken)}"
    while name in taken:
        name += "'"
    taken.add(name)
    return name
