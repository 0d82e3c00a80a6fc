"""Arithmetic at its edges, literals, and the largest models, on every engine."""

import itertools
import math
import sqlite3
import sys
from dataclasses import replace

import numpy as np
import pytest

import treegen
from support.agreement import assert_agrees
from support.every_model import format_1_models, format_2_models, rows_of
from support.hazards import chain, regression
from support.servers import run_options
from treegen.exporters.sql.arithmetic import Arithmetic, column_term
from treegen.exporters.sql.dialects import DIALECTS
from treegen.exporters.sql.engines import Column, Job, run_job
from treegen.exporters.sql.literals import sqlite_number
from treegen.exporters.sql.runner import run
from treegen.exporters.sql.stages import Stages
from treegen.ir import Cut, Feature, Leaves, Let, Link, Model, Tree
from treegen.ir.conditions import combine
from treegen.ir.expressions import OPERATIONS, apply, read

FEATURES = tuple(Feature(f"x{n}") for n in range(8))


def check(model, rows, dialect, folder):
    treegen.export(model, folder / "m.sql", dialect=dialect)
    assert_agrees(model, run(model, folder / "m.sql", rows, **run_options({"dialect": dialect})))


def random_rows(count):
    rng = np.random.default_rng(0)
    return np.where(rng.random((count, 8)) < 0.05, np.nan, rng.normal(size=(count, 8)))


def random_tree(rng, depths):
    """`depths` has the depth of each leaf, from the left."""
    nodes, waiting = [], [0]
    for depth in depths:
        for level in range(waiting.pop(), depth):
            threshold = float(np.float32(rng.normal() / 2))
            nodes.append(Cut(int(rng.integers(8)), threshold, missing=bool(rng.random() < 0.5)))
            waiting.append(level + 1)
        nodes.append(None)
    return Tree.from_preorder(nodes, Leaves.of_scores(rng.normal(size=len(depths))))


def test_every_operation_of_a_let_gives_the_bits_of_ieee_arithmetic(dialect):
    tiny, huge = math.ulp(0), sys.float_info.max
    sizes = [0, tiny, 5 * tiny, 3 * tiny, 2.0**-1022, 2.0**-537, 2.0**-538, 1e-200, 0.1, 1 / 6, 0.5]
    sizes += [
        math.nextafter(1, 0),
        1,
        2,
        6,
        2.0**512,
        2.0**970,
        2.0**969,
        2.0**1023,
        huge,
        math.inf,
    ]
    pairs = list(itertools.product([*sizes, *(-x for x in sizes), math.nan], repeat=2))
    # The ties between neighbouring float32 values, and the doubles beside them.
    narrow = np.random.default_rng(0).integers(0, 0x7F7FFFFF, 300, np.int32)
    narrow = np.r_[narrow, 0, 1, 0x7FFFFF, 0x3F7FFFFF].astype(np.int32)
    ties = (narrow.view(np.float32).astype(float) + (narrow + 1).view(np.float32)) / 2
    ties = np.r_[ties, 2.0**128 - 2.0**103]
    pairs += ((x, 1.0) for x in np.r_[ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, huge)])
    a, b = np.array(pairs, float).T
    names = [name for name, operation in OPERATIONS.items() if operation.is_exact]
    arithmetic, operands = Arithmetic(Stages(DIALECTS[dialect])), [read(0), read(1)]
    expressions = [apply(name, *operands[: OPERATIONS[name].arity]) for name in names]
    terms = [arithmetic.expression(each, list(map(column_term, "ab"))) for each in expressions]
    cells = ([None if math.isnan(x) else x for x in each.tolist()] for each in (a, b))
    job = Job(
        "pairs",
        [Column(name, "double", each) for name, each in zip("ab", cells, strict=True)],
        [f"SELECT {', '.join(term.text for term in terms)} FROM pairs"],
    )
    (result,) = run_job(dialect, job, **run_options({"dialect": dialect}))
    assert not any(x != x for row in result.rows for x in row), "a NaN must become NULL"
    for name, found in zip(names, np.array(result.rows, float).T, strict=True):
        with np.errstate(all="ignore"):
            expected = OPERATIONS[name].evaluate(*(a, b)[: OPERATIONS[name].arity])
        np.testing.assert_array_equal(found, expected, name)


def test_sqlite_reads_back_every_number():
    rng = np.random.default_rng(0)
    values = [-0.4582072342518482, math.ulp(0), sys.float_info.max, 1e22, 1e23, 2.0**53, 1 / 3]
    values += rng.normal(size=3000).tolist() + rng.normal(size=3000).round(6).tolist()
    values += rng.integers(0, 0x7FF0 << 48, 1000).view(float).tolist()
    database = sqlite3.connect(":memory:")
    for value in values:
        assert database.execute(f"SELECT {sqlite_number(value)}").fetchone() == (value,)


@pytest.mark.parametrize("link", [Link("sigmoid", cutoff=0.0), Link("softmax")], ids=str)
def test_scores_far_past_the_range_of_exp(link, dialect, tmp_path):
    scores = np.array([[-2000, 0], [-745.1, 0], [-720, 0], [0, 0], [709.9, 1], [2000, -3]]) / 2
    leaves = Leaves.of_scores(scores[:, : 2 if link.name == "softmax" else 1])
    tree = Tree.from_preorder(chain(Cut(0, float(n)) for n in range(5)), leaves)
    model = Model(FEATURES[:1], ("y",), ("no", "yes"), (tree, tree), output=link)
    check(model, np.arange(6.0)[:, None], dialect, tmp_path)


def test_the_deepest_and_longest_conditions_and_lets(dialect, tmp_path):
    deep, value = Cut(0, 0.0), read(0)
    for n in range(48):
        deep = combine("and" if n % 2 else "or", [Cut(n % 9, 1.0 if n % 2 else -1.0), deep])
        value = apply(["subtract", "divide"][n % 2], read(n % 8), value)
    long = combine("or", [Cut(n % 8, -2 - n / 1000) for n in range(1200)])
    model = replace(regression(chain([Cut(0, 0.0)] * 3), FEATURES), lets=(Let("tower", value),))
    tree = Tree.from_preorder(chain([long, deep, Cut(8, 0.0)]), model.trees[0].leaves)
    check(replace(model, trees=(tree,)), random_rows(100), dialect, tmp_path)


@pytest.mark.thorough
def test_a_tree_of_depth_30_with_4000_leaves(dialect, tmp_path):
    tree = random_tree(np.random.default_rng(0), [30, *range(30, 12, -1), *[12] * 4095])
    assert (tree.depth, len(tree.leaves)) == (30, 4114)
    check(Model(FEATURES, ("y",), None, (tree,), "float32"), random_rows(300), dialect, tmp_path)


@pytest.mark.thorough
def test_500_trees_of_depth_6(dialect, tmp_path):
    rng = np.random.default_rng(0)
    trees = tuple(random_tree(rng, [6] * 64) for _ in range(500))
    model = Model(FEATURES, ("y",), None, trees, "float32")
    treegen.export(model, tmp_path / "m.sql", dialect=dialect)
    # Without its marker the runner skips the query for raw scores, which are the answers here.
    text = (tmp_path / "m.sql").read_text().replace("-- The answers.\n", "")
    (tmp_path / "m.sql").write_text(text)
    options = run_options({"dialect": dialect})
    assert_agrees(model, run(model, tmp_path / "m.sql", random_rows(40), **options))


@pytest.mark.thorough
def test_sqlite_bears_its_limit_of_nesting_and_is_spared_more(tmp_path):
    def full(depth, copies):
        tree = random_tree(np.random.default_rng(0), [depth] * 2**depth)
        return Model(FEATURES, ("y",), None, (tree,) * copies, "float32")

    deepest = DIALECTS["sqlite"].max_nesting
    check(full(deepest, 2), random_rows(20), "sqlite", tmp_path)
    with pytest.raises(treegen.TreegenError, match=f"nesting of CASE in SQLite: {deepest + 1} is"):
        treegen.export(full(deepest + 1, 1), tmp_path / "m.sql")


@pytest.mark.parametrize("name", ["nasty_names", "import_1", "narrow_ratio", "tables", "derived_1"])
def test_a_few_of_every_kind_of_model(name, tmp_path):
    model = (format_1_models() | format_2_models())[name]
    for dialect in ("sqlite", "duckdb"):
        check(model, rows_of(model), dialect, tmp_path)


def test_the_longest_chain_of_lets_runs_and_a_longer_one_is_refused(dialect, tmp_path):
    def chained(count):
        lets = tuple(Let(f"v{n}", apply("negate", read(n))) for n in range(count))
        tree = Tree.from_preorder(chain([Cut(count, 0.0)]), Leaves.of_scores([1, 2]))
        return Model(FEATURES[:1], ("y",), None, (tree,), lets=lets)

    most = DIALECTS[dialect].max_stages
    check(chained(most), np.array([[-1.0], [1.0]]), dialect, tmp_path)
    with pytest.raises(treegen.TreegenError, match=f"stages of a .* limit of {most}"):
        treegen.export(chained(most + 1), tmp_path / "m.sql", dialect=dialect)
