"""`Model.contributions` beside XGBoost's `pred_contribs`, on adult and one thread.

python benchmarks/contributions.py [--trees 300] [--depth 6] [--rows 2000]
"""

import argparse
import copy

import numpy as np
import pandas as pd
import xgboost
from timing import best_time, data_table, print_table

import treegen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=300)
    parser.add_argument("--depth", type=int, default=6)
    parser.add_argument("--rows", type=int, default=2000)
    options = parser.parse_args()

    table = pd.read_csv(data_table("adult.csv"))
    known = pd.get_dummies(table.iloc[:, :-1]).to_numpy(np.float32)
    labels = pd.factorize(table.iloc[:, -1])[0]
    settings = {"objective": "binary:logistic", "max_depth": options.depth, "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(known, labels), options.trees)
    model, rows = treegen.convert(booster), known[: options.rows]

    def peer() -> np.ndarray:
        return booster.predict(xgboost.DMatrix(rows, nthread=1), pred_contribs=True)

    gap = np.abs(model.contributions(rows)[:, :, 0] - peer()).max()
    if gap > 1e-4:
        raise SystemExit(f"the values differ from XGBoost's by {gap:.1e}")
    theirs = best_time(peer, repeats=2)
    work = {
        # A copy has none of what an earlier call prepared.
        "With its set-up": lambda: copy.copy(model).contributions(rows),
        "A later call": lambda: model.contributions(rows),
        "With the import and its self-check": lambda: treegen.convert(booster).contributions(rows),
    }
    times = {name: best_time(action, repeats=3) for name, action in work.items()}
    print(f"{options.trees} trees of depth {options.depth}, {len(rows):,} rows.")
    print(f"XGBoost {xgboost.__version__} takes {theirs:.2f} s. The largest gap is {gap:.1e}.")
    print_table(
        ["treegen", "Seconds", "Speed-up"],
        [[name, f"{ours:.3f}", f"{theirs / ours:.1f}x"] for name, ours in times.items()],
    )


if __name__ == "__main__":
    main()
