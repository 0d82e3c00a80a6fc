"""A set or a compound condition as a list of threshold tests that jump forward."""

from itertools import accumulate
from typing import NamedTuple

from treegen.exporters.onnx.inputs import FIRST_CODE
from treegen.ir import Condition, Cut, Member, Model
from treegen.lower.jumps import FAILS, HOLDS, jumps_of


class Jump(NamedTuple):
    """Each exit is HOLDS, FAILS or how many tests further to go on."""

    column: int
    threshold: float
    missing_left: bool
    left: int  # where `column <= threshold`
    right: int


def short_circuit(model: Model, condition: Condition) -> list[Jump]:
    """The condition's jumps, with each set as several. All but the last lead on to the next."""
    jumps = jumps_of(condition)
    tests = (jump.test for jump in jumps)
    parts = [[_of_cut(test)] if isinstance(test, Cut) else _scan(model, test) for test in tests]
    starts = list(accumulate(map(len, parts), initial=0))
    found: list[Jump] = []
    for number, (jump, part) in enumerate(zip(jumps, parts, strict=True)):
        for each in part:
            exits = {
                answer: way if way < 0 else starts[number + way] - len(found)
                for answer, way in ((HOLDS, jump.on_true), (FAILS, jump.on_false))
            }
            left, right = (exits.get(way, way) for way in (each.left, each.right))
            found.append(each._replace(left=left, right=right))
    return found


def bisection(model: Model, test: Member) -> list[Jump]:
    """A binary search among the set's runs. No two tests jump to the same one."""
    thresholds, exits = _runs(model, test)
    on_missing = HOLDS if test.missing else FAILS
    missing_run = exits.index(on_missing)
    jumps, waiting = [], [(0, len(thresholds))]
    while waiting:
        low, high = waiting.pop()
        middle = (low + high) // 2
        left = 1 if middle > low else exits[middle]
        right = 1 + middle - low if middle + 1 < high else exits[middle + 1]
        jumps.append(Jump(test.feature, thresholds[middle], missing_run <= middle, left, right))
        waiting += [(a, b) for a, b in ((middle + 1, high), (low, middle)) if a < b]
    return jumps


def _of_cut(cut: Cut) -> Jump:
    left, right = (FAILS, HOLDS) if cut.negated else (HOLDS, FAILS)
    return Jump(cut.feature, cut.threshold, cut.missing != cut.negated, left, right)


def _scan(model: Model, test: Member) -> list[Jump]:
    thresholds, exits = _runs(model, test)
    on_missing = HOLDS if test.missing else FAILS
    onward = [1] * (len(thresholds) - 1) + exits[-1:]
    return [
        Jump(test.feature, threshold, left == on_missing, left, right)
        for threshold, left, right in zip(thresholds, exits[:-1], onward, strict=True)
    ]


def _runs(model: Model, test: Member) -> tuple[list[float], list[int]]:
    """The thresholds that part the codes into runs with one answer, and each run's exit."""
    inside, outside = (FAILS, HOLDS) if test.negated else (HOLDS, FAILS)
    if not test.members:
        return [-1.0], [inside, outside]  # no code is in the first run, but NaN may be sent there
    edges = set(test.members) ^ {member + 1 for member in test.members}
    edges.discard(len(model.columns[test.feature].codes))  # no code lies beyond
    thresholds = [edge + FIRST_CODE - 0.5 for edge in sorted(edges)]
    return thresholds, [inside if run % 2 else outside for run in range(len(edges) + 1)]
