"""The model that every source makes and every target reads."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir.comments import Comment, HeaderKey
from treegen.ir.costs import Costs, checked_costs, cost_matrix, with_costs
from treegen.ir.features import Feature, Label, kind_of
from treegen.ir.floats import Floats, Ints, Precision
from treegen.ir.lets import Let
from treegen.ir.output import Link, Output, Sum, scores_for
from treegen.ir.requirements import Requirement
from treegen.ir.tree import Tree
from treegen.ir.validation import validate

if TYPE_CHECKING:
    from treegen.runtime.predictor import Predictor

_IDENTITY = Link()


@dataclass(frozen=True, repr=False)
class Model:
    """Trees, and what comes before and after them. It is validated when made and never changes.

    row -> features -> columns -> trees -> sums -> outputs and label

    Callers pass the `features`. Tests read the `columns`, which are the features and then the
    `lets`. Each tree adds its leaf to raw scores of one of the `sums`, in order, and `output`
    turns the raw scores into predictions.
    """

    features: tuple[Feature, ...]
    targets: tuple[str, ...]  # the label's name, or the name of each value of a regression
    classes: tuple[Label, ...] | None
    trees: tuple[Tree, ...]
    precision: Precision = "float64"
    sums: tuple[Sum, ...] = ()  # if left empty, one that starts at zero
    output: Output = _IDENTITY
    lets: tuple[Let, ...] = ()
    # By class: what training multiplied its rows' weights by. Empty if that is 1 for all.
    class_factors: tuple[float, ...] = ()
    comments: Mapping[HeaderKey, Comment] = field(default_factory=dict, compare=False)
    # A person's own text for some tests, lets and requirements, by the text that means the same.
    spellings: Mapping[str, str] = field(default_factory=dict, compare=False, kw_only=True)
    row_weight: str = field(default="", compare=False)  # the column that weighed the training rows
    na: tuple[str, ...] | None = None  # the cells that meant missing in it, if not the usual ones
    costs: Costs = field(default_factory=dict)
    requirements: tuple[Requirement, ...] = ()

    def __post_init__(self) -> None:
        if not self.sums:
            width = scores_for(self.output, self.n_outputs)
            object.__setattr__(self, "sums", (Sum((0.0,) * width),))
        factors = tuple(float(factor) + 0.0 for factor in self.class_factors)
        object.__setattr__(self, "class_factors", () if set(factors) == {1} else factors)
        object.__setattr__(self, "costs", checked_costs(self.costs, self.classes))
        validate(self)

    @property
    def n_outputs(self) -> int:
        return len(self.targets if self.classes is None else self.classes)

    @property
    def n_scores(self) -> int:
        return len(self.base)

    @cached_property
    def base(self) -> tuple[float, ...]:
        """Where each raw score starts."""
        return tuple(value for each in self.sums for value in each.base)

    @cached_property
    def divisors(self) -> tuple[int, ...]:
        """By raw score: how many trees add to it if its sum averages them, else 1."""
        n_trees = Counter(tree.first_score for tree in self.trees)
        found: list[int] = []
        for each in self.sums:
            found += [n_trees[len(found)] if each.average else 1] * each.width
        return tuple(found)

    @property
    def is_average(self) -> bool:
        """Whether the raw scores are the mean of all the trees, as in a forest."""
        return len(self.sums) == 1 and self.sums[0].average

    @cached_property
    def cost_matrix(self) -> Floats | None:
        """[truth, predicted], or None if every mistake costs the same."""
        return cost_matrix(self.costs, self.classes) if self.costs and self.classes else None

    @cached_property
    def costed_output(self) -> Output:
        """The output with the costs in its ranks. It is what decides the label."""
        if self.cost_matrix is None:
            return self.output
        gives_shares = (
            self.output == _IDENTITY
            and not any(self.base)
            and (self.is_average or len(self.trees) == 1)
            and all(tree.leaves.class_weights is not None for tree in self.trees)
        )
        return with_costs(self.output, self.n_scores, self.cost_matrix, gives_shares)

    @cached_property
    def columns(self) -> tuple[Feature, ...]:
        return (*self.features, *(Feature(let.name) for let in self.lets))

    @cached_property
    def used_columns(self) -> tuple[int, ...]:
        """The positions of the columns that some test reads, itself or through a let, ascending."""
        used: set[int] = set()
        for tree in self.trees:
            used.update(tree.feature[tree.feature >= 0].tolist())
            used.update(test.feature for test in tree.side_tests)
        for column, let in reversed(list(enumerate(self.lets, len(self.features)))):
            used.update(let.operands if column in used else ())
        return tuple(sorted(used))

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        return tuple(column for column in self.used_columns if column < len(self.features))

    @property
    def used_lets(self) -> tuple[int, ...]:
        """As columns, in the order in which to compute them."""
        return self.used_columns[len(self.used_features) :]

    def apply(self, X: Any) -> Ints:
        """The leaf that each row reaches in each tree: [rows, trees]."""
        return self._predictor.apply(X)

    def predict_raw(self, X: Any) -> Floats:
        """The scores before the scale and the link: [rows, scores]."""
        return self._predictor.predict_raw(X)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, in the order of `classes`: [rows, classes]."""
        return self._predictor.predict_proba(X)

    def contributions(self, X: Any) -> Floats:
        """SHAP values, which add up to `predict_raw`: [rows, features + 1, scores], base last."""
        return self._predictor.contributions(X)

    def predict(self, X: Any) -> Any:
        """Each row's label or value; [rows, targets] for a regression with several.

        Here and in the methods above, one mapping is one row, and its answer has no axis of rows.
        """
        return self._predictor.predict(X)

    @property
    def class_array(self) -> NDArray[Any]:
        dtypes = {"integer": np.int64, "boolean": np.bool_}
        return np.array(self.classes, dtypes.get(kind_of(self.classes), object))

    @cached_property
    def _predictor(self) -> "Predictor":
        from treegen.runtime.predictor import Predictor

        return Predictor(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_predictor"}

    def __repr__(self) -> str:
        leaves = sum(len(tree.leaves) for tree in self.trees)
        task = "regression" if self.classes is None else f"classes={len(self.classes)}"
        return (
            f"<treegen.Model of {', '.join(self.targets)}: {task}, "
            f"features={len(self.features)}, trees={len(self.trees)}, leaves={leaves}>"
        )

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        # By name, since pictures are a target and the IR depends on none.
        return dict(import_module("treegen.exporters.picture.files").notebook_view(self))


def check_is_model(model: object) -> None:
    if not isinstance(model, Model):
        raise TreegenError(
            f"expected a treegen model, not a {type(model).__name__}: "
            "make one with treegen.train, treegen.load or treegen.convert"
        )
