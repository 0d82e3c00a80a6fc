"""Every form of every target that can be run, on every kind of model. The registry is the list."""

from functools import cache

import numpy as np
import pytest

import treegen
from importers.oracle import SAVED
from support.agreement import assert_agrees
from support.derived_models import DERIVED_HAZARDS, random_derived_model
from support.hazards import HAZARDS
from support.needs import absent
from support.random_models import random_model, random_rows
from treegen.exporters.registry import TARGETS
from treegen.search.edge_rows import find_edge_rows
from treegen.toolchain import ToolMissing

QUICK = {".py", ".js"}  # the others compile, or have quick tests of their own
FORMS = [
    pytest.param(target, options, id=form, marks=() if suffix in QUICK else pytest.mark.thorough)
    for suffix, target in TARGETS.items()
    if target.run
    for form, options in target.forms.items()
]
IMPORTS = [
    "xgboost-3.2.0/categories.ubj",
    "xgboost-3.2.0/softprob.json",
    "lightgbm-4.7.0/zero_as_missing.txt",
    "lightgbm-4.7.0/poisson_forest.txt",
    "catboost-1.2.10/symmetric.json",
]


@cache
def cases():
    """By name: a model, its rows, and whether it needs format 2."""
    first = {name: make() for name, make in HAZARDS.items()}
    first |= {f"random_{seed}": random_model(seed) for seed in range(10)}
    first |= {f"wide_{n}": random_model(n, n_trees=n, max_leaves=30) for n in (8, 19)}
    first |= {f"import_{n}": treegen.load(SAVED / name) for n, name in enumerate(IMPORTS)}
    second = {name: make() for name, make in DERIVED_HAZARDS.items()}
    second |= {f"derived_{seed}": random_derived_model(seed) for seed in range(8)}
    return {name: (each, rows_of(each), name in second) for name, each in (first | second).items()}


def rows_of(model):
    count = 60 if len(model.trees) < 100 else 10
    edges = [] if model.lets else [find_edge_rows(model, model.trees[:20], count).rows]
    return np.vstack([*edges, random_rows(model, 2 * count)])


@pytest.mark.parametrize(("target", "options"), FORMS)
def test_it_agrees_with_the_reference(target, options, tmp_path):
    written = []
    for name, (model, rows, needs_format_2) in cases().items():
        path = tmp_path / f"case_{name}{target.suffix}"
        try:
            treegen.export(model, path, **options)
        except treegen.TreegenError:
            if target.derives_columns or not needs_format_2:
                raise
        else:
            written.append((model, path, rows))
    try:
        results = target.run_all(written) if target.run_all else [target.run(*c) for c in written]
    except ToolMissing as reason:
        absent(str(reason))
    for (model, path, _), outcomes in zip(written, results, strict=True):
        try:
            assert_agrees(model, outcomes)
        except AssertionError as error:
            raise AssertionError(f"{path.name}: {error}") from None
