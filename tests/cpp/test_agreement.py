"""Every entry point of the readable styles, against the reference evaluator."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import treegen
from support import needs
from support.agreement import assert_agrees
from support.derived_models import random_derived_model
from support.hazards import HAZARDS, chain, regression
from support.random_models import random_model, random_rows
from treegen.exporters.cpp import node_text, nodes
from treegen.exporters.cpp.runner import run_all
from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Tree

STYLES = ["nodes", "branches"]


def check(models, folder, style, compiler, flags, rows_of=lambda model: random_rows(model, 120)):
    cases = []
    for name, model in models.items():
        treegen.export(model, folder / name, style=style)
        cases.append((model, folder / name, rows_of(model)))
    results = run_all(cases, compiler=[needs.tool(compiler)], flags=flags)
    for (model, _, _), outcomes in zip(cases, results, strict=True):
        assert_agrees(model, outcomes)
    return results


def wide_split():
    """Too many cases for one expression."""
    features = (Feature("city", tuple(f"city {n}" for n in range(300))),)
    return regression(chain(Member(0, (n,), missing=n == 7) for n in range(280)), features)


def overlapping_sets():
    features = (Feature("size", (1, 2, 5, 9)),)
    sets = [Member(0, (1, 2)), Member(0, (0, 1), missing=True), Member(0, (3,), missing=True)]
    return regression(chain(sets), features)


def many_features():
    return regression([Cut(1099, 0.5), None, None], tuple(Feature(f"x{n}") for n in range(1100)))


def large_tree():
    """Lists of nodes, or several functions."""
    cuts, waiting = [], [(-1100, 1100)]
    while waiting:
        low, high = waiting.pop()
        middle = (low + high) // 2
        cuts.append(Cut(0, float(middle)) if low < high else None)
        waiting += [(middle + 1, high), (low, middle)] if low < high else []
    return regression(cuts)


def rows_for_every_leaf(model):
    """Random rows reach few leaves of a long chain, so these count through it as well."""
    counting = np.arange(-1501.0, 1501.0)[:, None] if len(model.features) == 1 else np.empty((0, 1))
    rows = random_rows(model, 120)
    return np.vstack([rows, counting]) if len(model.trees) == 1 and len(counting) else rows


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.thorough
def test_hazards(tmp_path, style, warnings_as_errors):
    own = (wide_split, overlapping_sets, many_features, large_tree)
    makers = HAZARDS | {each.__name__: each for each in own}
    with_main = ("nasty_names", "integer_labels", "boolean_labels", "one_leaf", "sixty_rules")
    models = {f"{name}.{'cpp' if name in with_main else 'hpp'}": makers[name]() for name in makers}
    check(models, tmp_path, style, "clang++", warnings_as_errors, rows_for_every_leaf)


@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=2, phases=[Phase.generate])
@given(first_seed=st.integers(0, 10**6))
@pytest.mark.thorough
def test_random_models_under_sanitizers(
    tmp_path_factory, style, warnings_as_errors, sanitizers, first_seed
):
    models = {f"m{n}.hpp": random_model(first_seed + n) for n in range(6)}
    folder = tmp_path_factory.mktemp("random")
    check(models, folder, style, "g++", [*warnings_as_errors, *sanitizers])


@pytest.mark.thorough
@pytest.mark.parametrize("is_listed", [False, True])
def test_nodes_that_hold_only_the_categories_that_they_name(
    tmp_path, warnings_as_errors, monkeypatch, is_listed
):
    monkeypatch.setattr(nodes, "_MOST_CHILDREN", 0)
    monkeypatch.setattr(node_text, "_MOST_TERMS", 0 if is_listed else 400)
    models = {f"m{n}.hpp": random_derived_model(n) for n in range(4)}
    models |= {"sets.hpp": overlapping_sets(), "leaf.hpp": HAZARDS["one_leaf"]()}
    check(models | {"two.hpp": two_targets()}, tmp_path, "nodes", "g++", warnings_as_errors)


def test_an_optimiser_cannot_fuse_the_scale_into_the_link(tmp_path, warnings_as_errors):
    scores = np.random.default_rng(0).random(40)
    tree = Tree.from_preorder(chain(Cut(0, float(n)) for n in range(39)), Leaves.of_scores(scores))
    model = Model((Feature("x"),), ("y",), (0, 1), (tree,), output=Link(scale=0.7, cutoff=0.5))
    flags = [*warnings_as_errors, "-O3", "-march=native", "-ffp-contract=fast"]
    check({"scaled.hpp": model}, tmp_path, "nodes", "g++", flags)


def test_the_runner_calls_every_entry_point(tmp_path):
    models = {"weather.cpp": HAZARDS["weather"](), "two.cpp": two_targets()}
    results = check(models, tmp_path, "nodes", "g++", ["-std=c++20"])
    for outcomes in results:
        assert {outcome.call for outcome in outcomes} == {
            *("predict(numbers)", "predict(text)", "predict(tree, numbers)", "predict(tree, text)"),
            *("predict_batch(float)", "predict_batch(double)", "main"),
            "predict_batch(double) in short runs",
        }


def two_targets():
    tree = Tree.from_preorder([Cut(0, 1.0), None, None], Leaves.of_scores([[1, 0.1], [1e-5, -2]]))
    return Model((Feature("x"),), ("height", "width"), None, (tree,))
