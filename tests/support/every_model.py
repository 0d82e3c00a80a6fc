"""Every kind of model that a target must take, with rows for each."""

from dataclasses import replace
from functools import cache

import numpy as np

import treegen
from importers.oracle import SAVED
from support.derived_models import DERIVED_HAZARDS, random_derived_model
from support.hazards import HAZARDS
from support.random_models import random_model, random_rows
from treegen.search.edge_rows import find_edge_rows

_IMPORTS = [
    "xgboost-3.2.0/categories.ubj",
    "xgboost-3.2.0/softprob.json",
    "lightgbm-4.7.0/zero_as_missing.txt",
    "lightgbm-4.7.0/poisson_forest.txt",
    "catboost-1.2.10/symmetric.json",
]


@cache
def format_1_models():
    models = {name: make() for name, make in HAZARDS.items()}
    models |= {f"random_{seed}": random_model(seed) for seed in range(10)}
    models |= {f"wide_{n}": random_model(n, n_trees=n, max_leaves=30) for n in (8, 19)}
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
