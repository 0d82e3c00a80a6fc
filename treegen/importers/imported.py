"""What an importer hands back, and how a source's trees and outputs become a model."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.errors import TreegenError
from treegen.importers.intake import Intake
from treegen.importers.sample import Sample
from treegen.ir import Condition, Feature, Label, Leaves, Let, Link, Model, Sum, Tree
from treegen.ir.floats import Bools, Floats, Precision
from treegen.ir.output import Formula, LinkName, scores_for
from treegen.ir.tree import preorder

Indices = NDArray[np.int64]

# The raw score at which each link gives one half.
_EVEN_ODDS: dict[LinkName, float] = {"identity": 0.5, "sigmoid": 0.0, "step": 0.0}


class SourceTree(NamedTuple):
    tree: Tree
    leaf_ids: Indices  # by our leaf number: what the library calls that leaf


@dataclass(frozen=True)
class Imported:
    model: Model
    leaf_ids: tuple[Indices, ...]  # by tree
    # The columns whose categories the library knows by name, each with the library's own values.
    named_columns: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    rounds_integers: bool = False  # the library will be given an array that it casts to float32
    round_ends: tuple[int, ...] = ()  # of a booster: how many trees it had after each round
    best_round: int | None = None  # how many rounds early stopping chose
    lacks_labels: bool = False  # its classes are positions, and may have had other labels
    decision: Formula | None = None  # its `decision_function`, where that is not the raw scores
    intakes: Mapping[str, Intake] = field(default_factory=dict)  # by the feature's name
    # For each tree of a nested object's parts. XGBoost adds in float32, and reads the absent
    # entries of a sparse matrix as missing.
    from_xgboost: tuple[bool, ...] = ()


class Part(NamedTuple):
    """A fitted object inside another."""

    fitted: Any
    sample: Sample | None
    place: str  # for messages, such as "step 'model'"


# The importer of an object that holds others is a generator. It yields each part, is sent its
# import, and returns the whole. A bare model takes its columns as the parts take theirs.
Unwrapping = Generator[Part, Imported, Imported | Model]


class Head(NamedTuple):
    """How raw scores become a prediction. Make one with `regression` or `classification`."""

    targets: tuple[str, ...]
    classes: tuple[Label, ...] | None
    output: Link

    def with_cutoff(self, cutoff: float) -> "Head":
        return self._replace(output=replace(self.output, cutoff=cutoff))


def regression(n_scores: int, link: LinkName = "identity", scale: float = 1.0) -> Head:
    targets = ("value",) if n_scores == 1 else tuple(f"value_{n}" for n in range(n_scores))
    return Head(targets, None, Link(link, scale))


def classification(
    classes: Iterable[Any], n_scores: int, link: LinkName = "identity", scale: float = 1.0
) -> Head:
    """With one score for two classes, the second wins when its probability is above one half."""
    labels = as_labels(classes, "the classes")
    if len(labels) == 1 and link != "identity":
        raise TreegenError("a boosted classifier that saw only one class is not supported")
    if len(labels) == n_scores:
        return Head(("label",), labels, Link(link, scale))
    if (len(labels), n_scores) != (2, 1):
        raise TreegenError(f"the model has {len(labels)} classes but {n_scores} score(s)")
    if link not in _EVEN_ODDS:
        raise TreegenError(f"a classifier whose objective has the {link} link is not supported")
    return Head(("label",), labels, Link(link, scale, _EVEN_ODDS[link]))


def not_fitted() -> TreegenError:
    return TreegenError("it is not fitted: call its fit method first")


def require_fitted(source: Any, attribute: str) -> None:
    if not hasattr(source, attribute):
        raise not_fitted()


def column_names(estimator: Any) -> list[str]:
    """Of a fitted scikit-learn object."""
    unnamed = [f"x{n}" for n in range(estimator.n_features_in_)]
    return list(map(str, getattr(estimator, "feature_names_in_", unnamed)))


def as_labels(values: Iterable[Any], what: str) -> tuple[Label, ...]:
    """Classes or categories as plain Python values. A whole-number float becomes an integer."""
    labels: list[Label] = []
    for value in values:
        plain = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
        if isinstance(plain, float) and plain.is_integer():
            plain = int(plain)
        if not isinstance(plain, str | int):
            raise TreegenError(
                f"{what} must be text, whole numbers or booleans, but one is {plain!r}"
            )
        labels.append(plain)
    return tuple(labels)


def scored_leaves(scores: ArrayLike, weights: ArrayLike | None) -> Leaves:
    """Weights are only notes, so odd ones (a custom loss may give them) are left out."""
    stated = np.asarray([] if weights is None else weights, np.float64)
    usable = stated.shape == np.shape(scores)[:1] and (np.isfinite(stated) & (stated >= 0)).all()
    return Leaves.of_scores(scores, stated if usable else None)


@dataclass(frozen=True)
class Nodes:
    """A source's tree by its own node numbers, as `Tree.from_links` takes them."""

    true_child: Indices  # negative at a leaf
    false_child: Indices
    feature: Indices
    threshold: Floats
    missing: Bools
    conditions: Mapping[int, Condition]

    def leaves_in_order(self) -> Indices:
        """The nodes that are leaves, by our leaf number."""
        order = preorder(self.true_child, self.false_child)
        return order[self.true_child[order] < 0].astype(np.int64)

    def tree(self, leaves: Leaves, leaf_nodes: Indices, first_score: int = 0) -> Tree:
        """The tree in which node `leaf_nodes[n]` holds row `n` of `leaves`."""
        leaf_row = np.full(len(self.true_child), -1)
        leaf_row[leaf_nodes] = np.arange(len(leaf_nodes))
        return Tree.from_links(
            **vars(self), leaves=leaves, leaf_row=leaf_row, first_score=first_score
        )


def assemble(
    features: Sequence[Feature],
    trees: Sequence[SourceTree],
    head: Head,
    precision: Precision,
    *,
    base: Iterable[float] = (),
    average: bool = False,
    named_columns: Mapping[int, Sequence[Any]] | None = None,
    trees_a_round: int | None = None,
    lets: Iterable[Let] = (),
) -> Imported:
    width = scores_for(head.output, len(head.classes or head.targets))
    model = Model(
        features=tuple(features),
        trees=tuple(each.tree for each in trees),
        precision=precision,
        lets=tuple(lets),
        sums=(Sum(tuple(base) or (0.0,) * width, average),),
        **head._asdict(),
    )
    leaf_ids = tuple(each.leaf_ids for each in trees)
    ends = range(trees_a_round, len(trees) + 1, trees_a_round) if trees_a_round else ()
    return Imported(model, leaf_ids, named_columns or {}, round_ends=tuple(ends))
