"""Trying a FunctionTransformer on the pipeline's own columns, to refuse what cannot be folded."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.pipelines.axes import Axis, with_more_categories
from treegen.importers.pipelines.cells import are_same, by_column
from treegen.importers.pipelines.functions import (
    MIXES,
    combinations_of,
    constants_of,
    trial_numbers,
)
from treegen.importers.pipelines.layout import Stage
from treegen.importers.pipelines.probing import Brackets, Probe, Prober
from treegen.ir.floats import Floats, next_above, next_below

NOT_MONOTONE = "its function is not monotone in the column {!r}"

_INTEGERS_END = 2.0**63  # a cast to an integer is monotone up to here, and constant beyond
_ROUNDING = 1e-13
_MISSING_ROWS = 40


def is_monotone(values: NDArray[Any]) -> bool:
    """Apart from missing values and the last digits."""
    numbers = values.astype(np.float64)
    numbers = numbers[~np.isnan(numbers)]
    is_narrow = (numbers.astype(np.float32) == numbers).all() and (numbers % 1 != 0).any()
    slack = np.nan_to_num(np.abs(numbers), posinf=0) * (3e-7 if is_narrow else _ROUNDING)
    rises = (numbers + slack >= np.maximum.accumulate(numbers)).all()
    return bool(rises or (numbers - slack <= np.minimum.accumulate(numbers)).all())


def check_function(stage: Stage, before: Prober) -> None:
    """It also splits the axes where the result becomes missing, as a logarithm's does."""
    after = replace(before, route=(*stage.route, stage.step.transform))
    axes = before.axes
    values = _values_to_try(stage, before)
    roots = [stage.inputs[parent].root for parent, _ in stage.outputs]
    if by_column(after.ordinary_table()).shape[1] != len(roots):
        raise TreegenError(MIXES)
    results = _steady_results(after, roots, values)
    given = before.run(
        [
            Probe(root, out.parent, values[root])
            for root, out in zip(roots, stage.outputs, strict=True)
        ]
    )
    brackets = []
    for column, (root, inputs, outputs) in enumerate(zip(roots, given, results, strict=True)):
        axis, raw = axes[root], values[root]
        if not axis.is_number:
            continue
        if outputs.dtype == object:
            raise TreegenError(f"its function makes text of the numbers in {axis.feature.name!r}")
        order = np.argsort(inputs, kind="stable")[: np.count_nonzero(~np.isnan(inputs))]
        if not is_monotone(outputs[order]):
            ends = np.searchsorted(inputs[order], [-_INTEGERS_END, _INTEGERS_END])
            if not all(map(is_monotone, np.split(outputs[order], ends))):
                raise TreegenError(NOT_MONOTONE.format(axis.feature.name))
            limits = next_below([-_INTEGERS_END, _INTEGERS_END], "float64")
            axis.split_after(*before.crossings([(root, stage.outputs[column].parent, limits)]))
        is_missing = np.isnan(outputs[~np.isnan(raw)])
        at = np.flatnonzero(np.diff(is_missing))
        at = at[np.diff(np.searchsorted(axis.highs, raw))[at] == 0]
        nothing = np.full(len(at), np.nan)
        brackets.append(Brackets(root, column, nothing, raw[at], raw[at + 1], is_missing[at]))
    for each, found in zip(brackets, after.last_before_change(brackets), strict=True):
        axes[each.root].split_after(found)
    _check_other_categories(stage, after, roots)


def _values_to_try(stage: Stage, before: Prober) -> dict[int, Floats]:
    """By root, ascending. Some bring the function's input onto each of its constants."""
    constants = combinations_of(constants_of(stage.step)[0])
    special = np.r_[constants, next_below(constants, "float64"), _INTEGERS_END, -_INTEGERS_END]
    wanted = [
        (column.root, number, special)
        for number, column in enumerate(stage.inputs)
        if before.axes[column.root].is_number
    ]
    values = {column.root: before.axes[column.root].ends() for column in stage.inputs}
    for (root, _, _), found in zip(wanted, before.crossings(wanted), strict=True):
        tried = np.r_[trial_numbers(), found, next_above(found, "float64")]
        values[root] = np.union1d(values[root], tried[before.axes[root].holds(tried)])
    return values


def _steady_results(
    after: Prober, roots: list[int], values: dict[int, Floats]
) -> list[NDArray[Any]]:
    """Each output for its root's values, which must not depend on the other cells of the table."""
    random = np.random.default_rng(0)
    height = max(map(len, values.values())) + _MISSING_ROWS
    results = after.run([Probe(root, n, values[root]) for n, root in enumerate(roots)])
    # The last two tables hold only some moderate values, which moves any mean or quantile.
    for low, high in ((0, 1), (0, 1), (0.6, 0.7), (0.55, 0.55)):
        chosen = {}
        for root, own in values.items():
            some = np.arange(int(low * len(own)), min(int(high * len(own)) + 1, len(own)))
            picks = np.r_[some, [len(own) - 1] * _MISSING_ROWS]  # the last is NaN, if that is taken
            count = max(len(picks), int(height * (high - low)))
            chosen[root] = random.permutation(np.resize(picks, count))
        rows = {root: values[root][picks] for root, picks in chosen.items()}
        again = after.run(
            [Probe(root, n, rows[root]) for n, root in enumerate(roots)]
            + [Probe(root, 0, own) for root, own in rows.items()]
        )
        for root, first, second in zip(roots, results, again, strict=False):
            if not are_same(first[chosen[root]], second).all():
                raise TreegenError(MIXES)
    return results


def _check_other_categories(stage: Stage, after: Prober, roots: list[int]) -> None:
    """All unseen categories are one to the model, so the function must leave them as they are."""
    axes, probes, expected = list(after.axes), [], []
    for column, (root, output) in enumerate(zip(roots, stage.outputs, strict=True)):
        axis = after.axes[root]
        is_open = not axis.is_number and not np.isin(axis.lows, axis.feature.codes).all()
        if is_open and stage.inputs[output.parent].is_verbatim and axis.feature.kind != "boolean":
            others = _others(axis, stage)
            axes[root] = with_more_categories(axis, others)
            probes.append(Probe(root, column, axes[root].feature.codes[-len(others) :]))
            expected.append(np.array(others, object))
    found = replace(after, axes=axes).run(probes)
    for probe, given, result in zip(probes, expected, found, strict=True):
        if not (are_same(given, result).all() or are_same(result[:1], result).all()):
            raise TreegenError(
                f"its function changes the categories of {axes[probe.root].feature.name!r}, so "
                "there is no end to those that the model would have to know"
            )


def _others(axis: Axis, stage: Stage) -> list[Any]:
    numbers, texts = constants_of(stage.step)
    known: Any = axis.feature.categories
    others: list[Any]
    if axis.feature.kind == "integer":
        others = [int(each) for each in np.r_[numbers, trial_numbers()] if abs(each) < 2**53]
    else:
        forms = (str.upper, str.lower, str.title, " {} ".format, "{}-1".format, "a_b {}.".format)
        others = [form(each) for each in known for form in forms] + [each for each in texts if each]
    return [each for each in dict.fromkeys(others) if each not in axis.feature.position_of]


def dense_between(values: Floats, count: int) -> Floats:
    """Evenly spread numbers between each two of these, and the whole numbers nearest to them."""
    ordered = np.unique(values)
    spread = np.interp(np.linspace(0, len(ordered) - 1, count), np.arange(len(ordered)), ordered)
    return np.union1d(spread, spread.round())
