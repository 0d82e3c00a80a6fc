"""The `return` statements of one tree -> its leaves."""

import math
from array import array

import numpy as np

from treegen.dsl.grammar import kind_of
from treegen.dsl.header import Outputs
from treegen.dsl.problems import Errors
from treegen.dsl.statements import Statement
from treegen.dsl.syntax import Amounts, Leaf
from treegen.dsl.values import finite_at
from treegen.ir import Leaves
from treegen.ir.costs import cheapest
from treegen.ir.floats import Floats
from treegen.lower.notation import label_text, output_texts


class LeafReader:
    """A tree's leaves all hold one number, all a number for each score, or all a class."""

    def __init__(
        self, outputs: Outputs, costs: Floats | None, errors: Errors, *, for_one_score: bool
    ) -> None:
        self._costs = costs
        self._outputs = outputs
        self._errors = errors
        is_plain_regression = outputs.classes is None and outputs.n_scores == 1
        self.holds_numbers = for_one_score or outputs.has_cutoff or is_plain_regression
        self._holds_classes: bool | None = None  # the first leaf settles it
        self.width = 1 if self.holds_numbers else outputs.n_scores
        # Kept sparse until the end, so that the size is known before the table is made.
        self._cells, self.amounts = array("q"), array("d")
        self.weights = array("d")  # NaN where none is stated

    def add(self, statement: Statement, leaf: Leaf) -> None:
        if self.holds_numbers:
            amounts, weight = self._number(statement, leaf), self._weight(statement, leaf)
        elif leaf.value is None:
            amounts, weight = self._scores(statement, leaf), self._weight(statement, leaf)
        else:
            amounts, weight = self._vote(statement, leaf), 0.0 if leaf.amounts else math.nan
        self._add(amounts, weight)

    def _add(self, amounts: dict[int, float], weight: float) -> None:
        if not self.holds_numbers:
            start = len(self.weights) * self.width
            self._cells.extend([start + column for column in amounts])
        self.amounts.extend(amounts.values())
        self.weights.append(weight)

    def add_if_sound(self, label: str, given: list[tuple[str, str]]) -> bool:
        """A class and its weights, which are finite and not negative, each as it is written."""
        if not self._holds_classes or self._costs is not None:
            return False
        positions = self._outputs.choices.positions
        weights = {positions.get(key, -1): float(weight) for key, weight in given}
        if -1 in weights or len(weights) < len(given) or not any(weights.values()):
            return False
        if _heaviest(weights) != positions.get(label):
            return False
        self._add(weights, 0.0)
        return True

    def leaves(self) -> Leaves:
        weights = np.asarray(self.weights)
        if self.holds_numbers:
            return Leaves.of_scores(self.amounts, weights)
        table = np.zeros((len(weights), self.width))
        table.flat[np.asarray(self._cells)] = self.amounts
        if self._holds_classes:
            return Leaves.of_class_weights(table, decided=np.isnan(weights))
        return Leaves.of_scores(table, weights)

    def _refuse(self, statement: Statement, token: int, message: str) -> dict[int, float]:
        self._errors.add(statement.place(token), message)
        return {}

    def _number(self, statement: Statement, leaf: Leaf) -> dict[int, float]:
        if kind_of(statement.tokens[1]) != "NUMBER":
            role = "predicts a number" if self._outputs.classes is None else "adds to one score"
            return self._refuse(statement, 1, f"this tree {role}: write one, as in `return 1.5`")
        if leaf.amounts is not None:
            return self._refuse(statement, 2, "a number has no class weights: remove the braces")
        return {0: finite_at(statement, 1, self._errors) or 0.0}

    def _weight(self, statement: Statement, leaf: Leaf) -> float:
        if leaf.weight is None:
            return math.nan
        weight = finite_at(statement, leaf.weight, self._errors) or 0.0
        if weight < 0:
            self._refuse(statement, leaf.weight, "a weight cannot be negative: write 0 or more")
        return weight

    def _scores(self, statement: Statement, leaf: Leaf) -> dict[int, float]:
        if self._holds_classes:
            message = "the leaves above return a class: write one before the braces"
            return self._refuse(statement, 1, message)
        self._holds_classes = False
        return self._outputs.choices.amounts(statement, leaf.amounts or (), self._errors)

    def _vote(self, statement: Statement, leaf: Leaf) -> dict[int, float]:
        if self._outputs.classes is None or self._holds_classes is False:
            keys = output_texts(self._outputs.targets, self._outputs.classes)
            example = ", ".join(f"{key}: 0.5" for key in keys[:3])
            message = f"this tree adds to every score: write `return {{{example}}}`"
            return self._refuse(statement, 1, message)
        self._holds_classes = True
        if leaf.weight is not None:
            message = f"a class has its weight in braces: write {{{statement.tokens[1]}: ...}}"
            return self._refuse(statement, leaf.weight - 1, message)
        label = self._outputs.choices.find(statement, 1, self._errors)
        if leaf.amounts is None:
            return {} if label is None else {label: 1.0}
        weights = self._class_weights(statement, leaf.amounts)
        if weights and label is not None and self._costs is not None:
            self._check_cheapest(statement, label, weights)
        elif weights and label is not None:
            self._check_label(statement, label, weights)
        return weights

    def _class_weights(self, statement: Statement, given: Amounts) -> dict[int, float]:
        weights = self._outputs.choices.amounts(statement, given, self._errors)
        if len(weights) < len(given):
            return {}
        for (_, token), weight in zip(given, weights.values(), strict=True):
            if weight < 0:
                return self._refuse(
                    statement, token, "a weight cannot be negative: write 0 or more"
                )
        if not 0 < _total(weights) < math.inf:
            message = "the weights must add up to a finite number above 0: fix or remove them"
            return self._refuse(statement, 2, message)
        return weights

    def _check_cheapest(self, statement: Statement, label: int, weights: dict[int, float]) -> None:
        shares = np.zeros((1, self.width))
        shares[0, list(weights)] = np.divide(list(weights.values()), _total(weights))
        winner = int(cheapest(shares, self._costs)[0])
        if winner != label:
            assert self._outputs.classes is not None
            written, best = statement.tokens[1], label_text(self._outputs.classes[winner])
            message = (
                f"{written} contradicts the costs, by which these weights give {best}. "
                f"To decide for {written}, remove the braces; or else return {best}"
            )
            self._refuse(statement, 1, message)

    def _check_label(self, statement: Statement, label: int, weights: dict[int, float]) -> None:
        total, winner = _total(weights), _heaviest(weights)
        if winner != label:
            assert self._outputs.classes is not None
            written, heaviest = statement.tokens[1], label_text(self._outputs.classes[winner])
            is_tie = weights.get(label, 0) / total == weights[winner] / total
            why = "are tied, so the class declared first wins:" if is_tie else "favour"
            message = (
                f"{written} contradicts its weights, which {why} {heaviest}. "
                f"To decide for {written}, remove the braces; or else return {heaviest}"
            )
            self._refuse(statement, 1, message)


def _heaviest(weights: dict[int, float]) -> int:
    """The model predicts from the shares, and two close weights can round to one share."""
    total = _total(weights)
    return max(sorted(weights), key=lambda position: weights[position] / total)


def _total(weights: dict[int, float]) -> float:
    """Added as the IR does: in class order, and without the compensation of `sum`."""
    total = 0.0
    for position in sorted(weights):
        total += weights[position]
    return total
