"""A graph as a stream of bits, in which each field is as narrow as the model allows.

    split   1, feature, operand, inverted; then the `if` part, and then the `else` part
    leaf    0, value, and for a long leaf its own fields
    jump    0, the first value that no leaf has, the position of an equal subtree

An `if` part that is a plain leaf has a known length. Any other is preceded by a 1 and its length.
A missing value always takes the `else` part, so `inverted` is all that a split needs to send it
either way.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.c99.bits import Field, Widths, best_widths, to_bytes, width_of
from treegen.exporters.c99.graph import Graph, Questions, Split
from treegen.exporters.c99.records import LeafCodes, Record, arrange

_TWO_WIDTHS_CODE_BITS = 32 * 8  # about what it costs to tell short lengths from long ones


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


def pack(graph: Graph, questions: Questions, codes: LeafCodes) -> Stream:
    records, roots = arrange(graph, questions, codes)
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
            (node.feature, questions.feature_bits),
            (questions.operand_numbers[node.operand], questions.operand_bits),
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
