"""Handing the cases and the entries of split nodes to their children."""

import math

from treegen.ir.floats import Ints
from treegen.learn.kernels.records import (
    CASE_MASK,
    EVERY_BRANCH,
    Cases,
    Children,
    Longs,
    Nodes,
    Summary,
    span_of,
)
from treegen.runtime.jit import inlined, kernel


@kernel
def count_cases(cases: Cases, nodes: Nodes, branch: Ints, children: Children) -> None:
    """Fill in all of `children` but `is_open`; `new_case` counts from each child's first."""
    counts = children.first_case[1:]
    for node in range(len(nodes.weight)):
        first, stop = children.first[node], children.first[node + 1]
        if first == stop:
            continue
        known_weight = 0.0
        for case in _cases_of(nodes, node):
            if branch[case] == EVERY_BRANCH:
                children.new_case[case] = children.n_shared[node]
                children.n_shared[node] += 1
            else:
                child = first + branch[case]
                children.new_case[case] = counts[child]
                counts[child] += 1
                children.share[child] += cases.weight[case]
                known_weight += cases.weight[case]
        for child in range(first, stop):
            children.share[child] /= known_weight
            counts[child] += children.first_case[child] + children.n_shared[node]


@kernel
def move_cases(cases: Cases, nodes: Nodes, branch: Ints, children: Children, moved: Cases) -> None:
    for node in range(len(nodes.weight)):
        first, stop = children.first[node], children.first[node + 1]
        if first == stop:
            continue
        for case in _cases_of(nodes, node):
            if branch[case] == EVERY_BRANCH:
                for child in range(first, stop):
                    new = _shared_case(children, node, child, case)
                    moved.row[new], moved.answer[new] = cases.row[case], cases.answer[case]
                    moved.weight[new] = cases.weight[case] * children.share[child]
            else:
                new = children.new_case[case] + children.first_case[first + branch[case]]
                children.new_case[case] = new
                moved.row[new], moved.answer[new] = cases.row[case], cases.answer[case]
                moved.weight[new] = cases.weight[case]


@kernel
def summarise(cases: Cases, first_case: Longs, has_classes: bool, summary: Summary) -> None:
    """Fill in the summary, and the cases' residuals."""
    for node in range(len(summary.weight)):
        span = slice(first_case[node], first_case[node + 1])
        answers, weights, residuals = cases.answer[span], cases.weight[span], cases.residual[span]
        total, plain_sum, least, most = 0.0, 0.0, answers[0], answers[0]
        for index in range(len(answers)):
            answer = answers[index]
            total, plain_sum = total + weights[index], plain_sum + weights[index] * answer
            least, most = answer if answer < least else least, answer if answer > most else most
            if has_classes:
                summary.sums[node, int(answer)] += weights[index]
        # Measured from the middle of their range, large answers that are close stay apart.
        middle = least / 2 + most / 2
        unit = 1.0 if has_classes or least == most else max(most - middle, middle - least)
        offset = squares = 0.0
        for index in range(len(answers)):
            residuals[index] = (answers[index] - middle) / unit
            offset += weights[index] * residuals[index]
        offset /= total
        for index in range(len(answers)):
            deviation = residuals[index] - offset
            residuals[index] = weights[index] * deviation
            squares += residuals[index] * deviation
        summary.weight[node], summary.unit[node] = total, unit
        summary.variance[node], summary.is_pure[node] = squares / total, least == most
        if not has_classes:
            mean = plain_sum / total if math.isfinite(plain_sum) else middle + offset * unit
            summary.sums[node, 0] = min(max(mean, least), most)


@kernel
def move_entries(
    block: Longs,
    nodes: Nodes,
    branch: Ints,
    children: Children,
    child_start: Longs,
    cursor: Longs,
    moved: Longs,
) -> None:
    """A closed child's entries all land on one spare place, so that no loop has to ask."""
    for column in range(len(block)):
        out = moved[column]
        for node in range(len(nodes.weight)):
            first, stop = children.first[node], children.first[node + 1]
            entries = block[column][span_of(nodes, node)]
            if stop - first == 2 and not children.n_shared[node]:
                _move_in_two(entries, children, first, child_start, out)
            elif stop > first:
                for child in range(first, stop):
                    cursor[child] = child_start[child]
                _move_in_many(entries, branch, children, node, cursor, out)


@inlined
def _move_in_two(entries: Longs, children: Children, first: int, start: Longs, out: Longs) -> None:
    left, right = start[first], start[first + 1]
    left_step, right_step = int(children.is_open[first]), int(children.is_open[first + 1])
    if not left_step | right_step:
        return
    boundary = children.first_case[first + 1]
    for index in range(len(entries)):
        new = children.new_case[entries[index] & CASE_MASK]
        # All ones for the left child. A branch here would be mispredicted half of the time.
        is_left = (new - boundary) >> 63
        out[(left & is_left | right & ~is_left) & CASE_MASK] = entries[index] & ~CASE_MASK | new
        left += left_step & is_left
        right += right_step & ~is_left


@inlined
def _move_in_many(
    entries: Longs, branch: Ints, children: Children, node: int, cursor: Longs, out: Longs
) -> None:
    first = children.first[node]
    for index in range(len(entries)):
        case, key = entries[index] & CASE_MASK, entries[index] & ~CASE_MASK
        if branch[case] == EVERY_BRANCH:
            for child in range(first, children.first[node + 1]):
                out[cursor[child]] = key | _shared_case(children, node, child, case)
                cursor[child] += children.is_open[child]
        else:
            child = first + branch[case]
            out[cursor[child]] = key | children.new_case[case]
            cursor[child] += children.is_open[child]


@inlined
def _cases_of(nodes: Nodes, node: int) -> range:
    first = nodes.first_case[node]
    return range(first, first + nodes.start[node + 1] - nodes.start[node])


@inlined
def _shared_case(children: Children, node: int, child: int, case: int) -> int:
    new: int = children.first_case[child + 1] - children.n_shared[node] + children.new_case[case]
    return new
