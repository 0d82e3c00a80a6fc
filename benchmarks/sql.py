"""treegen's SQL beside orbital's, in DuckDB, on the same scikit-learn models.

orbital needs an older onnx, and so an environment of its own with the same scikit-learn:

    python -m venv .venv-orbital
    .venv-orbital/bin/pip install orbital "$(pip freeze | grep scikit-learn==)"
    python benchmarks/sql.py .venv-orbital/bin/python
"""

import argparse
import json
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor
from timing import best_time, print_table

import treegen

ORBITAL = """
import json, pickle, sys
import orbital, orbital.types

queries = []
for pipeline in pickle.load(sys.stdin.buffer):
    types = {name: orbital.types.DoubleColumnType() for name in pipeline.feature_names_in_}
    parsed = orbital.parse_pipeline(pipeline, types)
    forms = ({}, {"separate_trees": True})
    queries.append([orbital.export_sql("input", parsed, "duckdb", **form) for form in forms])
print(json.dumps(queries))
"""


def orbital_queries(estimators, python: str) -> list[list[str]]:
    """For each model: by default, and with a column for each tree."""
    request = pickle.dumps([Pipeline([("model", each)]) for each in estimators])
    return json.loads(subprocess.check_output([python, "-c", ORBITAL], input=request))


def treegen_query(estimator) -> str:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.sql")
        treegen.export(treegen.convert(estimator), path, dialect="duckdb")
        return path.read_text(encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="SQL in DuckDB, beside orbital's.")
    parser.add_argument("python", help="the Python that has orbital")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    values, target = make_friedman1(5_000 + arguments.rows, 8, noise=1, random_state=0)
    frame = pd.DataFrame(values).add_prefix("x")
    scored = frame[5_000:]
    database = duckdb.connect(config={"threads": 1})
    database.execute("SET enable_progress_bar = false")
    database.from_df(scored).create("input")

    def score(query: str) -> np.ndarray:
        return next(iter(database.execute(query).fetchnumpy().values()))

    shape = {"max_depth": 6, "random_state": 0}
    boosted, forest = arguments.trees, max(arguments.trees // 5, 2)
    estimators = {
        "one tree": DecisionTreeRegressor(**shape),
        f"forest of {forest}": RandomForestRegressor(forest, **shape),
        f"{boosted} boosted trees": GradientBoostingRegressor(n_estimators=boosted, **shape),
    }
    lines, ratios = [], []
    fitted = [each.fit(frame[:5_000], target[:5_000]) for each in estimators.values()]
    theirs = orbital_queries(fitted, arguments.python)
    for name, estimator, peers in zip(estimators, fitted, theirs, strict=True):
        expected, queries = estimator.predict(scored), [treegen_query(estimator), *peers]
        wrong = [int((np.abs(score(query) - expected) > 1e-4).sum()) for query in queries[:2]]
        seconds = [best_time(partial(score, query), arguments.repeats) for query in queries]
        ratios.append(min(seconds[1:]) / seconds[0])
        lines.append([name, *(f"{each:.3f}" for each in seconds), f"{ratios[-1]:.2f}", *wrong])
    print(f"Depth 6, {arguments.rows:,} rows, one thread. Seconds include planning.")
    header = ["model", "treegen", "orbital", "orbital, separate_trees", "its best / treegen"]
    print_table([*header, "rows wrong: treegen", "orbital"], lines)
    sys.exit(min(ratios) < 1)


if __name__ == "__main__":
    main()
