"""Two models restated over the same columns and precision, so that one search serves both."""

from dataclasses import replace

from treegen.errors import TreegenError
from treegen.ir import Condition, Cut, Feature, Let, Model, Table, Test, Tree
from treegen.ir.conditions import combine, fold
from treegen.ir.expressions import Apply, Expression, Read, Step
from treegen.ir.floats import Precision, round_nearest, widen

_KINDS = {"number": "a number", "text": "text", "integer": "an integer category"}


def aligned(old: Model, new: Model) -> tuple[Model, Model]:
    """Features are matched by name, categories by value, and lets by what they compute."""
    if (old.features, old.lets, old.precision) == (new.features, new.lets, new.precision):
        return old, new
    features = _merged_features(old, new)
    precision = old.precision if old.precision == new.precision else "float64"
    lets: list[Let] = []
    first = _Restatement(old, "old", features, precision, lets)
    second = _Restatement(new, "new", features, precision, lets)
    return first.model(), second.model()


def _merged_features(old: Model, new: Model) -> tuple[Feature, ...]:
    merged = {feature.name: feature for feature in old.features}
    for feature in new.features:
        first = merged.setdefault(feature.name, feature)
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


class _Restatement:
    """Making one adds to `lets` those of the model that are not there yet."""

    def __init__(
        self,
        own: Model,
        side: str,
        features: tuple[Feature, ...],
        precision: Precision,
        lets: list[Let],
    ) -> None:
        self._own, self._features, self._precision, self._lets = own, features, precision, lets
        self._is_widened = precision != own.precision
        named = {feature.name: column for column, feature in enumerate(features)}
        self._columns = [named[feature.name] for feature in own.features]
        taken = {*named, *(let.name for let in lets)}
        column_of = {let.value: column for column, let in enumerate(lets, len(features))}
        for let in own.lets:
            name, value = let.name, let.value
            value = self._table(value) if isinstance(value, Table) else self._arithmetic(value)
            if value not in column_of:
                while name in taken:
                    name += f"_{side}"
                taken.add(name)
                column_of[value] = len(features) + len(lets)
                lets.append(Let(name, value))
            self._columns.append(column_of[value])

    def model(self) -> Model:
        trees = []
        for tree in self._own.trees:
            nodes = [
                None if is_leaf else self._condition(tree.condition(node))
                for node, is_leaf in enumerate(tree.is_leaf)
            ]
            trees.append(Tree.from_preorder(nodes, tree.leaves, tree.first_score))
        return replace(
            self._own,
            features=self._features,
            lets=tuple(self._lets),
            precision=self._precision,
            trees=tuple(trees),
            comments={},
            requirements=(),
        )

    def _condition(self, condition: Condition) -> Condition:
        return fold(condition, self._test, combine)

    def _test(self, test: Test) -> Test:
        column = self._columns[test.feature]
        if not isinstance(test, Cut):
            members = sorted(self._position(test.feature, each) for each in test.members)
            return replace(test, feature=column, members=tuple(members))
        if self._is_widened:
            test = replace(test, threshold=float(widen(test.threshold, self._own.precision)))
        return replace(test, feature=column)

    def _position(self, feature: int, position: int) -> int:
        category = (self._own.features[feature].categories or ())[position]
        return self._features[self._columns[feature]].position_of[category]

    def _arithmetic(self, expression: Expression) -> Expression:
        """In a wider model, it spells out the rounding of its operands and its result."""
        rounding = [Apply("float32")] if self._is_widened else []
        steps: list[Step] = []
        for step in expression:
            if isinstance(step, Read):
                steps += [Read(self._columns[step.index]), *rounding]
            else:
                steps.append(step)
        return (*steps, *rounding)

    def _table(self, table: Table) -> Table:
        def moved(key: int | Test, part: int) -> int:
            return self._position(key, part) if isinstance(key, int) else part

        keys = (self._columns[k] if isinstance(k, int) else self._test(k) for k in table.keys)
        combinations = (tuple(map(moved, table.keys, each)) for each, _ in table.entries)
        values = [table.default, *(value for _, value in table.entries)]
        default, *values = round_nearest(values, self._own.precision).tolist()
        return Table(tuple(keys), tuple(sorted(zip(combinations, values, strict=True))), default)
