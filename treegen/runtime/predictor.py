"""What `Model.predict` and its kin do: read the rows, and choose who evaluates them."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import evaluate
from treegen.ir.floats import Floats, Ints, Rows
from treegen.runtime.rows import RowReader, is_one_row

if TYPE_CHECKING:
    from treegen.ir.model import Model
    from treegen.runtime.contributions import Contributions
    from treegen.runtime.walker import Walker

# In walks of one row through one tree by the reference evaluator:
_LOADING_NUMBA = 200_000
_STARTING_A_TREE = 100
# A caller who brings single rows to this many trees is serving, and wants every answer soon.
_FEWEST_TREES_TO_SERVE = 16


class Predictor:
    """The reference evaluator answers until it has cost as much as loading the walker would."""

    def __init__(self, model: Model, *, may_be_serving: bool = True) -> None:
        self._model, self._may_be_serving = model, may_be_serving
        self._read = RowReader(model.features, model.used_features, model.na).read
        self._spent = 0

    def apply(self, X: Any) -> Ints:
        rows = self._read(X)
        if self._is_for_walker(rows):
            return shaped_like(X, self._walker.leaves(rows))
        return shaped_like(X, evaluate.leaves(self._model, rows))

    def predict_raw(self, X: Any) -> Floats:
        return shaped_like(X, self._raw_scores(self._read(X)))

    def predict_proba(self, X: Any) -> Floats:
        if self._model.classes is None:
            raise TreegenError("a regression has no probabilities: call predict")
        return shaped_like(X, evaluate.outputs(self._model, self._raw_scores(self._read(X))))

    def predict(self, X: Any) -> Any:
        model, rows = self._model, self._read(X)
        if self._is_for_walker(rows):
            return predictions_like(X, self._walker.predictions(rows))
        raw = evaluate.raw_scores(model, evaluate.leaves(model, rows))
        return predictions_like(X, evaluate.predictions(model, raw))

    def contributions(self, X: Any) -> Floats:
        rows = self._read(X)
        return shaped_like(X, self._contributions.of(rows))

    def _raw_scores(self, rows: Rows) -> Floats:
        if self._is_for_walker(rows):
            return self._walker.raw_scores(rows)
        return evaluate.raw_scores(self._model, evaluate.leaves(self._model, rows))

    def _is_for_walker(self, rows: Rows) -> bool:
        if self._spent < _LOADING_NUMBA:
            trees = self._model.trees
            walks = len(trees) * max(1, trees[0].depth // 25)  # long multiway splits
            self._spent += walks * (len(rows) + _STARTING_A_TREE)
            if self._may_be_serving and len(rows) == 1 and len(trees) >= _FEWEST_TREES_TO_SERVE:
                self._spent = _LOADING_NUMBA
        return self._spent >= _LOADING_NUMBA

    @cached_property
    def _walker(self) -> Walker:
        from treegen.runtime.walker import Walker

        return Walker(self._model)

    @cached_property
    def _contributions(self) -> Contributions:
        from treegen.runtime.contributions import Contributions

        return Contributions(self._model)


def shaped_like(X: Any, answers: NDArray[Any]) -> NDArray[Any]:
    """One mapping is one row, and gets that row's answers alone."""
    return answers[0] if is_one_row(X) else answers


def predictions_like(X: Any, predictions: NDArray[Any]) -> Any:
    """One row's label or value has Python's own type, which JSON can write."""
    shaped: Any = shaped_like(X, predictions)
    return shaped.item() if isinstance(shaped, np.generic) else shaped
