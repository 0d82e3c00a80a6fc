"""Which kernel takes which tree, and how many rows fit the stack at a time."""

import math
from dataclasses import dataclass, replace

import numpy as np

from treegen.exporters.cpp.fast.graph import Graph, build_graph
from treegen.exporters.cpp.fast.keys import Keys, build_keys
from treegen.exporters.cpp.fast.row_sweep import RowSweep, build_row_sweep
from treegen.exporters.cpp.fast.sweep import Sweep, build_sweep, sweepable
from treegen.exporters.cpp.fast.walk import LANES, Walk, build_walk
from treegen.ir import Model

_BUFFER_BYTES = 64 << 10  # for a block's keys, and again for its planes
_BYTES_A_ROW = 17  # beside those: its leaf from each kernel, its sum and one key
_FRAME_BYTES = 4 << 10
_SWEEP_ROWS = (512, 256, 128, 64)
_MAX_WALK_ROWS = 2048

# Rough costs for each row, in steps of the walk.
_KEY_COST = 4
_KEY_ON_DEMAND_COST = 8
_PLANE_COST = 0.2
_SPLIT_COST = 1 / 48
_SPLIT_COST_A_BLOCK = 6  # however few rows it has
_ROUND_COST, _ROUND_COST_A_PLANE = 2, 1 / 20
_ADD_COST = 1.5


@dataclass(frozen=True)
class Plan:
    order: list[int]  # the trees' numbers in the model, in the order of the tables
    by_score: bool  # each tree adds to one score, and the trees of a score stand together
    graph: Graph
    keys: Keys
    stores_keys: bool  # or else makes each when the walk asks for it
    walk: Walk
    walk_rows: int  # in a block
    fewest_rows: int  # that repay a block
    sweep: Sweep | None = None
    sweep_rows: int = 0
    is_mixed: bool = False  # some trees are walked although there is a sweep
    row_sweep: RowSweep | None = None

    @property
    def stack_kib(self) -> int:
        keys = self.keys.bytes_a_row if self.stores_keys else 0
        most = self.walk_rows * (keys + _BYTES_A_ROW)
        if self.sweep:
            planes = self.sweep_rows * (len(self.sweep.planes) + _BYTES_A_ROW)
            most = max(most, planes + self.is_mixed * (self.sweep_rows + LANES) * keys)
        return math.ceil((most + _FRAME_BYTES) / 1024)


def make_plan(model: Model) -> Plan:
    by_score = all(tree.leaves.width == 1 for tree in model.trees)
    order = sorted(range(len(model.trees)), key=lambda n: by_score and model.trees[n].first_score)
    graph = build_graph(model, tuple(model.trees[number] for number in order))
    keys = build_keys(model, graph)
    steps = sum(tree.depth for tree in graph.trees)
    fitting = _BUFFER_BYTES // keys.bytes_a_row
    stores = fitting >= LANES and _KEY_COST * (keys.n_columns - 1) <= _KEY_ON_DEMAND_COST * steps
    rows = min(fitting if stores else math.inf, _MAX_WALK_ROWS) // LANES * LANES
    plan = Plan(order, by_score, graph, keys, stores, build_walk(graph, keys), int(rows), LANES)
    return _with_sweep(plan) if stores else plan


def _with_sweep(plan: Plan) -> Plan:
    swept = sweepable(plan.graph)
    sweep = build_sweep(plan.graph, plan.keys, plan.walk, swept)
    steps = int(np.array([tree.depth for tree in plan.graph.trees])[swept].sum())
    cost = _PLANE_COST * len(sweep.planes) + _SPLIT_COST * len(sweep.splits)
    room = _BUFFER_BYTES // max(len(sweep.planes), 1)
    is_mixed = not swept.all()
    if is_mixed:  # a block then holds keys as well as planes
        cost += _KEY_COST * len({plane.column for plane in sweep.planes})
        room = min(room, plan.walk_rows)
    rows = next((rows for rows in _SWEEP_ROWS if rows <= room), 0)
    if not rows or cost >= steps:
        return plan
    row_sweep = None if is_mixed else build_row_sweep(plan.graph, sweep)
    one_row = float(steps)
    if row_sweep:
        round_cost = _ROUND_COST + _ROUND_COST_A_PLANE * len(row_sweep.planes)
        one_row = min(one_row, round_cost * len(row_sweep.rounds))
    fewest = _SPLIT_COST_A_BLOCK * len(sweep.splits) / (one_row + _ADD_COST * len(plan.order))
    return replace(
        plan,
        sweep=sweep,
        sweep_rows=rows,
        fewest_rows=max(LANES, int(fewest)),
        is_mixed=is_mixed,
        row_sweep=row_sweep if one_row < steps else None,
    )
