"""A plan as C: its arrays, and the expressions that read them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from treegen.exporters.c99.arrays import Array, Flash, Lookup
from treegen.exporters.c99.leaves import Distinct
from treegen.exporters.c99.listing import MAX_LISTED_RECORDS, listed_lines
from treegen.exporters.c99.packing import Stream
from treegen.exporters.c99.plan import Plan
from treegen.exporters.c99.points import Points
from treegen.limits import check_limit

_MAX_SET_BITS = 1 << 26  # a set of two far-apart codes is short to write, but long as bits


@dataclass(frozen=True)
class Walk:
    """One stream. Its fields are read from `node`, a window on the bits from position `at`."""

    name: str
    stream: Stream
    bits: Array
    root: Lookup
    is_listed: bool
    window_bits: int
    prefix: str
    index_type: str

    def field(self, offset: int, width: int) -> str:
        """The field that starts `offset` bits after `at`."""
        if width == 0:
            return "0"
        return f"({self.index_type})({self.bits_from(offset, width)} & 0x{(1 << width) - 1:x})"

    def bits_from(self, offset: int, width: int) -> str:
        """At least `width` bits, from `offset` bits after `at`."""
        if offset + width > self.window_bits - 7:
            return f"{self.prefix}_bits({self.bits.name}, at + {offset})"
        return f"node >> {offset}" if offset else "node"


class Tables(NamedTuple):
    index_type: str
    window_bits: int
    walks: dict[str, Walk]
    lookups: dict[str, Lookup]

    def arrays(self, *names: str) -> list[Array]:
        """Those of the named lookups and walks that the header has."""
        walks = [self.walks[name] for name in names if name in self.walks]
        lookups = [self.lookups[name] for name in names if name in self.lookups]
        found = [each.array for each in [*lookups, *(walk.root for walk in walks)]]
        return [array for array in found if array] + [walk.bits for walk in walks]


def make_tables(plan: Plan, prefix: str) -> Tables:
    flash = Flash(prefix)
    index_type = "unsigned" if max(_index_ranges(plan)) <= 0xFFFF else "uint32_t"
    window_bits = 32 if _widest_field(plan) <= 32 - 7 else 64
    walks = {}
    for number, (name, stream) in enumerate(plan.streams.items()):
        content = stream.content.ljust(stream.positions[-1] // 8 + window_bits // 8, b"\0")
        is_listed = number == 0 and len(stream.records) <= MAX_LISTED_RECORDS
        lines = listed_lines(plan, stream, content) if is_listed else None
        bits = flash.raw_bytes(f"{name}_trees", content, lines)
        root = flash.integers(f"{name}_roots", stream.roots, "tree", index_type)
        walks[name] = Walk(name, stream, bits, root, is_listed, window_bits, prefix, index_type)
    lookups = _test_lookups(plan, flash, index_type)
    if isinstance(plan.scoring.leaves, Distinct):
        lookups |= _leaf_lookups(plan, plan.scoring.leaves, flash, index_type)
    lookups["base"] = flash.doubles("base", plan.model.base, "score")
    lookups["divisor"] = flash.doubles("divisors", plan.model.divisors, "score")
    if points := plan.scoring.points:
        lookups["base_points"] = flash.integers("base_points", points.base, "score", "int32_t")
    return Tables(index_type, window_bits, walks, lookups)


def _index_ranges(plan: Plan) -> Iterator[int]:
    """Upper limits on all that the header counts."""
    yield from (len(plan.model.columns), len(plan.model.trees), plan.model.n_outputs)
    yield plan.model.n_scores
    yield len(plan.tests.operand_numbers)
    yield sum(len(span) for span in _set_spans(plan)[1])
    for stream in plan.streams.values():
        yield from (stream.positions[-1], 1 << stream.value_bits)
    if isinstance(plan.scoring.leaves, Distinct):
        yield sum(map(len, plan.scoring.leaves.leaves))


def _widest_field(plan: Plan) -> int:
    fields = [
        (each.value_bits, each.length_widths.long, each.address_bits)
        for each in plan.streams.values()
    ]
    return max(plan.tests.operand_bits, *map(max, fields))


def _set_spans(plan: Plan) -> tuple[list[float], list[range]]:
    """The codes that are in some set, ascending, and the part of them that each set spans."""
    codes = sorted({code for members in plan.tests.sets for code in members})
    place = {code: number for number, code in enumerate(codes)}
    return codes, [range(place[each[0]], place[each[-1]] + 1) for each in plan.tests.sets]


def _test_lookups(plan: Plan, flash: Flash, index_type: str) -> dict[str, Lookup]:
    def inputs(name: str, values: list[float], index: str) -> Lookup:
        if plan.compared.precision:
            return flash.floats(name, values, index, plan.compared.precision)
        return flash.stored_integers(name, values, index, plan.compared.c_type)

    lookups = {}
    if plan.tests.thresholds:
        lookups["threshold"] = inputs("thresholds", plan.tests.thresholds, "operand")
    if plan.tests.sets:
        codes, spans = _set_spans(plan)
        check_limit(sum(map(len, spans)), _MAX_SET_BITS, "the bits of a C header's category sets")
        every_code = np.array(codes)
        members = [
            np.isin(every_code[span.start : span.stop], each)
            for each, span in zip(plan.tests.sets, spans, strict=True)
        ]
        packed = np.packbits(np.concatenate(members), bitorder="little")
        bits = flash.raw_bytes("set_members", packed.tobytes())
        starts = list(accumulate(map(len, spans), initial=0))
        lookups |= {
            "code": inputs("codes", codes, "middle"),
            "set_low": flash.integers(
                "set_lows", [each.start for each in spans], "set", index_type
            ),
            "set_start": flash.integers("set_starts", starts, "set", index_type),
            "set_byte": Lookup(f"{flash.macro}_READ(byte, {bits.name}[member >> 3])", bits),
        }
    return lookups


def _leaf_lookups(
    plan: Plan, distinct: Distinct, flash: Flash, index_type: str
) -> dict[str, Lookup]:
    """A leaf is a run of entries, each an amount to add to one score."""
    scores = [score for leaf in distinct.leaves for score, _ in leaf]
    amounts = [amount for leaf in distinct.leaves for _, amount in leaf]
    lookups = {
        "entry_score": flash.integers("entry_scores", scores, "entry", index_type),
        "amount": flash.doubles("amounts", amounts, "entry"),
    }
    if len(amounts) > len(distinct.leaves):
        starts = list(accumulate(map(len, distinct.leaves), initial=0))
        lookups["first_entry"] = flash.integers("first_entries", starts, "leaf", index_type)
    if points := plan.scoring.points:
        entry_points = points.of(np.array(amounts))
        lookups["points"] = flash.integers("entry_points", entry_points, "entry", "int32_t")
        if plan.scoring.method == "lead":
            lookups["lead"] = flash.integers("leads", _leads(distinct, points), "leaf", "int32_t")
    return lookups


def _leads(distinct: Distinct, points: Points) -> list[int]:
    """By leaf: the points that it puts the second class ahead."""
    return [
        sum(points.signs[score] * int(points.of(np.array(amount))) for score, amount in leaf)
        for leaf in distinct.leaves
    ]
