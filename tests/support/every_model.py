"""Every kind of model that a target must take, with rows for each."""

from dataclasses import replace
from functools import cache

import numpy as np

import treegen
from importers.oracle import SAVED
from support.derived_models import DERIVED_HAZARDS, random_derived_model
from support.hazards import HAZARDS
from support.random_models import random_model, random_rows, random_shape, random_test
from treegen.ir import Feature, Leaves, Link, Model, Tree
from treegen.ir.conditions import compare
from treegen.search.edge_rows import find_edge_rows

_IMPORTS = [
    "xgboost-3.2.0/categories.ubj",
    "xgboost-3.2.0/softprob.json",
    "lightgbm-4.7.0/zero_as_missing.txt",
    "lightgbm-4.7.0/poisson_forest.txt",
    "catboost-1.2.10/symmetric.json",
]


def _boosted(n_scores):
    """Shallow trees of thresholds with a number in each leaf, which a target may fill out."""
    rng, features = np.random.default_rng(n_scores), (Feature("a"), Feature("b"))
    trees = []
    for number, count in enumerate(rng.integers(1, 5, 7 * n_scores).tolist()):
        nodes = [s and random_test(rng, features, "float32") for s in random_shape(rng, count)]
        if number == 0:
            nodes, count = [compare(1, "!=", 0.5, "float32"), None, None], 2
        leaves = Leaves.of_scores(rng.normal(size=count))
        trees.append(Tree.from_preorder(nodes, leaves, number % n_scores))
    return Model(features, ("x", "y", "z")[:n_scores], None, tuple(trees), "float32")


@cache
def format_1_models():
    models = {name: make() for name, make in HAZARDS.items()}
    models |= {f"random_{seed}": random_model(seed) for seed in range(10)}
    models |= {f"wide_{n}": random_model(n, n_trees=n, max_leaves=30) for n in (8, 19)}
    for n in (1, 3):
        models[f"boosted_{n}"] = _boosted(n)
    for link in ("softplus", "signed_square", "step"):  # the others come up above
        models[f"link_{link}"] = replace(_boosted(1), output=Link(link, 0.7))
    return models | {f"import_{n}": treegen.load(SAVED / name) for n, name in enumerate(_IMPORTS)}


@cache
def format_2_models():
    models = {name: make() for name, make in DERIVED_HAZARDS.items()}
    for name in ("weather", "import_1"):
        model = format_1_models()[name]
        models[f"costly_{name}"] = replace(model, costs={tuple(model.classes[:2]): 5.0})
    return models | {f"derived_{seed}": random_derived_model(seed) for seed in range(8)}


def rows_of(model):
    count = 60 if len(model.trees) < 100 else 10
    edges = find_edge_rows(model, model.trees[:20], count).rows
    return np.vstack([edges, random_rows(model, count)])
