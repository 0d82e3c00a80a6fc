"""`treegen diff` on two 5,000-leaf trees that differ in a few edits, and on two unrelated ones."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier
from timing import best_time, print_table

import treegen
from treegen.ir import Leaves, Model, Tree
from treegen.ir.conditions import combine, compare


def large_tree(seed: int) -> Model:
    rows, labels = make_classification(60_000, 20, n_informative=12, flip_y=0.2, random_state=seed)
    fitted = DecisionTreeClassifier(max_leaf_nodes=5_000, random_state=0).fit(rows, labels)
    return treegen.convert(fitted)


def edited(model: Model) -> Model:
    """Three thresholds moved, deep in the tree, and a two-part rule put on top."""
    (tree,) = model.trees
    nodes = [None if leaf else tree.condition(node) for node, leaf in enumerate(tree.is_leaf)]
    for node in np.flatnonzero(~tree.is_leaf & (tree.node_depth == 8))[:3]:
        nodes[node] = compare(tree.feature[node], "<=", tree.threshold[node] + 0.1, "float32")
    rule = combine("and", [compare(0, ">", 3, "float32"), compare(1, "<", -3, "float32")])
    leaves = Leaves.of_class_weights(np.vstack([[1, 0], tree.leaves.scores]))
    return replace(model, trees=(Tree.from_preorder([rule, None, *nodes], leaves),))


def main() -> None:
    old = large_tree(0)
    table = []
    with TemporaryDirectory() as folder:
        first, second = Path(folder, "old.tree"), Path(folder, "new.tree")
        treegen.export(old, first)
        command = [sys.executable, "-m", "treegen", "diff", first, second]
        for name, new in (
            ("the same", old),
            ("four edits", edited(old)),
            ("unrelated", large_tree(1)),
        ):
            treegen.export(new, second)
            headline = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()[
                0
            ]
            seconds = best_time(lambda: subprocess.run(command, capture_output=True), repeats=2)
            table.append((name, f"{seconds:.2f} s", headline))
    print_table(("second tree", "whole command", "result"), table)


if __name__ == "__main__":
    main()
