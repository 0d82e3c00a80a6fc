"""Splitting a category into one branch for each value, as ID3 and C4.5 do."""

import math

from treegen.ir.floats import Floats, Ints
from treegen.learn.kernels.criteria import entropy_term, purity_of, slot_and_amount
from treegen.learn.kernels.records import (
    CASE_MASK,
    EVERY_BRANCH,
    J48_TOLERANCE,
    MISSING_KEY,
    Candidates,
    Cases,
    Longs,
    Nodes,
    Routes,
    Rules,
    count_known,
    ends_a_run,
    span_of,
)
from treegen.runtime.jit import kernel


def scratch_shape(n_slots: int, n_categories: int) -> tuple[int, int]:
    return 2, n_slots


@kernel
def search(
    block: Longs,
    features: Ints,
    cases: Cases,
    nodes: Nodes,
    rules: Rules,
    found: Candidates,
    tally: Floats,
) -> None:
    """Without fractional cases, the missing values make a branch of their own."""
    branch_sums, all_sums = tally[0], tally[1]
    for column in range(len(block)):
        feature = features[column]
        for node in range(len(nodes.weight)):
            entries = block[column][span_of(nodes, node)]
            if rules.fractional:
                entries = entries[: count_known(entries)]
            found.gain[feature, node] = -math.inf
            if len(entries) == 0 or entries[0] >> 32 == entries[-1] >> 32:
                continue
            for slot in range(len(all_sums)):
                branch_sums[slot] = all_sums[slot] = 0.0
            gain = weight = all_weight = weight_terms = 0.0
            n_heavy = n_small = branch_start = 0
            for index in range(len(entries)):
                case = entries[index] & CASE_MASK
                slot, amount = slot_and_amount(cases, case, rules)
                branch_sums[slot] += amount
                weight += cases.weight[case]
                if ends_a_run(entries, index):
                    gain += purity_of(branch_sums, weight, rules)
                    weight_terms += entropy_term(weight, rules)
                    n_heavy += weight >= rules.min_weight - J48_TOLERANCE
                    n_small += (
                        weight < rules.min_weight or index + 1 - branch_start < rules.min_rows
                    )
                    for slot in range(len(all_sums)):
                        all_sums[slot] += branch_sums[slot]
                        branch_sums[slot] = 0.0
                    all_weight, weight, branch_start = all_weight + weight, 0.0, index + 1
            if n_heavy >= 2 if rules.fractional else n_small == 0:
                total = nodes.weight[node]
                gain -= purity_of(all_sums, all_weight, rules)
                found.gain[feature, node] = gain / total
                if rules.by_ratio:
                    weight_terms += entropy_term(total - all_weight, rules)
                    info = (entropy_term(total, rules) - weight_terms) / total
                    found.split_info[feature, node] = info


@kernel
def route(
    block: Longs, columns: Ints, chosen: Longs, found: Candidates, nodes: Nodes, routes: Routes
) -> None:
    for node in chosen:
        entries = block[columns[node]][span_of(nodes, node)]
        branch = 0
        for index in range(len(entries)):
            case, key = entries[index] & CASE_MASK, entries[index] >> 32
            if key == MISSING_KEY and routes.fractional:
                routes.branch[case] = EVERY_BRANCH
                continue
            routes.branch[case] = branch
            if ends_a_run(entries, index):
                if key == MISSING_KEY:
                    routes.missing_branch[node] = branch
                else:
                    routes.category[case] = key
                branch += 1
        routes.n_branches[node] = branch
