"""Models that need format 2: lets, tables, several sums and formulas.

`DERIVED_HAZARDS` and `random_derived_model` are used like `HAZARDS` and `random_model`.
"""

from dataclasses import replace

import numpy as np

from support.hazards import chain
from support.random_models import pick, random_condition, random_model, random_shape, random_test
from treegen.ir import Cut, Feature, Formula, Leaves, Let, Member, Model, Sum, Table, Tree
from treegen.ir.conditions import combine, compare, is_missing
from treegen.ir.expressions import Interpolate, apply, read
from treegen.ir.floats import round_nearest

ABC = (Feature("a"), Feature("b"), Feature("c"))


def _numbered(conditions, features, lets, precision="float64"):
    """A regression that gives the position of the first condition that holds."""
    leaves = Leaves.of_scores(np.arange(len(conditions) + 1))
    tree = Tree.from_preorder(chain(conditions), leaves)
    return Model(features, ("y",), None, (tree,), precision, lets=tuple(lets))


def ratio(precision="float64"):
    """A missing operand and a division by zero both make the burden missing."""
    features = (Feature("debt"), Feature("income"), Feature("age"))
    risky = combine("or", [compare(3, ">", 0.4, precision), compare(2, "<", 18, precision)])
    nodes = chain([is_missing(3, categorical=False), risky])
    tree = Tree.from_preorder(nodes, Leaves.of_class_weights(np.eye(3)[[2, 1, 0]]))
    burden = Let("burden", apply("divide", read(0), read(1)))
    classes = ("approve", "refuse", "review")
    return Model(features, ("decision",), classes, (tree,), precision, lets=(burden,))


def _multiply_add():
    """Where `a * b` rounds to `-c` the sum is zero, and a fused operation keeps a remainder."""
    lets = [
        Let("rest", apply("add", apply("multiply", read(0), read(1)), read(2))),
        Let("tenth", apply("subtract", apply("multiply", read(0), 0.1), 0.30000000000000004)),
    ]
    signs = [compare(column, sign, 0, "float64") for column in (3, 4) for sign in "<>"]
    return _numbered(signs, ABC, lets)


def _float32_rounding():
    """A float64 model that rounds in the middle of an expression."""
    third = apply("float32", apply("divide", read(0), 3))
    lets = [Let("narrow", apply("float32", read(0))), Let("lost", apply("subtract", third, 0.1))]
    return _numbered([Cut(2, 0.0), Cut(1, 0.5), Cut(1, 16777216.0), Cut(1, 1e300)], ABC[:1], lets)


def _let_of_a_let():
    """In float32, so that each let is rounded before the next reads it. One is never read."""
    lets = [
        Let("total", apply("add", read(0), read(1))),
        Let("unread", apply("multiply", read(2), 2)),
        Let("back", apply("subtract", read(3), read(0))),
        Let("turned", apply("subtract", apply("negate", read(5)), apply("subtract", read(2), -1))),
    ]
    conditions = [Cut(5, 0.0), Cut(6, -3.0), Cut(3, 2.5, negated=True, missing=True)]
    return _numbered(conditions, ABC, lets, "float32")


def _tables():
    features = (
        Feature("city", ("Oslo", 'say "hi"', "色泽")),
        Feature("doors", (5, 2, 4)),
        Feature("age"),
        Feature("member", (False, True)),
    )
    keys = (0, 1, Cut(2, 30.0, missing=True), Member(3, (1,)))
    entries = (((0, 1, 1, 0), 1.0), ((0, 1, 0, 0), 2.0), ((2, 0, 1, 1), 3.0), ((1, 2, 0, 1), 1.0))
    lets = [
        Let("rate", Table((0,), (((0,), 0.25), ((2,), -1.5)), 0.5)),
        Let("counter", Table(keys, entries, 0.0)),
        Let("price", apply("multiply", read(4), read(2))),
        Let("dear", Table((Cut(6, 10.0, negated=True),), (((1,), 7.0),), -7.0)),
    ]
    conditions = [Cut(5, limit, negated=True) for limit in (2.5, 1.5, 0.5)]
    conditions += [is_missing(4, categorical=False), is_missing(5, categorical=False)]
    return _numbered([*conditions, Cut(4, 0.0), Cut(7, 0.0, negated=True)], features, lets)


def _stump(feature, threshold, leaves, first_score):
    return Tree.from_preorder([Cut(feature, threshold), None, None], leaves, first_score)


def _two_forests():
    """Forests of two trees and of one vote 3 to 1. Where a > 0, b <= 0 and c <= 0 they tie."""
    trees = (
        _stump(0, 0.0, Leaves.of_class_weights([[1, 0], [1, 3]]), 0),
        _stump(1, 0.0, Leaves.of_class_weights([[1, 1], [0, 1]]), 0),
        _stump(2, 0.0, Leaves.of_class_weights([[7, 1], [0, 1]]), 2),
    )
    values = tuple(
        apply("divide", apply("add", apply("multiply", 3, read(n)), read(n + 2)), 4) for n in (0, 1)
    )
    sums = (Sum((0, 0), average=True),) * 2
    return Model(ABC, ("y",), ("no", "yes"), trees, sums=sums, output=Formula((), values))


def _boosted(targets, classes, output):
    """The first score is -1.5 or 1.5 by a; the second is -3, -1, 0 or 2 by b and c."""
    trees = (
        _stump(0, 0.0, Leaves.of_scores([-2, 1]), 0),
        _stump(1, 0.0, Leaves.of_scores([-1, 2]), 1),
        _stump(2, 0.0, Leaves.of_scores([-1, 1]), 1),
    )
    return Model(ABC, targets, classes, trees, sums=(Sum((0.5,)), Sum((-1,))), output=output)


def _two_classes(steps):
    last = read(1 + len(steps))
    return _boosted(("y",), ("no", "yes"), Formula(steps, (apply("subtract", 1, last), last)))


def _mean_of_sigmoids():
    second = apply("sigmoid", apply("add", apply("multiply", -0.5, read(1)), 0.25))
    mean = apply("divide", apply("add", read(2), read(3)), 2)
    return _two_classes((("first", apply("sigmoid", read(0))), ("second", second), ("p", mean)))


def _interpolation():
    """The totals fall before, on, between and after the points."""
    curve = Interpolate((-3.0, -1.5, 0.5, 3.0), (0.0, 0.2, 0.2, 0.95))
    return _two_classes((("p", (*apply("add", read(0), read(1)), curve)),))


def _formula_ranks():
    """One against the rest: every sigmoid rounds to 1 or near it, and the ranks still differ."""
    ranks = (read(0), read(1), apply("subtract", read(0), read(1)))
    steps = [(f"p{n}", apply("sigmoid", apply("add", each, 40))) for n, each in enumerate(ranks)]
    steps.append(("total", apply("add", apply("add", read(2), read(3)), read(4))))
    values = tuple(apply("divide", read(n), read(5)) for n in (2, 3, 4))
    return _boosted(("y",), (3, 1, 2), Formula(tuple(steps), values, ranks))


def _through_exp():
    price = apply("subtract", apply("exp", apply("add", read(0), read(1))), 1)
    return _boosted(("price",), None, Formula((), (price,)))


def _every_operation():
    size = apply("add", apply("abs", read(1)), 0.5)
    values = [apply(name, read(0), read(1)) for name in ("min", "max")]
    values += [apply(name, size) for name in ("log", "log1p")]
    values += [apply(name, read(1)) for name in ("step", "softplus", "signed_square", "negate")]
    values.append(apply("float32", apply("divide", read(0), 7)))
    return _boosted(tuple(f"y{n}" for n in range(len(values))), None, Formula((), tuple(values)))


DERIVED_HAZARDS = {
    "ratio": ratio,
    "narrow_ratio": lambda: ratio("float32"),
    "multiply_add": _multiply_add,
    "float32_rounding": _float32_rounding,
    "let_of_a_let": _let_of_a_let,
    "tables": _tables,
    "two_forests": _two_forests,
    "mean_of_sigmoids": _mean_of_sigmoids,
    "interpolation": _interpolation,
    "formula_ranks": _formula_ranks,
    "through_exp": _through_exp,
    "every_operation": _every_operation,
}


def random_derived_model(seed, *, lets=None, formula=None, tables=True, **options):
    """It has lets, a formula or both, unless told. `options` are those of `random_model`."""
    rng = np.random.default_rng([seed, 2])
    usual = pick(rng, [(True, False), (True, False), (False, True), (True, True)])
    lets = usual[0] or formula is False if lets is None else lets
    formula = usual[1] or not lets if formula is None else formula
    model = random_model(seed, **options)
    model = _with_formula(rng, model, options.get("max_leaves", 12)) if formula else model
    return _with_lets(rng, model, tables) if lets else model


def _with_lets(rng, model, tables):
    for number in range(rng.integers(1, 5)):
        numbers = [n for n, column in enumerate(model.columns) if column.categories is None]
        if tables and (not numbers or rng.random() < 0.35):
            value = _table(rng, model)
        elif numbers:
            value = _arithmetic(rng, numbers)
        else:
            return model
        model = replace(model, lets=(*model.lets, Let(f"let{number}", value)))
    return replace(model, trees=tuple(_testing_lets(rng, model, tree) for tree in model.trees))


def _arithmetic(rng, numbers):
    expression = read(pick(rng, numbers))
    for _ in range(rng.integers(1, 4)):
        name = pick(rng, ["add", "subtract", "multiply", "divide"] * 2 + ["negate", "float32"])
        other = read(pick(rng, numbers)) if rng.random() < 0.6 else pick(rng, [0.1, -2, 3, 1e-3])
        operands = pick(rng, [(expression, other), (other, expression)])
        expression = apply(name, *([expression] if name in ("negate", "float32") else operands))
    return expression


def _table(rng, model):
    categorical = [n for n, column in enumerate(model.columns) if column.categories]
    keys = dict.fromkeys(
        pick(rng, categorical)
        if categorical and rng.random() < 0.7
        else random_test(rng, model.columns, model.precision)
        for _ in range(rng.integers(1, 4))
    )
    sizes = [len(model.columns[key].codes) if isinstance(key, int) else 2 for key in keys]
    listed = sorted({tuple(rng.integers(sizes).tolist()) for _ in range(rng.integers(1, 12))})
    values = rng.normal(size=len(listed)).round(1) + 0.0
    entries = tuple(zip(listed, values.tolist(), strict=True))
    return Table(tuple(keys), entries, pick(rng, [0.0, 0.1, -1.0]))


def _testing_lets(rng, model, tree):
    """The root, and about half of the other splits, get a test of a let."""
    nodes = [None if tree.is_leaf[n] else tree.condition(n) for n in range(len(tree))]
    for node, condition in enumerate(nodes):
        if condition and (node == 0 or rng.random() < 0.5):
            column = int(rng.integers(len(model.features), len(model.columns)))
            limit = float(round_nearest(pick(rng, [0, 0.1, -1, 2, rng.normal()]), model.precision))
            cut = Cut(column, limit, bool(rng.random() < 0.25), bool(rng.random() < 0.4))
            joined = combine(pick(rng, ["and", "or"]), [cut, condition])
            nodes[node] = joined if rng.random() < 0.2 else cut
    return Tree.from_preorder(nodes, tree.leaves, tree.first_score)


def _with_formula(rng, model, max_leaves):
    kind = pick(rng, ["voting", "calibrated", "ranked", "regression"])
    n_sums, n_classes = int(rng.integers(2, 4)), 2 if kind == "calibrated" else 3
    width = n_classes if kind == "voting" else 1
    n_sums = n_classes if kind == "ranked" else n_sums
    sums, trees = [], []
    for number in range(n_sums):
        average = kind == "voting" or bool(rng.random() < 0.3)
        sums.append(Sum((0,) * width if average else (rng.normal(),), average))
        for count in rng.integers(1, max_leaves + 1, rng.integers(1, 4)).tolist():
            shape = random_shape(rng, count)
            nodes = [s and random_condition(rng, model.features, model.precision) for s in shape]
            if kind == "voting":
                leaves = Leaves.of_class_weights(rng.integers(1, 4, (count, width)))
            else:
                leaves = Leaves.of_scores(round_nearest(rng.normal(size=count), model.precision))
            trees.append(Tree.from_preorder(nodes, leaves, number * width))
    classes = None if kind == "regression" else ("a", "b", "c")[:n_classes]
    output = _formula(rng, kind, n_sums, width)
    return Model(
        model.features, ("y",), classes, tuple(trees), model.precision, tuple(sums), output
    )


def _formula(rng, kind, n_sums, width):
    def mean(indices):
        total = read(indices[0])
        for index in indices[1:]:
            total = apply("add", total, read(index))
        return apply("divide", total, len(indices))

    if kind == "voting":
        return Formula((), tuple(mean(range(n, n_sums * width, width)) for n in range(width)))
    if kind == "regression":
        name = pick(rng, ["exp", "softplus", "signed_square", "abs", "negate"])
        return Formula((), (apply(name, mean(range(n_sums))),))
    steps = []
    for n in range(n_sums):
        if kind == "calibrated" and rng.random() < 0.5:
            xs, ys = np.sort(rng.normal(size=4)).tolist(), np.sort(rng.random(4)).tolist()
            steps.append((f"p{n}", (*read(n), Interpolate(tuple(xs), tuple(ys)))))
        else:
            steps.append((f"p{n}", apply("sigmoid", apply("multiply", read(n), 0.7))))
    steps.append(("mean", mean(range(n_sums, 2 * n_sums))))
    last = read(2 * n_sums)
    if kind == "calibrated":
        return Formula(tuple(steps), (apply("subtract", 1, last), last))
    total = apply("multiply", last, n_sums)
    values = tuple(apply("divide", read(n_sums + n), total) for n in range(n_sums))
    return Formula(tuple(steps), values, tuple(map(read, range(n_sums))))
