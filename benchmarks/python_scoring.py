"""`Model.predict`, with no C++ compiler, beside LightGBM's Booster on one thread.

python benchmarks/python_scoring.py [--trees 400] [--rows 50000]
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import lightgbm
import numpy as np
from timing import best_times, print_table

import treegen
from treegen.ir import evaluate

N_FEATURES = 28
N_SINGLE_ROWS = 500  # all different, so that no branch predictor learns the path


def call_each(predict: Callable[[Any], object], inputs: list[Any]) -> None:
    for each in inputs:
        predict(each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=400)
    parser.add_argument("--rows", type=int, default=50_000)
    options = parser.parse_args()

    random = np.random.default_rng(0)
    known, rows = (random.normal(size=(count, N_FEATURES)) for count in (20_000, options.rows))
    signal = known @ random.normal(size=N_FEATURES) + 3 * known[:, 0] * known[:, 1]
    labels = signal + random.normal(size=len(known)) > 0
    settings = {"objective": "binary", "num_leaves": 31, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(known, labels), options.trees)
    model, peer = treegen.convert(booster), partial(booster.predict, num_threads=1)
    reference = evaluate.raw_scores(model, evaluate.leaves(model, rows))
    if not np.array_equal(model.predict_raw(rows), reference):
        raise SystemExit("the raw scores differ from the reference evaluator's")

    arrays = [row[None] for row in rows[:N_SINGLE_ROWS]]
    names = [feature.name for feature in model.features]
    work = {
        "One row, an array": (arrays, arrays),
        "One row, a list": ([each.tolist() for each in arrays], arrays),
        "One row, a mapping": (
            [dict(zip(names, each[0].tolist(), strict=True)) for each in arrays],
            arrays,
        ),
        f"{len(rows):,} rows": ([rows], [rows]),
    }
    table = []
    for name, (inputs, as_arrays) in work.items():
        calls = [partial(call_each, model.predict, inputs), partial(call_each, peer, as_arrays)]
        ours, theirs = np.divide(best_times(calls, 7), len(inputs))
        table.append([name, f"{ours * 1e6:,.0f}", f"{theirs * 1e6:,.0f}", f"{theirs / ours:.2f}x"])
    print(f"{options.trees} trees of 31 leaves, {N_FEATURES} features. LightGBM gets arrays.")
    print_table(["Work", "treegen, µs", "LightGBM, µs", "Speed-up"], table)


if __name__ == "__main__":
    main()
