"""Going through the steps in order, to divide each axis into pieces and drop those refused."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.pipelines.axes import Axis
from treegen.importers.pipelines.layout import Layout, Stage, blaming
from treegen.importers.pipelines.monotonicity import check_function
from treegen.importers.pipelines.probing import Probe, Prober
from treegen.importers.pipelines.steps import LARGEST, Reading, is_missing_value
from treegen.ir.floats import Floats, next_below

# Why a step may refuse a value.
_FINE, _MISSING, _UNKNOWN, _TOO_LOW, _TOO_HIGH, _INFINITE = range(6)
_FINITE = (-np.inf, LARGEST)  # the thresholds that set the infinities apart


def divide_axes(layout: Layout, axes: list[Axis]) -> None:
    for stage in layout.stages:
        prober = Prober(layout, axes, stage.route)
        with blaming(stage.place):
            _split_at_turns(stage, prober)
            _drop_refused(stage, prober)
            if stage.is_function:
                check_function(stage, prober)


def around(points: Sequence[float] | Floats) -> Floats:
    """Thresholds that set each point apart from its neighbours."""
    return np.union1d(points, next_below(points, "float64"))


def split_where_passed(prober: Prober, wanted: Sequence[tuple[int, int, Floats]]) -> None:
    for (root, _, _), values in zip(wanted, prober.crossings(wanted), strict=True):
        prober.axes[root].split_after(values)


def _split_at_turns(stage: Stage, prober: Prober) -> None:
    wanted = []
    # A step passes over the zeros of a sparse matrix, so they may part from their neighbours.
    zeros = [0.0] if prober.gives_sparse() else []
    for number, (column, reading) in enumerate(zip(stage.inputs, stage.readings, strict=True)):
        if not prober.axes[column.root].is_number:
            continue
        known = [] if reading.categories is None else list(reading.categories)
        if any(isinstance(each, str) for each in known):
            raise TreegenError("it encodes text that an earlier step makes, or changes")
        singles = (each for each in (*known, *reading.markers) if not isinstance(each, str))
        points = [float(each) for each in singles if not is_missing_value(each)]
        starts = next_below([reading.low, *reading.edges], "float64")
        wanted.append(
            (column.root, number, np.r_[around(points + zeros), starts, reading.high, *_FINITE])
        )
    split_where_passed(prober, wanted)


def _reasons_to_refuse(values: NDArray[Any], reading: Reading) -> NDArray[np.int64]:
    import pandas as pd

    reasons = np.full(len(values), _FINE)
    is_missing = pd.isna(values)
    if reading.categories is not None:
        known = set(reading.categories)
        if reading.categories.dtype.kind in "biufOU":
            reasons[[each not in known for each in values.tolist()]] = _UNKNOWN
        reasons[is_missing] = _FINE if any(map(is_missing_value, known)) else _MISSING
        return reasons
    if values.dtype != object:
        reasons[values < reading.low] = _TOO_LOW
        reasons[values > reading.high] = _TOO_HIGH
        reasons[np.isinf(values)] = _INFINITE
    reasons[is_missing] = _MISSING
    return reasons


def _drop_refused(stage: Stage, prober: Prober) -> None:
    """The step itself is asked about one value for each root and each reason to doubt."""
    axes = prober.axes
    ends = {column.root: axes[column.root].ends() for column in stage.inputs}
    probes = [
        Probe(column.root, number, ends[column.root])
        for number, column in enumerate(stage.inputs)
        if not column.is_flag or stage.readings[number].categories is not None
    ]
    reasons = {root: np.full(len(values), _FINE) for root, values in ends.items()}
    for probe, values in zip(probes, prober.run(probes), strict=True):
        own = _reasons_to_refuse(values, stage.readings[probe.column])
        reasons[probe.root] = np.maximum(reasons[probe.root], own)
    trials = [(root, why) for root, own in reasons.items() for why in set(own.tolist()) - {_FINE}]
    if not trials:
        return
    safe = list(axes)
    for root, own in reasons.items():
        safe[root] = replace(axes[root])
        safe[root].keep(own[: len(axes[root].lows)] == _FINE)
    # A column that was empty in training has no value that is beyond doubt.
    rows = np.tile([each.usual() if len(each.lows) else np.nan for each in safe], (len(trials), 1))
    for row, (root, why) in zip(rows, trials, strict=True):
        doubted = ends[root][reasons[root] == why]
        row[root] = doubted[-1 if why == _TOO_HIGH else 0]
    refusals = _refusals(stage.step, prober.table(list(rows.T)), [why for _, why in trials])
    for root, own in reasons.items():
        refused = [why for (at, why), no in zip(trials, refusals, strict=True) if no and at == root]
        taken, axis = ~np.isin(own, refused), axes[root]
        axis.takes_missing = axis.takes_missing and bool(taken[-1])
        if taken[: len(axis.lows)].any():
            axis.keep(taken[: len(axis.lows)])
        else:
            axis.lows = axis.highs = np.array([np.nan])


def _refusals(step: Any, table: Any, reasons: list[int]) -> list[bool]:
    from sklearn.utils import _safe_indexing

    table = table.tocsr() if hasattr(table, "tocsr") else table

    def refuses(rows: list[int]) -> bool:
        try:
            step.transform(_safe_indexing(table, rows))
        except Exception:
            return True
        return False

    refusals = [False] * len(reasons)
    for reason in set(reasons):
        rows = [row for row, each in enumerate(reasons) if each == reason]
        if refuses(rows):
            # Only encoders and indicators have a rule for each column.
            is_uniform = not any(
                hasattr(step, name) for name in ("categories_", "features_", "func")
            )
            for row in rows:
                refusals[row] = is_uniform or refuses([row])
    return refusals
