"""Three questions about XGBoost's trees of depth 4 on adult, for `prove` and for Veritas.

Each limit is set just above the truth, so that the whole search is needed to prove it.
"""

import argparse
import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import veritas
import xgboost
from timing import data_table, print_table

import treegen
from treegen.ir import Leaves, Model

MARGIN = 1e-3  # of the raw score


def fitted_model(n_trees: int, **options: object) -> Model:
    table = pd.read_csv(data_table("adult.csv"))
    labels = table.pop("income") == ">50K"
    rows = pd.get_dummies(table, dtype=float).rename(columns=lambda name: name.replace("<", "_"))
    booster = xgboost.XGBClassifier(n_estimators=n_trees, max_depth=4, n_jobs=1, **options)
    return treegen.convert(booster.fit(rows, labels))


def edited(model: Model) -> Model:
    """One leaf changed in each of three trees."""
    trees = list(model.trees)
    for number, amount in ((0, 0.3), (len(trees) // 3, 0.25), (len(trees) // 2, 0.2)):
        scores = trees[number].leaves.scores.copy()
        scores[number % len(scores)] += amount
        trees[number] = replace(trees[number], leaves=Leaves.of_scores(scores))
    return replace(model, trees=tuple(trees))


def for_veritas(trees: list, moved: dict[int, int], sign: float = 1.0) -> veritas.AddTree:
    """Veritas has no missing values. `moved` gives some features other numbers."""
    ensemble = veritas.AddTree(1, veritas.AddTreeType.REGR)
    for tree in trees:
        copy = ensemble.add_tree()
        waiting = [(0, copy.root())]
        while waiting:
            node, at = waiting.pop()
            if tree.false_child[node] == node:
                copy.set_leaf_value(at, 0, sign * tree.leaves.scores[tree.leaf_number[node], 0])
                continue
            cut = tree.condition(node)
            limit = np.nextafter(np.float32(cut.threshold), np.float32(math.inf))
            copy.split(at, moved.get(cut.feature, cut.feature), float(limit))
            waiting += (node + 1, copy.left(at)), (tree.false_child[node], copy.right(at))
    return ensemble


def veritas_maximum(ensemble: veritas.AddTree, box: dict, limit: float, seconds: float) -> str:
    """Whether the sum can pass the limit; with no limit, how large it can be."""
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    if math.isfinite(limit):
        config.ignore_state_when_worse_than = limit
        config.stop_when_num_solutions_exceeds = 1
    search, reason = config.get_search(ensemble, box), veritas.StopReason.NONE
    going = (veritas.StopReason.NONE, veritas.StopReason.OUT_OF_TIME)
    while reason in going and search.time_since_start() < seconds:
        reason = search.step_for(0.1, 100)
    if reason in (*going, veritas.StopReason.OUT_OF_MEMORY):
        return "undecided"
    if not math.isfinite(limit):
        return f"at most {search.get_solution(0).output:.6g}"
    return "refuted" if search.num_solutions() else "proven"


def largest_score(model: Model, when: str) -> float:
    """By bisection, with each refutation raising the lower end."""
    low, high = -30.0, 30.0
    while high - low > MARGIN:
        middle = (low + high) / 2
        proof = treegen.prove(model, when, at_most(middle))
        if proof.example:
            low = float(model.predict_raw(proof.example)[0])
        else:
            high = middle
    return low


def at_most(score: float) -> str:
    return f"probability(1) <= {1 / (1 + math.exp(-score))!r}"


def timed(action: Callable[[], str]) -> tuple[str, float]:
    start = time.perf_counter()
    return action(), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=10, help="for each of Veritas's searches")
    given = parser.parse_args()
    model = fitted_model(given.trees)
    monotone = fitted_model(given.trees, monotone_constraints={"education-num": 1})
    new = edited(model)
    names = [feature.name for feature in model.features]
    age, education = names.index("age"), names.index("education-num")
    limit = largest_score(model, "age < 21") + MARGIN

    def bound() -> str:
        box = {age: veritas.Interval.from_hi(21)}
        return veritas_maximum(
            for_veritas(model.trees, {}), box, limit - model.base[0], given.seconds
        )

    def drop(of: Model) -> str:
        """One step up in the feature at a time, as Veritas cannot order two features."""
        end = time.perf_counter() + given.seconds
        for years in range(1, 16):
            # Trees that do not tell the two apart cancel.
            cuts = ((tree, tree.threshold[tree.feature == education]) for tree in of.trees)
            trees = [tree for tree, limits in cuts if years in np.floor(limits)]
            if not trees:
                continue
            both = for_veritas(trees, {})
            both.add_trees(for_veritas(trees, {education: len(names)}, -1))
            box = {education: veritas.Interval.constant(years)}
            box[len(names)] = veritas.Interval.constant(years + 1)
            if (found := veritas_maximum(both, box, 1e-9, end - time.perf_counter())) != "proven":
                return found
        return "proven"

    def change() -> str:
        pairs = [(a, b) for a, b in zip(model.trees, new.trees, strict=True) if a is not b]
        both = for_veritas([b for _, b in pairs], {})
        both.add_trees(for_veritas([a for a, _ in pairs], {}, -1))
        return veritas_maximum(both, {}, -math.inf, given.seconds)

    questions = {
        "a bound where age < 21": (
            lambda: treegen.prove(model, "age < 21", at_most(limit)).verdict,
            bound,
        ),
        "rises with education": (
            lambda: treegen.prove(model, increasing="education-num").verdict,
            lambda: drop(model),
        ),
        "the same, trained to": (
            lambda: treegen.prove(monotone, increasing="education-num").verdict,
            lambda: drop(monotone),
        ),
        "diff after three edits": (
            lambda: f"at most {treegen.diff(model, new).notes[1].split()[-1]}",
            change,
        ),
    }
    table = []
    for name, actions in questions.items():
        (ours, our_time), (theirs, their_time) = map(timed, actions)
        times = f"{our_time:.2f} s", f"{their_time:.2f} s", f"{their_time / our_time:.2g}x"
        table.append((name, ours, times[0], theirs, *times[1:]))
    print_table(("question", "treegen", "time", "Veritas", "time", "its time over ours"), table)


if __name__ == "__main__":
    main()
