"""Which kernel takes which tree, and how many rows fit the stack at a time."""

import math
from dataclasses import dataclass, replace

from treegen.exporters.cpp.fast.graph import Graph, build_graph
from treegen.exporters.cpp.fast.keys import Keys, build_keys
from treegen.exporters.cpp.fast.row_sweep import RowSweep, build_row_sweep
from treegen.exporters.cpp.fast.sweep import Layout, Sweep, build_sweep, lay_out
from treegen.exporters.cpp.fast.tops import MAX_SPLITS, TopChooser
from treegen.exporters.cpp.fast.walk import LANES, Walk, build_walk
from treegen.ir import Model

_STACK_BYTES = 124 << 10
_KEY_BYTES = 64 << 10  # for a block that is only walked
_BYTES_A_ROW = (
    21  # beside keys and masks: its exit, leaf and sum, and one key and rank in the making
)
_FRAME_BYTES = 4 << 10
_MAX_WALK_ROWS = 2048
_TOP_SIZES = (MAX_SPLITS, 127, 63, 31, 15)

# Rough costs for each row, in steps of the walk.
_KEY_COST = 4
_KEY_ON_DEMAND_COST = 8
_SPLIT_COSTS = {512: 1 / 75, 256: 1 / 60, 128: 1 / 30, 64: 1 / 15}  # by the rows in a block
_SPLIT_COST_A_BLOCK = 4  # however few rows it has
_SCALE_COST = 1
_MASK_COST = 2  # in splits, with its share of the ranks
_NODE_COST_A_BLOCK = 0.5  # of bringing it into the cache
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
    row_sweep: RowSweep | None = None

    @property
    def stack_kib(self) -> int:
        keys = self.keys.bytes_a_row if self.stores_keys else 0
        most: float = self.walk_rows * (keys + _BYTES_A_ROW)
        if self.sweep:
            most = max(most, _sweep_bytes(self.keys, self.sweep.layout, self.sweep.rows))
        return math.ceil((most + _FRAME_BYTES) / 1024)


def make_plan(model: Model) -> Plan:
    by_score = all(tree.leaves.width == 1 for tree in model.trees)
    order = sorted(range(len(model.trees)), key=lambda n: by_score and model.trees[n].first_score)
    graph = build_graph(model, tuple(model.trees[number] for number in order))
    keys = build_keys(model, graph)
    steps = sum(tree.depth for tree in graph.trees)
    fitting = _KEY_BYTES // keys.bytes_a_row
    stores = fitting >= LANES and _KEY_COST * (keys.n_columns - 1) <= _KEY_ON_DEMAND_COST * steps
    rows = min(fitting if stores else math.inf, _MAX_WALK_ROWS) // LANES * LANES
    plan = Plan(order, by_score, graph, keys, stores, build_walk(graph, keys), int(rows), LANES)
    return _with_sweep(plan) if stores else plan


def _with_sweep(plan: Plan) -> Plan:
    chooser = TopChooser(plan.graph)
    least_cost = chooser.cheapest(1.0, 0).cost + _reading_cost(plan, plan.walk_rows)
    best = None
    for rows, split_cost in _SPLIT_COSTS.items():
        for most_splits in _TOP_SIZES:
            tops = chooser.cheapest(split_cost, most_splits)
            cost = tops.cost + tops.steps.astype(bool).mean() * _reading_cost(plan, rows)
            if cost >= least_cost or not len(tops.splits):
                break
            layout = lay_out(plan.graph, plan.keys, tops)
            cost += _SCALE_COST * (len(layout.rankings) + len(layout.set_columns))
            fits = _sweep_bytes(plan.keys, layout, rows) + _FRAME_BYTES <= _STACK_BYTES
            if fits and cost < least_cost:
                least_cost, best = cost, (layout, rows)
    if not best:
        return plan
    sweep = build_sweep(plan.graph, plan.keys, plan.walk, *best)
    row_sweep = build_row_sweep(plan.graph, plan.keys) if chooser.can_take_all else None
    one_row = steps = float(sum(tree.depth for tree in plan.graph.trees))
    if row_sweep:
        round_cost = _ROUND_COST + _ROUND_COST_A_PLANE * len(row_sweep.planes)
        one_row = min(one_row, round_cost * len(row_sweep.rounds))
    block = _SPLIT_COST_A_BLOCK * (len(sweep.splits) + _MASK_COST * sweep.layout.n_masks)
    fewest = block / (one_row + _ADD_COST * len(plan.order))
    return replace(
        plan,
        sweep=sweep,
        fewest_rows=max(LANES, int(fewest)),
        row_sweep=row_sweep if one_row < steps else None,
    )


def _reading_cost(plan: Plan, rows: int) -> float:
    """Each block reads the walk's nodes again, but no more of them than its rows pass."""
    steps = sum(tree.depth for tree in plan.graph.trees)
    return _NODE_COST_A_BLOCK * min(len(plan.walk.nodes) / rows, steps)


def _sweep_bytes(keys: Keys, layout: Layout, rows: int) -> float:
    stored_keys = (rows + LANES) * keys.bytes_a_row if layout.tops.steps.any() else 0
    return rows * (layout.bits_a_row / 8 + _BYTES_A_ROW) + stored_keys
