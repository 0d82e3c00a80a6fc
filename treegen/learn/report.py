"""The summary of a training run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treegen.ir import Feature, Model
from treegen.learn.importance import importances
from treegen.lower.class_options import costs_text, weighting_note
from treegen.lower.notation import name_text
from treegen.metrics import Scores, aligned, class_lines, cost_and_auc
from treegen.runtime.messages import counted

_MOST_COLUMNS_SHOWN = 40


@dataclass(frozen=True)
class TrainingReport:
    """`str` gives what `treegen train` prints."""

    model: Model
    n_rows: int  # without those that `test_size` set aside
    depth: int  # a multiway split is one level
    algorithm: str
    criterion: str
    prune: str
    ccp_alpha: float | None  # if cross-validation chose it
    test: Scores | None
    cv: Scores | None
    training: Scores | None = None  # on the rows that it learnt from, if there are costs
    trace: str | None = None

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each feature's share of the impurity that the tree removes."""
        if np.isnan(self.model.trees[0].leaves.weights).all():  # it was all written by hand
            return {feature.name: 0.0 for feature in self.model.features}
        return importances(self.model, self.criterion)

    def __str__(self) -> str:
        model, tree = self.model, self.model.trees[0]
        task = "regression" if model.classes is None else "classification"
        if model.classes is not None:
            task += f", {len(model.classes):,} {'class' if len(model.classes) == 1 else 'classes'}"
        method = f"{self.algorithm.upper()} by {self.criterion}, "
        method += "no pruning" if self.prune == "none" else f"{self.prune} pruning"
        if self.ccp_alpha is not None:
            method += f" at alpha {self.ccp_alpha:.6g}"
        leaves = f"{len(tree.leaves):,} {'leaf' if len(tree.leaves) == 1 else 'leaves'}"
        facts = [
            ["target", f"{name_text(model.targets[0])}: {task}"],
            ["data", f"{counted(self.n_rows, 'row')}, {counted(len(model.features), 'feature')}"],
            ["method", method],
            ["tree", f"{leaves}, depth {self.depth}, {model.precision}"],
        ]
        if note := weighting_note(model):
            facts.append(["weights", note])
        if model.costs:
            facts.append(["costs", costs_text(model.costs)])
        by_class = []
        for name, scores in (("train", self.training), ("test", self.test), ("cv", self.cv)):
            if scores is not None:
                facts.append(
                    [name, _in_a_line(scores, "row" if name == "train" else "held-out row")]
                )
                if lines := class_lines(scores, f"{name}: class"):
                    by_class += ["", *lines]
        trace = [self.trace] if self.trace else []
        return "\n".join([*trace, *aligned(facts), *by_class, "", *self._columns()])

    def _columns(self) -> list[str]:
        features = self.model.features
        by_importance = sorted(features, key=lambda feature: -self.importances[feature.name])
        shown = by_importance[:_MOST_COLUMNS_SHOWN]
        rows = [
            [name_text(feature.name), _type(feature), f"{self.importances[feature.name]:.3f}"]
            for feature in shown
        ]
        lines = aligned([["feature", "type", "importance"], *rows])
        if rest := by_importance[len(shown) :]:
            numbers = sum(feature.categories is None for feature in rest)
            lines.append(f"and {len(rest):,} more, of which {numbers:,} are numbers")
        return lines


def _type(feature: Feature) -> str:
    if feature.categories is None:
        return "number"
    return f"category ({feature.kind}, {counted(len(feature.categories), 'value')})"


def _in_a_line(scores: Scores, noun: str) -> str:
    rows = f"on {counted(scores.n_rows, noun)}"
    if scores.accuracy is not None:
        more = [f", {name} {figure}" for name, figure in cost_and_auc(scores)]
        return "".join([f"accuracy {scores.accuracy:.4f} {rows}", *more])
    return f"RMSE {scores.rmse:.6g}, MAE {scores.mae:.6g}, R2 {scores.r2:.4f} {rows}"
