"""What one call of `predict` costs, and what of a header an AVR can hold."""

from typing import NamedTuple

import numpy as np

from treegen.exporters.c99.arithmetic import Arithmetic
from treegen.exporters.c99.lets import let_columns
from treegen.exporters.c99.plan import Plan
from treegen.exporters.c99.tables import Tables
from treegen.ir import Formula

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
_AVR_OBJECT_BYTES = 32767
_AVR_NEAR_BYTES = 65000  # `pgm_read_byte` reaches the first 64 KiB, which the vectors share


class Costs(NamedTuple):
    table_bytes: int
    stack_bytes: int
    comparisons: int


def costs_of(plan: Plan, tables: Tables, arithmetic: Arithmetic) -> Costs:
    method = plan.scoring.method
    stream = next(iter(plan.streams.values()))
    arrays = tables.arrays(*_TESTS if stream.has_splits else (), *_READ_BY_PREDICT[method])
    per_score, frames = _STACK[method]
    if plan.model.classes is None and plan.scoring.bounds:
        per_score, frames = _STACK["counts"]  # points, and then doubles for the values
    arrays += tables.arrays(*(name for name in tables.lookups if name.startswith("derived")))
    model = plan.model
    if let_columns(model):
        frames += np.dtype(plan.compared.name).itemsize * len(model.columns) + _ARITHMETIC_FRAME
    if isinstance(model.output, Formula):
        frames += 8 * (len(model.output.steps) + model.n_outputs) + _ARITHMETIC_FRAME
    return Costs(
        table_bytes=sum(array.n_bytes for array in arrays),
        stack_bytes=per_score * plan.model.n_scores + frames,
        comparisons=stream.graph.longest_walk() * (2 if method == "counts" else 1),
    )


def fits_avr(tables: Tables, *, with_apply: bool) -> bool:
    names = [name for name in [*tables.lookups, *tables.walks] if with_apply or name != "leaf"]
    sizes = [array.length * min(array.item_bytes, 4) for array in tables.arrays(*names)]
    return max(sizes) <= _AVR_OBJECT_BYTES and sum(sizes) <= _AVR_NEAR_BYTES
