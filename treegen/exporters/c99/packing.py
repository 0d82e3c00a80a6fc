"""A graph as a stream of bits, in which each field is as narrow as the model allows.

    split   1, feature, operand, inverted; then the `if` part, and then the `else` part
    leaf    0, value, and for a long leaf its own fields
    jump    0, the first value that no leaf has, the position of an equal subtree

An `if` part that is a plain leaf has a known length. Any other is preceded by a 1 and its length.
A missing value always takes the `else` part, so `inverted` is all that a split needs to send it
either way.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.exporters.c99.graph import Graph, Split, Tests

_JUMP_CODE_BITS = 24 * 8  # about what following jumps costs; a model that saves less has none
_MEAN_LENGTH_BITS = 5  # a guess: the true widths depend on what is shared
_HUGE = 1 << 40


Field = tuple[int, int]  # a value, and its width in bits

_TWO_WIDTHS_CODE_BITS = 32 * 8  # about what it costs to tell short lengths from long ones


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


def arrange(graph: Graph, tests: Tests, codes: LeafCodes) -> Arrangement:
    sizes = _unshared_sizes(graph, tests, codes)
    address_bits = sum(sizes[root] for root in graph.roots).bit_length()
    jump_size = 1 + codes.n_values.bit_length() + address_bits
    shared = _in_order(graph, tests, codes, sizes, jump_size)
    saved = sum(sizes[record.node] - jump_size for record in shared.records if record.is_jump)
    # A jump takes one more value than the leaves have, which may widen them all.
    widening = codes.n_values.bit_length() - (codes.n_values - 1).bit_length()
    if saved == 0 or saved > _JUMP_CODE_BITS + widening * len(shared.records) // 2:
        return shared
    return _in_order(graph, tests, codes, sizes, _HUGE)


def _unshared_sizes(graph: Graph, tests: Tests, codes: LeafCodes) -> list[int]:
    """About how many bits each node would take if it were written out in full."""
    sizes: list[int] = []
    for node in graph.nodes:
        if isinstance(node, Split):
            size = tests.split_bits + _MEAN_LENGTH_BITS + sizes[node.yes] + sizes[node.no]
            sizes.append(min(size, _HUGE))  # nested `and`s and `or`s can double it at each step
        else:
            sizes.append(1 + codes.n_values.bit_length() + width_of(codes.of(node)[1]))
    return sizes


def _in_order(
    graph: Graph, tests: Tests, codes: LeafCodes, sizes: Sequence[int], jump_size: int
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
                record.inverted = node.missing if tests.has_missing else is_smaller
                first, second = (node.no, node.yes) if record.inverted else (node.yes, node.no)
                part = graph.nodes[first]
                record.has_length = isinstance(part, Split) or part in codes.long_leaves
                waiting += (second, nesting, record), (first, nesting + 1, None)
            written.setdefault(number, len(records))
            records.append(record)
    return Arrangement(records, [written[root] for root in graph.roots])


class Widths(NamedTuple):
    """Of a number that is mostly small: a flag says whether it is long, and its digits follow."""

    short: int
    long: int


def best_widths(values: ArrayLike) -> Widths:
    needed = np.frexp(np.asarray(values, np.float64))[1]
    long = int(needed.max(initial=0))
    short = min(range(long + 1), key=lambda short: np.where(needed > short, long, short).sum())
    return Widths(short, long)


def flagged(value: int, widths: Widths) -> tuple[Field, Field]:
    is_long = value.bit_length() > widths.short
    return (is_long, 1), (value, widths.long if is_long else widths.short)


def width_of(fields: Iterable[Field]) -> int:
    return sum(width for _, width in fields)


def to_bytes(fields: Iterable[Field]) -> bytes:
    content = bytearray()
    pending = n_pending = 0
    for value, width in fields:
        pending |= value << n_pending
        n_pending += width
        while n_pending >= 8:
            content.append(pending & 0xFF)
            pending, n_pending = pending >> 8, n_pending - 8
    return bytes(content) + (bytes([pending]) if n_pending else b"")


class Stream(NamedTuple):
    graph: Graph
    records: list[Record]
    positions: list[int]  # of each record, and of the end
    roots: list[int]  # positions
    content: bytes
    value_bits: int
    length_widths: Widths  # a length has no flag if these are equal
    address_bits: int
    jump_value: int | None
    has_long_leaves: bool

    @property
    def has_splits(self) -> bool:
        return any(isinstance(self.graph.nodes[record.node], Split) for record in self.records)


class _Placement(NamedTuple):
    positions: NDArray[np.int64]
    length_widths: Widths
    is_long: NDArray[np.bool_]  # by record
    address_bits: int


def pack(graph: Graph, tests: Tests, codes: LeafCodes) -> Stream:
    records, roots = arrange(graph, tests, codes)
    has_jumps = any(record.is_jump for record in records)
    value_bits = (codes.n_values + has_jumps - 1).bit_length()

    def head_of(record: Record) -> list[Field]:
        """All of a record but its length or address."""
        node = graph.nodes[record.node]
        if record.is_jump:
            return [(0, 1), (codes.n_values, value_bits)]
        if not isinstance(node, Split):
            value, rest = codes.of(node)
            return [(0, 1), (value, value_bits), *rest]
        return [
            (1, 1),
            (node.feature, tests.feature_bits),
            (tests.operand_numbers[node.operand], tests.operand_bits),
            (record.inverted, 1),
            *[(1, 1)] * record.has_length,
        ]

    heads = list(map(head_of, records))
    placed = _best_placement(records, np.array(list(map(width_of, heads))))
    positions, (short, long) = placed.positions.tolist(), placed.length_widths
    fields = []
    for number, (record, is_long) in enumerate(zip(records, placed.is_long.tolist(), strict=True)):
        fields += heads[number]
        if record.is_jump:
            fields.append((positions[record.target], placed.address_bits))
        elif record.has_length:
            length = positions[record.target] - positions[number + 1]
            fields += *[(is_long, 1)] * (short < long), (length, long if is_long else short)
    return Stream(
        graph,
        records,
        positions,
        [positions[root] for root in roots],
        to_bytes(fields),
        value_bits,
        placed.length_widths,
        placed.address_bits,
        jump_value=codes.n_values if has_jumps else None,
        has_long_leaves=bool(codes.long_leaves),
    )


def _best_placement(records: Sequence[Record], head_bits: NDArray[np.int64]) -> _Placement:
    has_length = np.array([record.has_length for record in records])
    is_jump = np.array([record.is_jump for record in records])
    targets = np.array([record.target for record in records])

    def lengths_of(positions: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.where(has_length, positions[targets] - positions[1:], 0)

    def place(short: int | None) -> _Placement:
        """Wider fields move the records apart, which may call for wider fields: repeat."""
        positions = np.r_[0, np.cumsum(head_bits)]
        while True:
            lengths = lengths_of(positions)
            long = int(lengths.max()).bit_length()
            widths = Widths(long if short is None else min(short, long), long)
            is_long = lengths >> widths.short > 0
            length_bits = np.where(is_long, long, widths.short) + (widths.short < long)
            address_bits = int(positions[targets][is_jump].max(initial=0)).bit_length()
            sizes = head_bits + has_length * length_bits + is_jump * address_bits
            if np.array_equal(sizes, np.diff(positions)):
                return _Placement(positions, widths, is_long, address_bits)
            positions = np.r_[0, np.cumsum(sizes)]

    one_width = place(None)
    two_widths = place(best_widths(lengths_of(one_width.positions)[has_length]).short)
    saved = one_width.positions[-1] - two_widths.positions[-1]
    return two_widths if saved > _TWO_WIDTHS_CODE_BITS else one_width
