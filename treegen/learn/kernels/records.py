"""What the kernels read and write.

A *case* is a row at a node, with the weight that it has there. A node's cases have consecutive
numbers, so that what a search reads of them stays in the processor's cache.

An *entry* is `key << 32 | case`. Keys order a column's values, equal values have equal keys, and a
missing value has the last key. Columns are sorted once; dividing a node keeps them sorted.

A *block* holds the entries of a few columns: [columns, entries of all open nodes].
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.ir.floats import Bools, Floats, Ints
from treegen.runtime.jit import inlined

Longs = NDArray[np.int64]

CASE_MASK = 0xFFFFFFFF
MISSING_KEY = 0x7FFFFFFF
EVERY_BRANCH = -1  # where C4.5 sends a case whose value is missing
NO_BRANCH = -1
J48_TOLERANCE = 1e-6


class Rules(NamedTuple):
    impurity: int  # one of the constants in `criteria`
    by_ratio: bool  # features compete by gain ratio
    fractional: bool  # C4.5: a missing value counts in no branch, then goes down all of them
    needs_gain: bool  # a split without gain is refused
    min_gain: float
    min_rows: int  # of every branch
    min_weight: float  # of every branch; for C4.5, of two
    weighted: bool  # some case may weigh other than 1
    entropy_terms: Floats  # x log2 x for whole x


class Cases(NamedTuple):
    row: Ints
    answer: Floats  # the target's value, or the class's position
    weight: Floats
    residual: Floats  # weight x (answer - the node's mean answer), in the node's unit


class Nodes(NamedTuple):
    """The open nodes: those that may still be split."""

    start: Longs  # node i has the entries from start[i] up to start[i + 1]
    first_case: Longs
    weight: Floats
    sums: Floats  # [nodes, classes]: class weights; for a regression [nodes, 1]: the mean
    unit: Floats  # of the residuals, so that their squares neither overflow nor vanish
    slack: Floats  # gains that differ by no more than this tie, and the first wins


class Summary(NamedTuple):
    """Of new nodes, open or not. The first three are as in `Nodes`."""

    weight: Floats
    sums: Floats
    unit: Floats
    variance: Floats  # of the answers, in that unit
    is_pure: Bools


class Candidates(NamedTuple):
    """Each feature's best split of each node: [features, nodes]."""

    gain: Floats  # -inf where there is none
    split_info: Floats  # only under `Rules.by_ratio`
    cut: Ints  # how many known values lie below it; negated if the missing ones join them
    side: Bools  # [features, entries]: from a node's start, whether each value is in the second set


class Routes(NamedTuple):
    """Where the chosen splits send the cases."""

    row: Ints  # by case, as in `Cases`
    branch: Ints  # by case
    category: Ints  # by case: for one case of each category that a split names, else -1
    feature: Ints  # by node; LEAF for a node that stays one
    n_branches: Ints  # by node
    missing_branch: Ints  # by node; NO_BRANCH unless the split learnt one
    low_case: Ints  # by node: the cases on either side of a cut
    high_case: Ints
    fractional: bool  # as in `Rules`


class Children(NamedTuple):
    """The nodes that the chosen splits make. A parent's are consecutive."""

    first: Longs  # by parent, with one more at the end
    first_case: Longs  # with one more at the end
    n_shared: Longs  # by parent: the cases that go down every branch, which come last in each
    share: Floats  # of the parent's known weight
    new_case: Ints  # by parent's case: its number in the child, or its place among the shared
    is_open: Bools


@inlined
def span_of(nodes: Nodes, node: int) -> slice:
    """Where the node's entries lie in each column of a block."""
    return slice(nodes.start[node], nodes.start[node + 1])


@inlined
def count_known(entries: Longs) -> int:
    count = len(entries)
    while count > 0 and entries[count - 1] >> 32 == MISSING_KEY:
        count -= 1
    return count


@inlined
def ends_a_run(entries: Longs, index: int) -> bool:
    """Whether this is the last entry with its value."""
    ends: bool = index + 1 == len(entries) or entries[index] >> 32 != entries[index + 1] >> 32
    return ends
