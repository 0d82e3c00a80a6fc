"""A graph as a stream of bits, lowest bit first, in which each field is as narrow as it can be.

    split   1, feature, operand, inverted, then the `if` part and the `else` part
    leaf    0, value
    counts  0, COUNTS, the leaf's own fields
    jump    0, JUMP, the position of an equal subtree

An `if` part that is a plain leaf has a known length. Any other is preceded by a 1 and its length.
A missing value always takes the `else` part, so `inverted` is all that a split needs to send it
either way. COUNTS and JUMP are the first values that no leaf has.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.c99.graph import Graph, Operand, Split

Field = tuple[int, int]  # a value and its width in bits

# Following jumps takes about this much code, so a model that would save less has none.
_JUMP_CODE_BITS = 24 * 8
_LENGTH_GUESS = 10  # bits; the true width is known only once the subtrees to share are chosen


class Questions(NamedTuple):
    """What all the streams of a header ask. Operands number the thresholds, then the sets."""

    thresholds: list[float]
    sets: list[tuple[float, ...]]
    operand_numbers: dict[Operand, int]
    feature_bits: int
    operand_bits: int
    has_missing: bool

    @property
    def split_bits(self) -> int:
        return 1 + self.feature_bits + self.operand_bits + 1


def collect_questions(graphs: Sequence[Graph], *, has_missing: bool) -> Questions:
    splits = [node for graph in graphs for node in graph.nodes if isinstance(node, Split)]
    operands = {split.operand for split in splits}
    thresholds = sorted(each for each in operands if isinstance(each, float))
    sets = sorted(each for each in operands if isinstance(each, tuple))
    ordered: list[Operand] = [*thresholds, *sets]
    return Questions(
        thresholds,
        sets,
        {operand: number for number, operand in enumerate(ordered)},
        feature_bits=max((split.feature for split in splits), default=0).bit_length(),
        operand_bits=max(len(ordered) - 1, 0).bit_length(),
        has_missing=has_missing,
    )


@dataclass(slots=True)
class Record:
    kind: Literal["split", "leaf", "counts", "jump"]
    node: int
    nesting: int
    inverted: bool = False
    has_length: bool = False
    target: int = 0  # a record: a split's `else` part, or what a jump repeats


class Stream(NamedTuple):
    graph: Graph
    records: list[Record]
    positions: list[int]  # of each record, and of the end
    roots: list[int]  # positions
    content: bytes
    value_bits: int
    length_bits: int
    address_bits: int
    counts_value: int | None
    jump_value: int | None

    @property
    def has_splits(self) -> bool:
        return any(record.kind == "split" for record in self.records)


def pack(
    graph: Graph, questions: Questions, n_plain: int, counts: Mapping[int, Sequence[Field]]
) -> Stream:
    """Leaves below `n_plain` are written as their value, and the others as their `counts`."""
    first_free = n_plain + bool(counts)
    sizes = _unshared_sizes(graph, questions, first_free.bit_length(), counts)
    records, roots = _arrange(graph, questions, counts, sizes, _jump_size(graph, sizes, first_free))
    jumps = [record for record in records if record.kind == "jump"]
    saved = sum(sizes[jump.node] for jump in jumps) - len(jumps) * _jump_size(
        graph, sizes, first_free
    )
    value_bits = max(first_free - 1, 0).bit_length()
    if jumps and saved <= _JUMP_CODE_BITS + len(records) // 2 * (
        first_free.bit_length() - value_bits
    ):
        records, roots = _arrange(graph, questions, counts, sizes, max(sizes))
        jumps = []
    if jumps:
        value_bits = first_free.bit_length()

    positions, length_bits, address_bits = _place(graph, questions, counts, records, value_bits)
    fields: list[Field] = []
    for number, record in enumerate(records):
        node = graph.nodes[record.node]
        if record.kind == "jump":
            fields += (0, 1), (first_free, value_bits), (positions[record.target], address_bits)
        elif isinstance(node, Split):
            fields += (1, 1), (node.feature, questions.feature_bits)
            fields.append((questions.operand_numbers[node.operand], questions.operand_bits))
            fields.append((record.inverted, 1))
            if record.has_length:
                fields += (1, 1), (positions[record.target] - positions[number + 1], length_bits)
        else:
            fields += (0, 1), (min(node, n_plain), value_bits), *counts.get(node, ())
    return Stream(
        graph,
        records,
        positions,
        [positions[root] for root in roots],
        to_bytes(fields),
        value_bits,
        length_bits,
        address_bits,
        counts_value=n_plain if counts else None,
        jump_value=first_free if jumps else None,
    )


def to_bytes(fields: Sequence[Field]) -> bytes:
    content = bytearray()
    pending = n_pending = 0
    for value, width in fields:
        pending |= value << n_pending
        n_pending += width
        while n_pending >= 8:
            content.append(pending & 0xFF)
            pending, n_pending = pending >> 8, n_pending - 8
    return bytes(content) + (bytes([pending]) if n_pending else b"")


def _width(fields: Sequence[Field]) -> int:
    return sum(width for _, width in fields)


def _unshared_sizes(
    graph: Graph, questions: Questions, value_bits: int, counts: Mapping[int, Sequence[Field]]
) -> list[int]:
    """About how many bits each node would take if it were written out in full."""
    sizes: list[int] = []
    for node in graph.nodes:
        if isinstance(node, Split):
            size = questions.split_bits + _LENGTH_GUESS // 2 + sizes[node.yes] + sizes[node.no]
            sizes.append(min(size, 1 << 40))  # a chain of `and`s and `or`s doubles at each step
        else:
            sizes.append(1 + value_bits + _width(counts.get(node, ())))
    return sizes


def _jump_size(graph: Graph, sizes: Sequence[int], jump_value: int) -> int:
    return 1 + jump_value.bit_length() + sum(sizes[root] for root in graph.roots).bit_length()


def _arrange(
    graph: Graph,
    questions: Questions,
    counts: Mapping[int, Sequence[Field]],
    sizes: Sequence[int],
    jump_size: int,
) -> tuple[list[Record], list[int]]:
    """The records in order, and each tree's first. Repeats larger than a jump become jumps."""
    records: list[Record] = []
    written: dict[int, int] = {}
    for root in graph.roots:
        waiting: list[tuple[int, int, Record | None]] = [] if root in written else [(root, 0, None)]
        while waiting:
            number, nesting, else_of = waiting.pop()
            node = graph.nodes[number]
            if else_of:
                else_of.target = len(records)
            if number in written and sizes[number] > jump_size:
                records.append(Record("jump", number, nesting, target=written[number]))
                continue
            written.setdefault(number, len(records))
            if not isinstance(node, Split):
                records.append(Record("counts" if node in counts else "leaf", number, nesting))
                continue
            # With no missing value to place, the smaller part goes first: lengths stay short.
            inverted = node.missing if questions.has_missing else sizes[node.no] < sizes[node.yes]
            first, second = (node.no, node.yes) if inverted else (node.yes, node.no)
            has_length = isinstance(part := graph.nodes[first], Split) or part in counts
            records.append(Record("split", number, nesting, inverted, has_length))
            waiting += (second, nesting, records[-1]), (first, nesting + 1, None)
    return records, [written[root] for root in graph.roots]


def _place(
    graph: Graph,
    questions: Questions,
    counts: Mapping[int, Sequence[Field]],
    records: Sequence[Record],
    value_bits: int,
) -> tuple[list[int], int, int]:
    """The records' positions, and the least widths of a length and an address that hold them."""
    fixed = np.full(len(records), 1 + value_bits)
    for number, record in enumerate(records):
        node = graph.nodes[record.node]
        if record.kind == "split":
            fixed[number] = questions.split_bits + record.has_length
        elif record.kind == "counts" and not isinstance(node, Split):
            fixed[number] += _width(counts[node])
    has_length = np.array([record.has_length for record in records])
    is_jump = np.array([record.kind == "jump" for record in records])
    targets = np.array([record.target for record in records])
    widths = (0, 0)
    while True:  # wider fields move the records apart, which may call for wider fields
        positions = np.r_[0, np.cumsum(fixed + has_length * widths[0] + is_jump * widths[1])]
        lengths = (positions[targets] - positions[1:])[has_length]
        needed = _bits_for(lengths), _bits_for(positions[targets][is_jump])
        if needed == widths:
            return positions.tolist(), *widths
        widths = needed


def _bits_for(values: NDArray[np.int64]) -> int:
    return int(values.max(initial=0)).bit_length()
