"""The hunt for a counterexample, which every kind of claim shares.

Each tree, or pair of trees, cuts the inputs into cells. Our own search tries the likeliest cells.
The solver then looks for one cell of each tree such that their scores may break the claim. What it
proposes is replayed, and if the claim holds there after all, that proposal is ruled out.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from treegen.ir import Condition, Leaves, Model, Table, Test, Tree, evaluate
from treegen.ir.conditions import opposite
from treegen.ir.floats import Bools, Floats
from treegen.ir.lets import sources_of
from treegen.proofs.scores import Half, Rounding
from treegen.search.arithmetic import Undecided
from treegen.search.boxes import Box, condition_of, is_reversed, narrowed_box
from treegen.search.describing import example_row
from treegen.search.lets import LetSolver
from treegen.search.overlay import Pairing
from treegen.search.regions import EVERYWHERE, Region, Search

if TYPE_CHECKING:
    from treegen.proofs.solver import Encoding

_TESTS_A_SECOND = 1_000_000
_MAX_PROPOSALS = 2_000
_TOO_HARD = "a condition or a let asks what could be neither found nor ruled out"
_TOO_CLOSE = "too many inputs come close to breaking it for each to be ruled out"
_NO_SOLVER = "an ensemble needs a solver for this: pip install ortools"


class Refuted(Exception):
    def __init__(self, row: Floats) -> None:
        self.row = row


class GaveUp(Exception):
    """Its text is the reason."""


class Clock:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        """The seconds, if there are any."""
        if (left := self._end - time.monotonic()) <= 0:
            raise self.stopped()
        return left

    def stopped(self) -> GaveUp:
        return GaveUp(f"the limit of {self.seconds:g} s was reached, which --seconds raises")


class Turn(NamedTuple):
    """The last step of a path."""

    earlier: "Turn | None"
    condition: Condition
    answer: bool


class Cell(NamedTuple):
    """Inputs that get one leaf of each of two trees. Where the trees are alike, both say zero."""

    last_turn: Turn | None
    region: Region
    before: Floats
    after: Floats

    @property
    def path(self) -> list[tuple[Condition, bool]]:
        turns, turn = [], self.last_turn
        while turn is not None:
            turns.append((turn.condition, turn.answer))
            turn = turn.earlier
        return turns[::-1]


class Partition(NamedTuple):
    """Every input that matters is in exactly one of the cells."""

    cells: list[Cell]
    changes: Floats  # [cells, the tree's scores]: after less before
    scores: slice


class Hunt:
    """`breaks` replays rows. Besides `when`, a counterexample passes `last_tests`, which are too
    slow to ask at each node, and has no first column of an `ordered` pair above the second.
    """

    def __init__(
        self,
        model: Model,
        when: Condition | None,
        breaks: Callable[[Floats], Bools],
        clock: Clock,
        ordered: Sequence[tuple[int, int]] = (),
        last_tests: Sequence[Test] = (),
    ) -> None:
        self._model, self._when, self._breaks, self._clock = model, when, breaks, clock
        self._ordered, self._last_tests = ordered, last_tests
        budget = int(_TESTS_A_SECOND * min(max(clock.seconds, 1), 1e9))
        self._search, self._lets = Search(model, budget, ordered), LetSolver(model, ordered)
        self._trees: list[Tree] = []
        self._doubt: str | None = None
        self.region = EVERYWHERE if when is None else self._search.restrict(EVERYWHERE, when, True)
        self.partitions: list[Partition] = []
        self.ceilings: dict[tuple[float, ...], float] = {}  # by weights: what the solver has shown

    def add(self, before: Tree | None, after: Tree | None) -> None:
        """A missing tree adds nothing to the scores."""
        given = [tree for tree in (before, after) if tree is not None]
        self._trees += given
        zeros = Leaves.of_scores(np.zeros((1, given[0].leaves.width)))
        nothing = Tree.from_preorder([None], zeros)
        cells = list(self._cells(before or nothing, after or nothing))
        changes = np.reshape([cell.after - cell.before for cell in cells], (-1, zeros.width))
        self.partitions.append(Partition(cells, changes, given[0].score_columns))

    def add_unchanged(self, trees: Iterable[Tree]) -> None:
        """They have no cells, but a replayed row speaks only for those that share its leaves."""
        self._trees += trees

    def _cells(self, before: Tree, after: Tree) -> Iterator[Cell]:
        trees, zeros = (before, after), np.zeros(before.leaves.width)
        pairing = Pairing(trees, [[row.tobytes() for row in tree.leaves.scores] for tree in trees])
        waiting: list[tuple[tuple[int, int], Turn | None, Region | None]] = [
            ((0, 0), None, self.region)
        ]
        while waiting:
            self._clock.left()
            nodes, turn, region = waiting.pop()
            if region is None or not self._may_be_ordered(region.box):
                continue
            if pairing.are_alike(nodes):
                yield Cell(turn, region, zeros, zeros)
            elif fork := pairing.fork(nodes):
                for answer, following in ((False, fork.on_false), (True, fork.on_true)):
                    part = self._search.restrict(region, fork.condition, answer)
                    waiting.append((following, Turn(turn, fork.condition, answer), part))
            else:
                old, new = pairing.leaves(nodes)
                yield Cell(turn, region, before.leaves.scores[old], after.leaves.scores[new])

    def _may_be_ordered(self, box: Box) -> bool:
        wrong = (pair for pair in self._ordered if is_reversed(box, *pair))
        return all(any(n not in box or box[n].missing for n in pair) for pair in wrong)

    def reach(self, start: Sequence[float]) -> tuple[Floats, Floats]:
        """Each tree's extremes, added in the model's order, so that no rounding can pass them."""
        low, high = np.array(start, np.float64), np.array(start, np.float64)
        for _, changes, scores in self.partitions:
            if len(changes):
                low[scores] += changes.min(axis=0)
                high[scores] += changes.max(axis=0)
        return low, high

    def exhaust(self, cells: Iterable[Cell]) -> None:
        """For cells that break the claim wherever they hold an input at all."""
        for cell in cells:
            if self.try_region(cell.region):
                self._doubt = _TOO_HARD
        self.finish()

    def try_region(self, region: Region | None) -> bool:
        """Replays one of its inputs. False if it provably has none."""
        self._clock.left()
        for test in self._last_tests:
            region = region and self._search.restrict(region, test, True)
        if region is not None and region.witness is not None:
            self._replay(region.witness)
        return region is not None

    def greedy(self, weights: Floats) -> Region | None:
        """Tree by tree, the cell that adds most to these scores and that still has inputs."""
        gains = [(each.changes @ weights[each.scores], each.cells) for each in self.partitions]
        region = self.region
        for gain, cells in sorted(gains, key=lambda each: -np.abs(each[0]).max(initial=0)):
            self._clock.left()
            parts = (self._within(region, cells[n]) for n in np.argsort(-gain, kind="stable"))
            region = next(filter(None, parts), region)
        return region

    def _within(self, region: Region | None, cell: Cell) -> Region | None:
        for condition, answer in cell.path:
            region = region and self._search.restrict(region, condition, answer)
        if region is None or region.is_undecided or not self._may_be_ordered(region.box):
            return None
        return region

    def _replay(self, witness: Box) -> Floats:
        rows = np.array([example_row(self._model, witness)])
        if self._breaks(rows)[0]:
            raise Refuted(rows[0])
        return rows

    def solve(
        self,
        rounding: Rounding,
        cases: Iterable[Sequence[Half]],
        suspects: Sequence[Bools] | None = None,
        way_out: Callable[[Floats], list[Half] | None] = lambda _: None,
    ) -> None:
        """A counterexample is in all the halves of some case, and in one of the suspect cells.

        `way_out` takes a harmless row, and may know halves of which any harmful one is in some.
        """
        for halves in cases:
            encoding = self._encoding(rounding)
            if suspects is not None:
                encoding.require_a_cell(suspects)
            for half in halves:
                encoding.require_any([half])
            aim = halves[0] if len(halves) == 1 else None
            for number in range(_MAX_PROPOSALS):
                if (box := self._propose(encoding, None if number else aim)) is None:
                    break
                if (witness := self._witness_or_ruled_out(encoding, box)) is not None:
                    rows = self._replay(witness)
                    encoding.rule_out(self._conditions_met(rows))
                    if (others := way_out(rows)) is not None:
                        encoding.require_any(others)
            else:
                self._doubt = _TOO_CLOSE
        self.finish()

    def maximise(self, rounding: Rounding, weights: Floats) -> Floats | None:
        """Sets the ceiling for these weights, and returns the best row found, if there is one."""
        encoding = self._encoding(rounding)
        box = self._propose(encoding, Half(weights, -math.inf), is_first_enough=False)
        witness = None if box is None else self._witness_or_ruled_out(encoding, box)
        return None if witness is None else np.array(example_row(self._model, witness))

    def finish(self) -> None:
        if self._doubt:
            raise GaveUp(self._doubt)

    def _encoding(self, rounding: Rounding) -> "Encoding":
        if find_spec("ortools") is None:
            raise GaveUp(_NO_SOLVER)
        from treegen.proofs.solver import Encoding

        encoding = Encoding(self._model, rounding, self._ordered)
        if self._when is not None:
            encoding.rule_out([opposite(self._when)])
        for cells, changes, scores in self.partitions:
            self._clock.left()
            encoding.add_cells([cell.path for cell in cells], changes, scores)
        return encoding

    def _propose(
        self, encoding: "Encoding", aim: Half | None, *, is_first_enough: bool = True
    ) -> Box | None:
        """With an aim, nothing may be ruled out yet but what lies outside that half."""
        weights = None if aim is None else aim.weights
        answer = encoding.solve(self._clock.left(), weights, is_first_enough=is_first_enough)
        if aim is not None:
            self.ceilings[tuple(aim.weights)] = max(answer.ceiling, aim.limit)
        if answer.box is None and not answer.is_impossible:
            raise self._clock.stopped()
        return answer.box

    def _witness_or_ruled_out(self, encoding: "Encoding", proposed: Box) -> Box | None:
        """The solver knows what a table gives, but takes other lets for inputs."""
        model = self._model
        lets = dict(enumerate(model.lets, len(model.features)))
        tables = {column for column, let in lets.items() if isinstance(let.value, Table)}
        box = {column: values for column, values in proposed.items() if column not in tables}
        try:
            if (witness := self._realised(box)) is not None:
                return witness
            for column in list(box):
                fewer = {other: values for other, values in box.items() if other != column}
                box = fewer if self._is_empty(fewer) else box
        except Undecided:
            self._doubt = _TOO_HARD
            sources = sources_of(model)
            involved = {source for column in lets.keys() - tables for source in sources[column]}
            box = {column: values for column, values in box.items() if column in involved}
        limits = (condition_of(model.columns, *each) for each in box.items())
        encoding.rule_out([limit for limit in limits if limit is not None])
        return None

    def _realised(self, box: Box) -> Box | None:
        self._clock.left()
        smaller = narrowed_box(self._model.columns, box, self._last_tests)
        return None if smaller is None else self._lets.solve(smaller)

    def _is_empty(self, box: Box) -> bool:
        try:
            return self._realised(box) is None
        except Undecided:
            return False

    def _conditions_met(self, rows: Floats) -> list[Condition]:
        """Any input that meets them all reaches the same leaves as this row."""
        compared, met = evaluate.as_compared(self._model, rows), []
        for tree in self._trees:
            node, end = 0, int(evaluate.final_nodes(self._model, tree, compared)[0])
            while node != end:
                condition, false_child = tree.condition(node), int(tree.false_child[node])
                met.append(condition if end < false_child else opposite(condition))
                node = node + 1 if end < false_child else false_child
        return met
