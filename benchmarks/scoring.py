"""Scoring speed of the `fast` style beside its peers, on one thread.

    python benchmarks/scoring.py [MODEL ...] [--chart FILE.svg]

Models and the peers' compiled libraries are kept in build/scoring; making them takes about a
quarter of an hour. Each model's contestants take turns in one run, and must give the same answers.
The tables also show the latest results of the models that were not named.
"""

import argparse
import json
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scoring_models import BUILD, ON_REAL_DATA, RECIPES, load_case
from scoring_native import Scorer, treegen_scorer
from scoring_peers import PEERS
from scoring_report import AVX2, NATIVE, PLAIN_O2, draw_chart, print_tables
from threadpoolctl import threadpool_limits
from timing import best_time

import treegen

BUILDS = {NATIVE: "-O3 -march=native", PLAIN_O2: "-O2", AVX2: "-O3 -march=haswell"}
ROUNDS = 7
SECONDS_EACH = 2.5  # a slow contestant sits out the later rounds
PEER_TOLERANCE = 1e-4  # several peers add in float32
PEER_WRONG_SHARE = 1e-3  # and some round thresholds, which sends a few rows another way


class Truth(NamedTuple):
    answers: np.ndarray  # [rows, outputs]
    has_missing: np.ndarray  # by row


def measure(name: str) -> dict[str, dict[str, float]]:
    case = load_case(name)
    model = treegen.convert(case.fitted)
    expected = model.predict_proba(case.rows) if model.classes else model.predict(case.rows)
    scorers = {title: treegen_scorer(case, model, flags) for title, flags in BUILDS.items()}
    scorers |= {title: scorer for title, make in PEERS.items() if (scorer := make(case))}
    truth = Truth(expected.reshape(len(expected), -1), np.isnan(case.rows).any(axis=1))
    with threadpool_limits(1):
        batch = take_turns(scorers, lambda scorer: scorer.batch, truth)
        one_row = take_turns(scorers, lambda scorer: scorer.one_by_one, truth)
    build = {title: each.build_seconds for title, each in scorers.items() if each.build_seconds}
    return {"batch": batch, "one_row": one_row, "build": build}


def take_turns(
    scorers: dict[str, Scorer], action_of: Callable[[Scorer], Callable | None], truth: Truth
) -> dict[str, float]:
    """The best ns a row of each. Taking turns spreads a noisy machine's slow spells over all."""
    actions = {title: action for title, each in scorers.items() if (action := action_of(each))}
    n_rows, times = {}, {title: [] for title in actions}
    for title, action in actions.items():
        answers = action()
        n_rows[title] = len(answers)
        if scorers[title].same_model:
            check(title, answers, truth)
    for _ in range(ROUNDS):
        for title, action in actions.items():
            if math.fsum(times[title]) < SECONDS_EACH:
                times[title].append(best_time(action, repeats=1))
    return {title: 1e9 * min(times[title]) / n_rows[title] for title in actions}


def check(title: str, answers: np.ndarray, truth: Truth) -> None:
    found = answers.reshape(len(answers), -1)
    # Of two classes, some contestants give only the second.
    wanted = truth.answers[: len(found), -found.shape[1] :]
    tolerance = PEER_TOLERANCE if title in PEERS else 1e-12
    wrong = ~np.isclose(found, wanted, rtol=tolerance, atol=tolerance).all(axis=1)
    message = f"{title} disagrees with the model on {wrong.sum():,} of {len(found):,} rows"
    # skl2onnx sends missing values the wrong way, which does not change its speed.
    unexcused = wrong & ~truth.has_missing[: len(found)]
    if unexcused.mean() > PEER_WRONG_SHARE if title in PEERS else wrong.any():
        sys.exit(message)
    if wrong.any():
        print(message, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(RECIPES))
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(RECIPES):
        parser.error(f"unknown model {unknown.pop()!r}")
    has_data = "TREEGEN_DATA" in os.environ
    if not has_data:
        print(f"set TREEGEN_DATA to measure {', '.join(ON_REAL_DATA)} too", file=sys.stderr)
    for name in arguments.models or [n for n in RECIPES if has_data or n not in ON_REAL_DATA]:
        print(f"measuring {name}", file=sys.stderr)
        result = measure(name)
        (BUILD / f"{name}.json").write_text(json.dumps(result))
    paths = {recipe.title: BUILD / f"{name}.json" for name, recipe in RECIPES.items()}
    results = {
        title: json.loads(path.read_text()) for title, path in paths.items() if path.exists()
    }
    print_tables(results)
    if arguments.chart:
        draw_chart(results, arguments.chart)


if __name__ == "__main__":
    main()
