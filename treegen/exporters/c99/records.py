"""The order in which a graph's nodes are written, and which repeated subtrees become jumps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from treegen.exporters.c99.bits import Field, width_of
from treegen.exporters.c99.graph import Graph, Questions, Split

_JUMP_CODE_BITS = 24 * 8  # about what following jumps costs; a model that saves less has none
_MEAN_LENGTH_BITS = 5  # a guess: the true widths depend on what is shared
_HUGE = 1 << 40


class LeafCodes(NamedTuple):
    """A plain leaf is its own value. A long one has another, and fields that follow it."""

    n_values: int
    long_leaves: Mapping[int, tuple[int, Sequence[Field]]]

    def of(self, leaf: int) -> tuple[int, Sequence[Field]]:
        return self.long_leaves.get(leaf, (leaf, ()))


@dataclass(slots=True)
class Record:
    node: int
    nesting: int
    is_jump: bool = False
    inverted: bool = False  # the `if` part is for the answer "no"
    has_length: bool = False
    target: int = 0  # a record: a split's `else` part, or what a jump repeats


class Arrangement(NamedTuple):
    records: list[Record]
    roots: list[int]  # each tree's first record


def arrange(graph: Graph, questions: Questions, codes: LeafCodes) -> Arrangement:
    sizes = _unshared_sizes(graph, questions, codes)
    address_bits = sum(sizes[root] for root in graph.roots).bit_length()
    jump_size = 1 + codes.n_values.bit_length() + address_bits
    shared = _in_order(graph, questions, codes, sizes, jump_size)
    saved = sum(sizes[record.node] - jump_size for record in shared.records if record.is_jump)
    # A jump takes one more value than the leaves have, which may widen them all.
    widening = codes.n_values.bit_length() - (codes.n_values - 1).bit_length()
    if saved == 0 or saved > _JUMP_CODE_BITS + widening * len(shared.records) // 2:
        return shared
    return _in_order(graph, questions, codes, sizes, _HUGE)


def _unshared_sizes(graph: Graph, questions: Questions, codes: LeafCodes) -> list[int]:
    """About how many bits each node would take if it were written out in full."""
    sizes: list[int] = []
    for node in graph.nodes:
        if isinstance(node, Split):
            size = questions.split_bits + _MEAN_LENGTH_BITS + sizes[node.yes] + sizes[node.no]
            sizes.append(min(size, _HUGE))  # nested `and`s and `or`s can double it at each step
        else:
            sizes.append(1 + codes.n_values.bit_length() + width_of(codes.of(node)[1]))
    return sizes


def _in_order(
    graph: Graph, questions: Questions, codes: LeafCodes, sizes: Sequence[int], jump_size: int
) -> Arrangement:
    """Each split, then its `if` part, then its `else` part. A repeat above `jump_size` jumps."""
    records: list[Record] = []
    written: dict[int, int] = {}
    for root in graph.roots:
        waiting: list[tuple[int, int, Record | None]] = [] if root in written else [(root, 0, None)]
        while waiting:
            number, nesting, else_of = waiting.pop()
            if else_of:
                else_of.target = len(records)
            record, node = Record(number, nesting), graph.nodes[number]
            if number in written and sizes[number] > jump_size:
                record.is_jump, record.target = True, written[number]
            elif isinstance(node, Split):
                # A missing value must take the `else` part. Without any, the smaller part goes
                # first, which keeps the lengths short.
                is_smaller = sizes[node.no] < sizes[node.yes]
                record.inverted = node.missing if questions.has_missing else is_smaller
                first, second = (node.no, node.yes) if record.inverted else (node.yes, node.no)
                part = graph.nodes[first]
                record.has_length = isinstance(part, Split) or part in codes.long_leaves
                waiting += (second, nesting, record), (first, nesting + 1, None)
            written.setdefault(number, len(records))
            records.append(record)
    return Arrangement(records, [written[root] for root in graph.roots])
