"""The model that every source makes and every target reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import evaluate
from treegen.ir.conditions import tests_in
from treegen.ir.features import Feature, Label, kind_of
from treegen.ir.floats import Floats, Ints, Precision, Rows
from treegen.ir.links import Link
from treegen.ir.tree import Tree
from treegen.ir.validation import validate
from treegen.runtime.rows import encode_rows

if TYPE_CHECKING:
    from treegen.runtime.walker import Walker

# Rows x trees from which the compiled walker repays the half second that numba takes to load.
_WORTH_COMPILING = 200_000


@dataclass(frozen=True, repr=False)
class Model:
    """One or more trees and how they combine. It is validated when made and never changes.

    raw     = base + each tree's leaf, added in order; divided by `divisor`
    outputs = link(scale * raw)
    label   = the class with the first of the largest raw scores

    A model with a `cutoff` has two classes but one raw score. Its outputs are `1 - p` and `p`,
    and its label is the second class when `raw > cutoff`.
    """

    features: tuple[Feature, ...]
    targets: tuple[str, ...]  # the label's name, or the name of each value of a regression
    classes: tuple[Label, ...] | None
    trees: tuple[Tree, ...]
    precision: Precision = "float64"
    base: tuple[float, ...] = ()  # one for each raw score; zeros if left empty
    average: bool = False
    scale: float = 1.0
    link: Link = "identity"
    cutoff: float | None = None

    # Pictures are a target, which the IR does not import, so the package hands this in.
    _notebook_view: ClassVar[Callable[["Model"], dict[str, str]]]

    def __post_init__(self) -> None:
        base = tuple(float(value) + 0.0 for value in self.base) or (0.0,) * self.n_scores
        object.__setattr__(self, "base", base)
        validate(self)

    @property
    def n_outputs(self) -> int:
        return len(self.targets if self.classes is None else self.classes)

    @property
    def n_scores(self) -> int:
        return self.n_outputs if self.cutoff is None else 1

    @cached_property
    def divisor(self) -> int:
        """How many trees add to each score if the model averages them, else 1."""
        return sum(tree.first_score == 0 for tree in self.trees) if self.average else 1

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        """The positions of the features that some split tests, ascending."""
        used: set[int] = set()
        for tree in self.trees:
            used.update(tree.feature[tree.feature >= 0].tolist())
            for condition in tree.side_table.values():
                used.update(test.feature for test in tests_in(condition))
        return tuple(sorted(used))

    def apply(self, X: Any) -> Ints:
        """The leaf that each row reaches in each tree: [rows, trees]."""
        rows = encode_rows(self.features, X)
        if self._worth_compiling(rows):
            return self._walker.leaves(rows)
        return evaluate.leaves(self, rows)

    def predict_raw(self, X: Any) -> Floats:
        """The scores before the scale and the link: [rows, scores]."""
        rows = encode_rows(self.features, X)
        if self._worth_compiling(rows):
            return self._walker.raw_scores(rows)
        return evaluate.raw_scores(self, evaluate.leaves(self, rows))

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, in the order of `classes`: [rows, classes]."""
        if self.classes is None:
            raise TreegenError("a regression has no probabilities: call predict")
        return evaluate.outputs(self, self.predict_raw(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's label or value; [rows, targets] for a regression with several."""
        rows = encode_rows(self.features, X)
        if self._worth_compiling(rows):
            return self._walker.predictions(rows)
        return evaluate.predictions(self, self.predict_raw(rows))

    @property
    def class_array(self) -> NDArray[Any]:
        dtypes = {"integer": np.int64, "boolean": np.bool_}
        return np.array(self.classes, dtypes.get(kind_of(self.classes), object))

    def _worth_compiling(self, rows: Rows) -> bool:
        walks = len(rows) * len(self.trees)
        return walks * max(1, self.trees[0].depth // 25) >= _WORTH_COMPILING  # long multiway splits

    @cached_property
    def _walker(self) -> "Walker":
        from treegen.runtime.walker import Walker

        return Walker(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_walker"}

    def __repr__(self) -> str:
        leaves = sum(len(tree.leaves) for tree in self.trees)
        task = "regression" if self.classes is None else f"classes={len(self.classes)}"
        return (
            f"<treegen.Model of {', '.join(self.targets)}: {task}, "
            f"features={len(self.features)}, trees={len(self.trees)}, leaves={leaves}>"
        )

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return Model._notebook_view(self)


def check_is_model(model: object) -> None:
    if not isinstance(model, Model):
        raise TreegenError(
            f"expected a treegen model, not a {type(model).__name__}: "
            "make one with treegen.train, treegen.load or treegen.convert"
        )
