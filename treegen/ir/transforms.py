"""A model restated, with its meaning kept."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from treegen.errors import TreegenError
from treegen.ir import Condition, Cut, Feature, Let, Model, Table, Test, Tree
from treegen.ir.conditions import Compound, Join, combine, fold, is_missing, opposite
from treegen.ir.expressions import Apply, Expression, Number, Read, Step
from treegen.ir.features import UnreadFeature
from treegen.ir.floats import Floats, Precision, next_below, round_nearest, widen


def restated(
    model: Model,
    features: tuple[Feature, ...],
    precision: Precision,
    positions: Sequence[int] | None = None,
    earlier_lets: tuple[Let, ...] = (),
) -> Model:
    """The same predictions from other features, in the same or a wider precision.

    The model's features are found by name, or at `positions`. They may have more categories there,
    and integer or boolean categories may be numbers. Its lets follow the `earlier_lets`, but for
    those that compute the same as one of them.
    """
    is_same = (model.features, model.precision) == (features, precision)
    if is_same and positions is None and not earlier_lets:
        return model
    if positions is None:
        position = {feature.name: number for number, feature in enumerate(features)}
        positions = [position[feature.name] for feature in model.features]
    moved = np.array([*positions, *[0] * len(model.lets)], np.int32)  # a let's is filled in below
    narrow: Precision = "float64" if precision == model.precision else model.precision

    def moved_category(column: int, position: int) -> int:
        category = (model.features[column].categories or ())[position]
        return features[int(moved[column])].position_of[category]

    @cache
    def of_test(test: Test) -> Condition:
        column = int(moved[test.feature])
        if isinstance(test, Cut):
            return replace(test, feature=column, threshold=float(widen(test.threshold, narrow)))
        if features[column].categories is None:
            codes = model.features[test.feature].codes[list(test.members)]
            among = _equal_to_any(column, codes.tolist(), test.missing != test.negated, precision)
            return opposite(among) if test.negated else among
        members = sorted(moved_category(test.feature, each) for each in test.members)
        return replace(test, feature=column, members=tuple(members))

    def of_key(key: int | Test) -> int | Test:
        new = int(moved[key]) if isinstance(key, int) else of_test(key)
        if isinstance(new, Compound) or (isinstance(new, int) and not features[new].categories):
            name = model.columns[key if isinstance(key, int) else key.feature].name
            raise TreegenError(f"{name!r} is both a number and the key of a table")
        return new

    def of_step(step: Step) -> tuple[Step, ...]:
        if not isinstance(step, Read):
            return (step,)
        read = Read(int(moved[step.index]))
        return (read,) if narrow == "float64" else (read, Apply("float32"))

    lets = list(earlier_lets)
    taken = {each.name for each in features} | {let.name for let in earlier_lets}
    column_of = {let.value: column for column, let in enumerate(lets, len(features))}
    for own_column, let in enumerate(model.lets, len(model.features)):
        value: Table | Expression
        if isinstance(table := let.value, Table):
            keys = tuple(map(of_key, table.keys))
            entries = [
                (
                    tuple(
                        moved_category(key, part) if isinstance(key, int) else part
                        for key, part in zip(table.keys, combination, strict=True)
                    ),
                    value,
                )
                for combination, value in table.entries
            ]
            value = Table(keys, tuple(sorted(entries)), table.default)
        else:
            value = tuple(new for step in table for new in of_step(step))
        moved[own_column] = column_of.get(value, len(features) + len(lets))
        if value not in column_of:
            taken.add(name := unused_name(let.name, taken))
            lets.append(Let(name, value))
    trees = tuple(
        replace(
            tree,
            feature=np.where(tree.feature < 0, tree.feature, moved[tree.feature.clip(min=0)]),
            threshold=widen(tree.threshold, narrow),
            side_table=_rewritten(tree, of_test),
        )
        for tree in model.trees
    )
    return replace(
        model,
        features=features,
        precision=precision,
        lets=tuple(lets),
        trees=trees,
        requirements=(),
    )


def _rewritten(tree: Tree, of_test: Callable[[Test], Condition]) -> dict[int, Condition]:
    return {node: fold(each, of_test, combine) for node, each in tree.side_table.items()}


def _equal_to_any(
    column: int, values: Iterable[float], missing: bool, precision: Precision
) -> Condition:
    terms = [
        combine("and", [Cut(column, float(next_below(each, precision)), True), Cut(column, each)])
        for each in sorted(values)
    ]
    if missing or not terms:
        terms.append(replace(is_missing(column, categorical=False), missing=missing))
    return combine("or", terms)


def narrowed(model: Model) -> Model:
    """The float64 model in float32, whose thresholds are shorter, if that moves no row."""
    tables = [let.value for let in model.lets if isinstance(let.value, Table)]
    tests = [test for tree in model.trees for test in tree.side_tests]
    tests += [key for table in tables for key in table.keys if not isinstance(key, int)]
    plain = [tree.threshold[tree.feature >= 0] for tree in model.trees]
    wide = np.concatenate([*plain, [test.threshold for test in tests if isinstance(test, Cut)]])
    if len(tables) < len(model.lets) or (widen(_narrow(wide), "float32") != wide).any():
        return model

    @cache
    def of_test(test: Test) -> Test:
        if isinstance(test, Cut):
            return replace(test, threshold=float(_narrow(test.threshold)))
        return test

    trees = tuple(
        replace(tree, threshold=_narrow(tree.threshold), side_table=_rewritten(tree, of_test))
        for tree in model.trees
    )
    lets = tuple(
        Let(
            let.name,
            replace(
                table,
                keys=tuple(key if isinstance(key, int) else of_test(key) for key in table.keys),
            ),
        )
        for let, table in zip(model.lets, tables, strict=True)
    )
    return replace(model, precision="float32", trees=trees, lets=lets)


def _narrow(thresholds: ArrayLike) -> Floats:
    return round_nearest(thresholds, "float32")


def unused_name(name: str, taken: Container[object]) -> str:
    numbered = (f"{name}_{number}" for number in count(2))
    return next(each for each in numbered if each not in taken) if name in taken else name


def on_same_columns(models: Sequence[Model]) -> list[Model]:
    """The models with one precision and one list of features, matched by name, and of lets."""
    merged = {feature.name: feature for model in models for feature in model.features}
    settled: set[str] = set()
    for model in models:
        # A model that never reads a column may have called it a number for want of knowing.
        read = {*model.used_features, *(column for let in model.lets for column in let.operands)}
        for column, feature in enumerate(model.features):
            if column in read:
                name = feature.name
                merged[name] = _common(merged[name], feature) if name in settled else feature
                settled.add(name)
    features = tuple(merged.values())
    is_narrow = all(
        model.precision == "float32"
        and all(merged[each.name].kind == each.kind for each in model.features if each.categories)
        for model in models
    )
    found: list[Model] = []
    for model in models:
        lets = found[-1].lets if found else ()
        found.append(restated(model, features, "float32" if is_narrow else "float64", None, lets))
    lets = found[-1].lets
    return [each if len(each.lets) == len(lets) else replace(each, lets=lets) for each in found]


def _common(first: Feature, second: Feature) -> Feature:
    if first.kind == second.kind != "number":
        both = (*(first.categories or ()), *(second.categories or ()))
        return Feature(first.name, tuple(dict.fromkeys(both)))
    if "text" in (first.kind, second.kind):
        raise TreegenError(f"{first.name!r} is text to one of the models and a number to another")
    return Feature(first.name)


def with_more_features(model: Model, features: tuple[Feature, ...]) -> Model:
    """`features` starts with the model's own. The lets follow them, so their numbers move."""
    if not model.lets:
        return replace(model, features=features)
    n_old = len(model.features)

    def moved(column: int) -> int:
        return column if column < n_old else column + len(features) - n_old

    def moved_test(test: Test) -> Test:
        return replace(test, feature=moved(test.feature))

    def moved_let(let: Let) -> Let:
        value = let.value
        if isinstance(value, Table):
            keys = tuple(key if isinstance(key, int) else moved_test(key) for key in value.keys)
            return replace(let, value=replace(value, keys=keys))
        steps = (Read(moved(step.index)) if isinstance(step, Read) else step for step in value)
        return replace(let, value=tuple(steps))

    def moved_condition(condition: Condition) -> Condition:
        if not isinstance(condition, Compound):
            return moved_test(condition)
        steps = (step if isinstance(step, Join) else moved_test(step) for step in condition.steps)
        return Compound(tuple(steps))

    trees = tuple(
        replace(
            tree,
            feature=np.array(list(map(moved, tree.feature.tolist())), np.int32),
            side_table={node: moved_condition(each) for node, each in tree.side_table.items()},
        )
        for tree in model.trees
    )
    requirements = tuple(
        each if each.when is None else replace(each, when=moved_condition(each.when))
        for each in model.requirements
    )
    lets = tuple(map(moved_let, model.lets))
    return replace(model, features=features, lets=lets, trees=trees, requirements=requirements)


def as_shipped(model: Model) -> Model:
    """What code is made from: no claims, no costs but in the output, and no unread categories."""
    if model.costs or model.requirements:
        model = replace(model, output=model.costed_output, costs={}, requirements=())
    return without_unread_categories(model)


def without_unread_categories(model: Model) -> Model:
    """The model to ship. A column's categories are training data, and may be people's names."""
    used = set(model.used_columns)
    features = tuple(
        UnreadFeature(feature.name, (), feature.kind, feature.has_large_codes)
        if feature.categories and column not in used
        else feature
        for column, feature in enumerate(model.features)
    )
    if features == model.features:
        return model
    # A table that no test reads may list those categories too.
    lets = tuple(
        Let(let.name, (Number(let.value.default),))
        if isinstance(let.value, Table) and column not in used
        else let
        for column, let in enumerate(model.lets, len(features))
    )
    return replace(model, features=features, lets=lets, requirements=())
