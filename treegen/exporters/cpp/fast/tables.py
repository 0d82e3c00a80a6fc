"""A plan as the types and literals that the templates print."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.c_syntax import comment_text, number_literal
from treegen.exporters.cpp.fast.keys import Keys
from treegen.exporters.cpp.fast.plan import Plan
from treegen.exporters.cpp.fast.row_sweep import Plane, RowSweep
from treegen.exporters.cpp.fast.sweep import Sweep
from treegen.exporters.cpp.fast.walk import LANES, TREE_LANES, usual_steps
from treegen.ir import Model
from treegen.ir.floats import Floats, Precision, round_down

_VALUES_READ_AT_ONCE = 64  # by a prefetch or the AVX-512 kernel, so the table is padded
_CACHED_BYTES = 512 << 10  # tables up to this size stay in a core's own cache


def template_values(model: Model, plan: Plan) -> dict[str, Any]:
    trees = plan.graph.trees
    values = [tree.leaves.scores.ravel() for tree in trees]
    first_values = np.cumsum([0, *map(len, values)]).tolist()
    tree_rows = [
        (
            number,
            tree.first_score,
            tree.leaves.width,
            first_value,
            len(tree.leaves),
            usual_steps(tree),
        )
        for number, tree, first_value in zip(plan.order, trees, first_values, strict=False)
    ]
    if plan.sweep and plan.by_score:
        values.append(np.zeros(_VALUES_READ_AT_ONCE))
    return {
        "keys": _keys(model, plan.keys) | {"stored": plan.stores_keys},
        "walk": {
            "lanes": LANES,
            "tree_lanes": min(TREE_LANES, len(trees)),
            "rows": plan.walk_rows,
            "prefetches": plan.walk.nodes.nbytes + 8 * first_values[-1] > _CACHED_BYTES,
            "column_bits": plan.walk.column_bits,
            "test_bits": plan.walk.test_bits,
            "nodes": _words(plan.walk.nodes, 6),
            "bits": plan.walk.bits and text_table(list(map(str, plan.walk.bits)), 16),
        },
        "sweep": plan.sweep and _sweep(plan, plan.sweep),
        "row_sweep": plan.row_sweep and _row_sweep(plan.row_sweep),
        "fewest_rows": plan.fewest_rows,
        "trees": record_table(tree_rows, 3),
        "base": number_table(np.array(model.base)),
        "values": number_table(np.concatenate(values)),
        "by_score": plan.by_score,
        "widths": sorted({tree.leaves.width for tree in trees}),
    }


def _keys(model: Model, keys: Keys) -> dict[str, Any]:
    columns = [
        (_record(column), comment_text(model.columns[column.feature].name))
        for column in keys.numbers + keys.categories
    ]
    is_wide = model.precision == "float64"
    return {
        "key_type": f"std::uint{8 * keys.bytes_each}_t",
        "missing_bit": keys.missing_bit,
        "first_category_column": 1 + len(keys.numbers),
        "columns": [(_record((0, 0, 0, 0)), "for the leaves"), *columns],
        "float_cuts": keys.numbers and number_table(round_down(keys.cuts, "float32"), "float32"),
        "double_cuts": keys.numbers and is_wide and number_table(keys.cuts),
        "codes": keys.categories and number_table(keys.codes),
    }


def _sweep(plan: Plan, sweep: Sweep) -> dict[str, Any]:
    layout = sweep.layout
    most_cuts = max((len(ranking.limits) for ranking in layout.rankings), default=0)
    splits = sweep.splits if plan.keys.missing_bit else sweep.splits[:, :-1]
    tops = [sweep.first_split, sweep.first_set, sweep.first_exit, np.append(layout.tops.steps, 0)]
    return {
        "rows": sweep.rows,
        "walks": sweep.walks,
        "n_masks": layout.n_masks,
        "n_bounds": layout.n_bounds,
        "exit_bits": int(np.diff(sweep.first_split).max()).bit_length(),
        "scales": sweep.scales and record_table(sweep.scales, 2),
        "rank_bits": 16 if plan.keys.missing_bit or most_cuts > 255 else 8,
        "ranks": text_table(list(map(str, sweep.ranks.tolist())), 20),
        "has_sets": len(sweep.sets) > 0,
        "first_set_mask": layout.first_masks[-1],
        "set_columns": layout.set_columns.tolist(),
        "sets": record_table(sweep.sets.tolist(), 8),
        "widest_set": sweep.widest_set,
        "many_leaves": any(len(tree.leaves) > _VALUES_READ_AT_ONCE for tree in plan.graph.trees),
        "tops": record_table(np.column_stack(tops).tolist(), 4),
        "splits": record_table((splits * (sweep.rows // 64)).tolist(), 3),
        "exits": _words(sweep.exits, 6),
    }


def _row_sweep(sweep: RowSweep) -> dict[str, Any]:
    return {
        "has_sets": "mask" in sweep.fields,
        "fields": sweep.fields,
        "n_planes": len(sweep.planes),
        "planes": _planes(sweep.planes),
        "first_round": text_table(list(map(str, sweep.first_round)), 12),
        "rounds": _words(sweep.rounds.view("<u8").ravel(), 4),
    }


def _planes(planes: list[Plane]) -> str:
    return record_table([each._replace(kind=f"Plane::{each.kind}") for each in planes], 3)


def _words(words: NDArray[np.uint64], a_line: int) -> str:
    return text_table(list(map(hex, words.tolist())), a_line)


def number_table(numbers: Floats, precision: Precision = "float64") -> str:
    distinct, which = np.unique(numbers, return_inverse=True)
    texts = np.array([number_literal(each, precision) for each in distinct.tolist()], object)
    texts[distinct == np.inf] = "inf"
    return text_table(texts[which].tolist(), 8 if precision == "float32" else 4)


def _record(fields: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, fields)) + "}"


def record_table(rows: Iterable[Iterable[object]], a_line: int) -> str:
    return text_table(list(map(_record, rows)), a_line)


def text_table(items: Sequence[str], a_line: int) -> str:
    """A fixed number of items to a line, which stays quick for millions."""
    lines = (", ".join(items[first : first + a_line]) for first in range(0, len(items), a_line))
    return "{\n    " + ",\n    ".join(lines) + ",\n}"
