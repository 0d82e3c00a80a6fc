"""What one call of `predict` costs, and what of a header an AVR can hold."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treegen.exporters.c99.leaves import Counts
from treegen.exporters.c99.plan import Plan
from treegen.exporters.c99.tables import Tables
from treegen.ir import Formula, Link

_TESTS = ("threshold", "code", "set_low", "set_start", "set_byte")
_ENTRIES = ("score", "first_entry", "entry_score")
_READ_BY_PREDICT = {
    "leaf": ("label",),
    "lead": ("score", "lead"),
    "points": (*_ENTRIES, "points", "base_points"),
    "counts": ("score",),
    "doubles": (*_ENTRIES, "amount", "base", "divisor"),
}
# Bytes of stack for each score, and for the calls' frames with the compiler's own arithmetic.
# The frames were measured at -Os on a Cortex-M0, a Cortex-M4 and an AVR, and rounded up.
_STACK = {
    "leaf": (0, 96),
    "lead": (0, 112),
    "points": (4, 160),
    "counts": (12, 256),
    "doubles": (8, 224),
}
_ARITHMETIC_FRAME = 160
# Bytes of code at -Os on an AVR, a Cortex-M0 and a Cortex-M4, as measured in linked images: the
# header's own for each method, and the routines that libgcc and libm bring for doubles.
_CHIPS = ("an AVR", "a Cortex-M0", "a Cortex-M4")
_CODE = {
    "leaf": (420, 200, 170),
    "lead": (420, 200, 170),
    "points": (700, 350, 300),
    "points of counts": (880, 600, 300),
    "counts": (3600, 5100, 2750),
    "doubles": (420, 200, 170),
}
_COUNTS_WITHOUT_DOUBLES = 1400  # on a Cortex-M0
_ROUTINES = {
    "add": (500, 2000, 1100),
    "compare": (50, 600, 300),
    "subtract": (0, 1800, 0),
    "multiply": (250, 1300, 600),
    "divide": (250, 1600, 500),
    "exp": (450, 2900, 2300),
    "log": (600, 1400, 1450),
}
_ARITHMETIC = {"add", "compare", "subtract", "multiply", "divide"}
_NEEDS_ALL_ARITHMETIC = {"exp", "log", "interpolate"}
_LINK_ROUTINES = {
    "identity": (),
    "step": ("compare",),
    "signed_square": ("compare", "multiply"),
    "softplus": ("exp", "log"),
}
_CODE_A_TERM = 16
_AVR_OBJECT_BYTES = 32767
_AVR_NEAR_BYTES = 65000  # `pgm_read_byte` reaches the first 64 KiB, which the vectors share


class Costs(NamedTuple):
    table_bytes: int
    stack_bytes: int
    comparisons: int
    code_bytes: tuple[int, ...]  # for each of the chips


def costs_of(plan: Plan, tables: Tables, terms: Sequence[str]) -> Costs:
    """`terms` are the operations of the lets and formulas that `predict` computes."""
    method = plan.scoring.method
    stream = next(iter(plan.streams.values()))
    arrays = tables.arrays(*_TESTS if stream.has_splits else (), *_READ_BY_PREDICT[method])
    per_score, frames = _STACK[method]
    if plan.model.classes is None and plan.scoring.bounds:
        per_score, frames = _STACK["counts"]  # points, and then doubles for the values
    arrays += tables.arrays(*(name for name in tables.lookups if name.startswith("derived")))
    model = plan.model
    if model.used_lets:
        frames += np.dtype(plan.compared.name).itemsize * len(model.columns) + _ARITHMETIC_FRAME
    if isinstance(model.output, Formula):
        frames += 8 * (len(model.output.steps) + model.n_outputs) + _ARITHMETIC_FRAME
    return Costs(
        table_bytes=sum(array.n_bytes for array in arrays),
        stack_bytes=per_score * plan.model.n_scores + frames,
        comparisons=stream.graph.longest_walk() * (2 if method == "counts" else 1),
        code_bytes=_code_bytes(plan, terms),
    )


def _code_bytes(plan: Plan, terms: Sequence[str]) -> tuple[int, ...]:
    model, method, link = plan.model, plan.scoring.method, plan.model.output
    used = {*terms, "add", "compare"} if terms else set()
    if method == "doubles":
        used |= {"add", *["divide"] * (max(model.divisors) > 1), *["compare"] * bool(model.classes)}
    if model.classes is None and isinstance(link, Link):
        used.update(_LINK_ROUTINES.get(link.name, ("exp",)))
        used.update(["multiply"] if link.scale != 1 or plan.scoring.bounds else [])
    used |= _ARITHMETIC if used & _NEEDS_ALL_ARITHMETIC else set()
    used -= {"add", "compare", "divide"} if method == "counts" else set()  # in its own figure
    has_counts = method == "points" and isinstance(plan.scoring.leaves, Counts)
    parts = [
        _CODE["points of counts" if has_counts else method],
        *(_ROUTINES[name] for name in used & _ROUTINES.keys()),
    ]
    return tuple((np.sum(parts, axis=0) + _CODE_A_TERM * len(terms)).tolist())


def flash_text(plan: Plan, costs: Costs, macro: str, *, on_avr: bool) -> str:
    """How much a program grows that calls `predict`."""

    def total(code_bytes: int) -> str:
        return f"{math.ceil((costs.table_bytes + code_bytes) / 100) * 100:,}"

    sizes = [
        f"{total(code)} on {chip}" for code, chip in zip(costs.code_bytes, _CHIPS, strict=True)
    ]
    if plan.scoring.method == "counts" and not plan.model.used_lets:
        sizes[1] += f" ({total(_COUNTS_WITHOUT_DOUBLES)} with -D{macro}_NO_DOUBLES)"
    return "about " + ", ".join(sizes if on_avr else sizes[1:]).replace(" on ", " bytes on ", 1)


def fits_avr(tables: Tables, *, with_apply: bool) -> bool:
    names = [name for name in [*tables.lookups, *tables.walks] if with_apply or name != "leaf"]
    sizes = [array.length * min(array.item_bytes, 4) for array in tables.arrays(*names)]
    return max(sizes) <= _AVR_OBJECT_BYTES and sum(sizes) <= _AVR_NEAR_BYTES
