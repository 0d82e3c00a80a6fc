"""`diff`: where two models give different answers, whatever their texts look like."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.analysis.diff_report import Answer, Change, Difference
from treegen.analysis.row_changes import compare_on_data
from treegen.errors import TreegenError
from treegen.files import PathLike
from treegen.ir import Feature, Model, evaluate
from treegen.ir.conditions import tests_in
from treegen.ir.features import kind_of
from treegen.ir.floats import Bools, Floats
from treegen.ir.lets import inputs_behind
from treegen.ir.transforms import restated, unused_name
from treegen.limits import PROOF_SECONDS
from treegen.loading import as_model
from treegen.lower.leaf_text import raw_by_leaf
from treegen.lower.notation import cells_of, condition_text, label_text, name_text
from treegen.proofs.differences import compare, paired_trees
from treegen.proofs.proving import check_seconds
from treegen.search.describing import describe, example_row
from treegen.search.edge_rows import find_edge_rows
from treegen.search.overlay import Clash, overlay
from treegen.search.regions import Search

_ENSEMBLE_ROWS = 5_000
_KINDS = {"number": "a number", "text": "text", "integer": "an integer category"}


def diff(
    old: Model | PathLike,
    new: Model | PathLike,
    data: Any = None,
    *,
    limit: int = 200,
    seconds: float = PROOF_SECONDS,
    **reading: Any,
) -> Difference:
    """Compare two models' labels, probabilities and values, with features matched by name.

    Single trees are compared on every input, and up to `limit` regions are listed. `data`, a path
    or a frame, adds what changed on those rows. `seconds` limits the proofs about ensembles.
    """
    if limit < 1:
        raise TreegenError("limit must be at least 1")
    check_seconds(seconds)
    old, new = as_model(old), as_model(new)
    if kind_of(old.classes) != kind_of(new.classes) or len(old.targets) != len(new.targets):
        raise TreegenError(
            "the models cannot be compared: they predict different kinds of thing, "
            f"{_what_it_predicts(old)} in the old one and {_what_it_predicts(new)} in the new one"
        )
    notes = _interface_notes(old, new)
    old, new = aligned(old, new)
    rows, on_data = (None, None) if data is None else compare_on_data(old, new, data, reading)
    if len(old.trees) == len(new.trees) == 1:
        found = _compare_trees(old, new, limit, rows)
    else:
        found = _compare_ensembles(old, new, seconds)
    verdict = "different" if on_data and on_data.outputs_changed else found.verdict
    return replace(found, verdict=verdict, notes=(*found.notes, *notes), data=on_data)


def aligned(old: Model, new: Model) -> tuple[Model, Model]:
    """Both over the same columns and precision, so that one search serves them.

    Features are matched by name, categories by value, and lets by what they compute.
    """
    if (old.features, old.lets, old.precision) == (new.features, new.lets, new.precision):
        return old, new
    features = _merged_features(old, new)
    precision = old.precision if old.precision == new.precision else "float64"
    old = restated(_with_lets_renamed(old, features, "_old"), features, precision)
    new = _with_lets_renamed(new, old.columns, "_new")
    new = restated(new, features, precision, earlier_lets=old.lets)
    return replace(old, lets=new.lets), new


def _merged_features(old: Model, new: Model) -> tuple[Feature, ...]:
    merged = {feature.name: feature for feature in old.features}
    old_reads, new_reads = ({m.features[n].name for n in m.used_features} for m in (old, new))
    for feature in new.features:
        first = merged.setdefault(feature.name, feature)
        # A pipeline cannot tell the kind of a column that it drops.
        if first.kind != feature.kind and feature.name not in old_reads & new_reads:
            merged[feature.name] = feature if feature.name in new_reads else first
            continue
        if first.kind != feature.kind:
            before, after = (_KINDS.get(each.kind, "a boolean") for each in (first, feature))
            raise TreegenError(
                f"the models cannot be compared: {feature.name!r} is {before} in the old one "
                f"and {after} in the new one"
            )
        if first.categories and feature.categories:
            categories = tuple(dict.fromkeys(first.categories + feature.categories))
            merged[feature.name] = Feature(feature.name, categories)
    return tuple(merged.values())


def _with_lets_renamed(model: Model, columns: Sequence[Feature], suffix: str) -> Model:
    """Those that have the name of one of these columns."""
    clashing = {column.name for column in columns}
    taken = clashing | {column.name for column in model.columns}
    lets = tuple(
        replace(let, name=unused_name(let.name + suffix, taken)) if let.name in clashing else let
        for let in model.lets
    )
    return replace(model, lets=lets, comments={}, requirements=())


def _what_it_predicts(model: Model) -> str:
    if model.classes is not None:
        return f"{kind_of(model.classes)} classes"
    return "a number" if len(model.targets) == 1 else f"{len(model.targets):,} numbers"


def _interface_notes(old: Model, new: Model) -> list[str]:
    notes = []
    if old.features != new.features:
        notes.append(
            "the features or their categories are declared differently, which changes numeric rows"
        )
    before, after = ({let.name: let.value for let in model.lets} for model in (old, new))
    if old.features == new.features:
        for name in (name for name in before if before[name] != after.get(name, before[name])):
            notes.append(f"the let {name_text(name)} is defined differently")
    if (old.targets, old.classes) != (new.targets, new.classes):
        notes.append("the targets or their classes are declared differently")
    if old.precision != new.precision:
        notes.append(f"the precision changed from {old.precision} to {new.precision}")
    return notes


def _answers(model: Model, raw: Floats) -> list[Answer]:
    # The one NaN object, since tuples that hold it compare equal.
    rows = evaluate.outputs(model, raw).tolist()
    outputs = [[math.nan if math.isnan(value) else value for value in row] for row in rows]
    if model.classes is None:
        return [Answer(values=tuple(values)) for values in outputs]
    # In one order, so that answers compare equal however the classes are declared.
    classes = sorted(enumerate(model.classes), key=lambda each: label_text(each[1]))
    return [
        Answer(model.classes[best], tuple((label, row[n]) for n, label in classes if row[n]))
        for best, row in zip(evaluate.class_positions(model, raw).tolist(), outputs, strict=True)
    ]


def _leaf_answers(model: Model) -> list[Answer]:
    return _answers(model, raw_by_leaf(model))


def _compare_trees(old: Model, new: Model, limit: int, rows: Floats | None) -> Difference:
    old_answers, new_answers = answers = _leaf_answers(old), _leaf_answers(new)
    search = Search(old)
    clashes, is_complete = overlay(search, (old.trees[0], new.trees[0]), answers)
    if old.lets and clashes:
        replayed = _replayed(old, new, clashes)
        clashes, is_complete = replayed, is_complete and len(replayed) == len(clashes)
    if not clashes:
        return Difference("equivalent" if is_complete else "undecided", complete=is_complete)
    inputs_of = inputs_behind(old)
    compared = None if rows is None else evaluate.as_compared(old, rows)

    def keeps_its_label(clash: Clash) -> bool:
        return old_answers[clash.old_leaf].label == new_answers[clash.new_leaf].label

    def change_of(clash: Clash) -> Change:
        condition = describe(old.columns, clash.region)
        count = None if compared is None else len(compared)
        if compared is not None and condition is not None:
            count = int(evaluate.holds(old, condition, compared).sum())
        tests = [] if condition is None else tests_in(condition)
        read = {number for test in tests for number in inputs_of[test.feature]}
        return Change(
            "always" if condition is None else condition_text(old, condition),
            old_answers[clash.old_leaf],
            new_answers[clash.new_leaf],
            not keeps_its_label(clash),
            cells_of(old.features, example_row(old, clash.region.witness or {})),
            count,
            tuple(old.features[number].name for number in sorted(read)),
        )

    listed = sorted(clashes, key=keeps_its_label)[:limit]
    changes = sorted(
        map(change_of, listed), key=lambda change: (not change.label_changes, -(change.rows or 0))
    )
    return Difference("different", tuple(changes), len(clashes), is_complete)


def _replayed(old: Model, new: Model, clashes: list[Clash]) -> list[Clash]:
    """Those whose example does reach both leaves."""
    rows = np.array([example_row(old, clash.region.witness or {}) for clash in clashes])
    reached = np.hstack([evaluate.leaves(model, rows) for model in (old, new)]).tolist()
    return [clash for clash, pair in zip(clashes, reached, strict=True) if pair == [*clash[1:]]]


def _compare_ensembles(old: Model, new: Model, seconds: float) -> Difference:
    """Edge rows show most differences. The rest, and the lack of any, take a proof."""
    edited, _ = pairs = paired_trees(old, new)
    rules = ("classes", "base", "divisors", "costed_output")
    is_comparable = all(getattr(old, rule) == getattr(new, rule) for rule in rules)
    if is_comparable and not edited:
        return Difference("equivalent")

    def answers(rows: Floats) -> list[tuple[Answer, Answer]]:
        raw = ((m, evaluate.raw_scores(m, evaluate.leaves(m, rows))) for m in (old, new))
        return list(zip(*(_answers(*each) for each in raw), strict=True))

    def differs(rows: Floats) -> Bools:
        return np.array([before != after for before, after in answers(rows)])

    suspects = [tree for pair in edited for tree in pair if tree is not None] or [old.trees[0]]
    rows = find_edge_rows(old, suspects, _ENSEMBLE_ROWS).rows
    found = answers(rows)
    count = max(len(old.trees), len(new.trees), len(edited))
    notes = [
        f"{len(edited):,} of {count:,} trees changed; regions are listed only for single trees"
    ]
    if is_comparable:
        is_known = any(before != after for before, after in found)
        result = compare((old, new), pairs, differs, seconds, is_known_to_differ=is_known)
        if result.is_equivalent:
            return Difference("equivalent")
        if result.rows:
            rows, found = np.vstack([result.rows, rows]), answers(np.array(result.rows)) + found
        if result.ceiling is not None:
            notes.append(f"no raw score changes by more than {result.ceiling:.6g}")
        notes += filter(None, [result.reason])
    changed = [row for row, (before, after) in enumerate(found) if before != after]
    if not changed:
        return Difference("undecided", complete=False, notes=tuple(notes))
    row = min(changed, key=lambda row: found[row][0].label == found[row][1].label)
    (before, after), example = found[row], cells_of(old.features, rows[row].tolist())
    change = Change(None, before, after, before.label != after.label, example)
    return Difference("different", (change,), complete=False, notes=tuple(notes))
