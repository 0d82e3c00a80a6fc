"""Choosing among the features' best splits."""

import math

from treegen.ir.floats import Bools, Ints
from treegen.learn.kernels.records import Candidates, Nodes, Rules
from treegen.runtime.jit import inlined, kernel

_AVERAGE_SLACK = 1e-3  # J48's


@kernel
def choose(found: Candidates, nodes: Nodes, rules: Rules, in_average: Bools, chosen: Ints) -> None:
    """Each node's feature, or -1 for a leaf. C4.5 passes over gains below the average."""
    for node in range(len(chosen)):
        slack = nodes.slack[node]
        least_gain = -math.inf
        if rules.fractional:
            least_gain = _average_gain(found, node, in_average) - _AVERAGE_SLACK
        best, winner = 0.0 if rules.needs_gain else -math.inf, -1
        for feature in range(len(found.gain)):
            merit = found.gain[feature, node]
            if merit == -math.inf or merit < least_gain:
                continue
            if rules.by_ratio:
                info = found.split_info[feature, node]
                merit = merit / info if info > slack else 0.0
            if merit > best + slack:
                best, winner = merit, feature
        gain = (max(best, 0.0) + slack) * nodes.unit[node] * nodes.unit[node]
        chosen[node] = winner if gain >= rules.min_gain else -1


@inlined
def _average_gain(found: Candidates, node: int, in_average: Bools) -> float:
    total, count = 0.0, 0
    for feature in range(len(found.gain)):
        if in_average[feature] and found.gain[feature, node] > -math.inf:
            total += found.gain[feature, node]
            count += 1
    return total / count if count else math.inf
