"""`IsolationForest`, as a classifier of inliers (1) and outliers (-1).

Its anomaly score is `2 ** (-depth / usual)`, where `depth` adds up the lengths of a row's paths.
Each leaf holds minus its length, so the score is the `exp` link, and the outlier's probability.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.imported import (
    Head,
    Imported,
    SourceTree,
    assemble,
    require_fitted,
    scored_leaves,
)
from treegen.importers.sample import Sample
from treegen.importers.self_check import Answers, as_frame
from treegen.importers.sklearn.models import features_of, nodes_of
from treegen.importers.wrappers.cutoffs import BEYOND_EVERY_SCORE, last_float_where
from treegen.ir import Link
from treegen.ir.floats import Floats


def import_forest(forest: Any, _: Sample | None) -> Imported:
    require_fitted(forest, "offset_")
    if forest.max_samples_ < 2:
        raise TreegenError("trees that were grown on one row each give every row the same score")
    trees = []
    for n, member in enumerate(forest.estimators_):
        nodes = nodes_of(member)
        if forest._max_features != forest.n_features_in_:
            columns = forest.estimators_features_[n]
            nodes = replace(nodes, feature=columns[nodes.feature.clip(min=0)])
        at = nodes.leaves_in_order()
        lengths = forest._decision_path_lengths[n] + forest._average_path_length_per_tree[n] - 1.0
        leaves = scored_leaves(-lengths[at], member.tree_.n_node_samples[at])
        trees.append(SourceTree(nodes.tree(leaves, at), at))
    usual = _usual_depth(forest)

    def is_inlier(raw: float) -> bool:
        # In the library's own steps: `contamination` puts the offset on a training row's score.
        return bool(-(2 ** (np.array([raw]) / usual))[0] - forest.offset_ >= 0)

    cutoff = last_float_where(is_inlier, -BEYOND_EVERY_SCORE, usual)
    head = Head(("label",), (1, -1), Link("exp", math.log(2) / usual, cutoff))
    return assemble(features_of(forest, {}), trees, head, "float32")


def _usual_depth(forest: Any) -> float:
    """The mean length of a failed search in a binary tree of as many rows, times the trees."""
    rows = np.array([float(forest.max_samples_)])
    length = 2.0 * (np.log(rows - 1.0) + np.euler_gamma) - 2.0 * (rows - 1.0) / rows
    return len(forest.estimators_) * (1.0 if forest.max_samples_ == 2 else float(length[0]))


def ask(forest: Any, imported: Imported, rows: Floats) -> Answers:
    frame = as_frame(imported, rows)
    data = frame if hasattr(forest, "feature_names_in_") else frame.to_numpy()
    scores = -forest.score_samples(data)
    raw = np.log2(scores) * _usual_depth(forest)
    return Answers(rows, None, raw, scores, forest.predict(data))
