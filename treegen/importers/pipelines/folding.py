"""The final model's tests, as conditions on the raw columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.intake import Intake
from treegen.importers.pipelines.axes import Axis
from treegen.importers.pipelines.domains import around, split_where_passed
from treegen.importers.pipelines.monotonicity import NOT_MONOTONE, dense_between, is_monotone
from treegen.importers.pipelines.probing import Brackets, Probe, Prober
from treegen.ir import Condition, Cut, Feature, Member, Model
from treegen.ir.conditions import combine, is_missing
from treegen.ir.features import UNSEEN_CODE
from treegen.ir.floats import Bools, Floats, floats_at, ordinals_of

_NEIGHBOURS = 12  # floats on each side of a threshold, among which rounding may break the order
_ROWS_BETWEEN = 3_000


class View(NamedTuple):
    """A column of the final model, as some of its trees read it."""

    column: int
    absent_is_missing: bool  # XGBoost reads a sparse matrix so


class Answers(NamedTuple):
    """Of several tests of one view, along its axis."""

    in_order: Bools  # [places, tests]: at each category, or at both ends of each piece
    last: Floats  # [places, tests]: the last raw value that has the answer at that place
    missing: Bools  # [tests]
    # By place and test: each value after which the answer changes, where there are several.
    wavering: Mapping[tuple[int, int], list[float]]


@dataclass
class Folded:
    """What a view holds at the ends of its axis, and where it passes each of its thresholds."""

    root: int
    axis: Axis
    values: Floats  # in the final model's codes, for each of `axis.ends()`
    thresholds: Floats  # ascending
    crossings: Floats = field(default_factory=lambda: np.empty((0, 0)))  # [pieces, thresholds]
    wavering: dict[tuple[int, int], list[float]] = field(default_factory=dict)

    def answers_to_cuts(self, thresholds: Floats, missing: Bools) -> Answers:
        values = self.values[:, None]
        return self._answers(np.where(np.isnan(values), missing, values <= thresholds), thresholds)

    def answers_to_set(self, codes: Floats, *, missing: bool) -> Answers:
        found = np.where(np.isnan(self.values), missing, np.isin(self.values, codes))
        return self._answers(found[:, None], None)

    def _answers(self, at_ends: Bools, thresholds: Floats | None) -> Answers:
        axis, count = self.axis, len(self.axis.lows)
        missing = at_ends[-1] if axis.takes_missing else np.zeros(at_ends.shape[1], np.bool_)
        if not axis.is_number:
            return Answers(at_ends[:count], np.empty(0), missing, {})
        in_order = np.empty((2 * count, at_ends.shape[1]), np.bool_)
        in_order[::2], in_order[1::2] = at_ends[:count], at_ends[count : 2 * count]
        last = np.tile(axis.highs.repeat(2)[:, None], at_ends.shape[1])
        wavering = {}
        if thresholds is not None:
            at = np.searchsorted(self.thresholds, thresholds)
            last[::2] = self.crossings[:, at]
            for (piece, threshold), changes in self.wavering.items():
                for test in np.flatnonzero(at == threshold).tolist():
                    wavering[2 * piece, test] = changes
        return Answers(in_order, last, missing, wavering)

    def condition(self, answers: Answers, test: int, *, negated: bool = False) -> Condition:
        """The test's condition, or its opposite. What the pipeline refuses gets a short answer."""
        in_order = answers.in_order[:, test] != negated
        missing = bool(answers.missing[test] != negated) if self.axis.takes_missing else None
        if not self.axis.is_number:
            return self._member(in_order, missing)
        changes = []
        for place in np.flatnonzero(np.diff(in_order)).tolist():
            changes += answers.wavering.get((place, test), [float(answers.last[place, test])])
        return _between(self.root, changes, starts=bool(in_order[0]), missing=bool(missing))

    def _member(self, in_order: Bools, missing: bool | None) -> Member:
        axis = self.axis
        positions = axis.feature.positions(axis.lows)
        is_known = positions < len(axis.feature.codes)
        if missing is None and axis.marker is not None and axis.marker in positions:
            missing = bool(in_order[positions == axis.marker][0])
        if is_known.all():
            share = in_order.mean()
            negated = bool(share > 0.5 or (share == 0.5 and missing is not False))
        else:
            negated = bool(in_order[~is_known][0])
        members = tuple(sorted(positions[is_known & (in_order != negated)].tolist()))
        return Member(self.root, members, negated, negated if missing is None else missing)


def _between(root: int, changes: list[float], *, starts: bool, missing: bool) -> Condition:
    """The condition that has the answer `starts` up to the first change."""
    if len(changes) < 2:
        return Cut(root, changes[0] if changes else math.inf, not starts, missing)
    ends: list[float | None] = [None, *changes, None]
    terms = []
    for at in range(0 if starts else 1, len(ends) - 1, 2):
        sides = ((ends[at], True), (ends[at + 1], False))
        terms.append(
            combine("and", [Cut(root, end, above) for end, above in sides if end is not None])
        )
    return combine("or", terms + [is_missing(root, categorical=False)] * missing)


def fold_views(
    prober: Prober, final: Model, intakes: Mapping[str, Intake], cuts: Mapping[View, Floats]
) -> dict[View, Folded]:
    """`cuts` has each view's ascending float64 thresholds; a categorical one has none."""
    axes, columns = prober.axes, prober.layout.columns
    turns = []
    for column, absent_is_missing in cuts:
        points = np.append(final.features[column].codes, [0.0] * absent_is_missing)
        if axes[columns[column].root].is_number and len(points):
            if final.features[column].kind == "text":
                raise TreegenError("the final model reads text that an earlier step makes")
            turns.append((columns[column].root, column, around(points)))
    split_where_passed(prober, turns)
    ends = [axis.ends() for axis in axes]
    probes = [
        Probe(
            root := columns[view.column].root,
            view.column,
            ends[root],
            np.nan if view.absent_is_missing else 0.0,
        )
        for view in cuts
    ]
    folded = {}
    for view, probe, cells in zip(cuts, probes, prober.run(probes), strict=True):
        feature = final.features[view.column]
        values = _as_codes(feature, intakes.get(feature.name, Intake()), cells)
        folded[view] = Folded(probe.root, axes[probe.root], values, cuts[view])
    _find_crossings(prober, {view: each for view, each in folded.items() if each.axis.is_number})
    return folded


def _as_codes(feature: Feature, intake: Intake, cells: NDArray[Any]) -> Floats:
    if feature.kind != "text" and cells.dtype != object:
        return cells
    code_of: dict[Any, float] = {}
    for label, code in zip(feature.categories or (), feature.codes.tolist(), strict=True):
        code_of[str(label)] = code_of[(intake.values or {}).get(label, label)] = code

    def coded(cell: Any) -> float:
        if cell != cell or (isinstance(intake.missing, str) and cell == intake.missing):
            return math.nan
        if feature.categories is None:
            return float(cell)
        spelt = int(cell) if isinstance(cell, float) and cell.is_integer() else cell
        return code_of.get(cell, code_of.get(str(spelt), UNSEEN_CODE))

    return np.array(list(map(coded, cells.tolist())))


def _find_crossings(prober: Prober, folded: Mapping[View, Folded]) -> None:
    brackets, places = [], []
    for view, each in folded.items():
        axis, count = each.axis, len(each.axis.lows)
        starts = each.values[:count, None] <= each.thresholds
        piece, at = np.nonzero(starts != (each.values[count : 2 * count, None] <= each.thresholds))
        spans = axis.lows[piece], axis.highs[piece], starts[piece, at]
        brackets.append(Brackets(each.root, view.column, each.thresholds[at], *spans))
        places.append((piece, at))
    found = prober.last_before_change(brackets)
    doubtful = []
    for each, spans_of, place, last in zip(folded.values(), brackets, places, found, strict=True):
        each.crossings = np.tile(each.axis.highs[:, None], len(each.thresholds))
        each.crossings[place] = last
        column = prober.layout.columns[spans_of.column]
        if len(last) and (column.is_approximate or column.function):
            doubtful.append(_Crossed(each, spans_of, place, last))
    _find_wavering(prober, doubtful)
    _check_between(prober, doubtful)


class _Crossed(NamedTuple):
    folded: Folded
    brackets: Brackets
    places: tuple[NDArray[np.intp], NDArray[np.intp]]  # each bracket's piece and threshold
    last: Floats


def _find_wavering(prober: Prober, crossed: Sequence[_Crossed]) -> None:
    offsets = np.arange(2 * _NEIGHBOURS + 1, dtype=np.uint64)
    windows = [
        floats_at(ordinals_of(last)[:, None] - np.uint64(_NEIGHBOURS) + offsets).clip(
            spans.lows[:, None], spans.highs[:, None]
        )
        for _, spans, _, last in crossed
    ]
    probes = [
        Probe(each.brackets.root, each.brackets.column, window.ravel())
        for each, window in zip(crossed, windows, strict=True)
    ]
    for each, window, values in zip(crossed, windows, prober.run(probes), strict=True):
        answers = values.reshape(window.shape) <= each.brackets.thresholds[:, None]
        answers[:, 0], answers[:, -1] = each.brackets.starts, ~each.brackets.starts
        changes = np.diff(answers, axis=1)
        for n in np.flatnonzero(changes.sum(axis=1) > 1):
            place = int(each.places[0][n]), int(each.places[1][n])
            each.folded.wavering[place] = window[n, :-1][changes[n]].tolist()


def _check_between(prober: Prober, crossed: Sequence[_Crossed]) -> None:
    """The thresholds show where the data lay, so that is where a function is tried most."""
    columns, probes = prober.layout.columns, []
    for folded, spans, _, last in crossed:
        if columns[spans.column].function:
            tried = dense_between(last, _ROWS_BETWEEN)
            probes.append(Probe(spans.root, spans.column, tried[folded.axis.holds(tried)]))
    for probe, values in zip(probes, prober.run(probes), strict=True):
        axis = prober.axes[probe.root]
        for piece in np.split(values, np.searchsorted(probe.values, axis.lows[1:])):
            if not is_monotone(piece) or 0 < np.isnan(piece).sum() < len(piece):
                problem = NOT_MONOTONE.format(axis.feature.name)
                raise TreegenError(f"{columns[probe.column].function}: {problem}")
