"""How leaves add up to raw scores, and how those become outputs and a label."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from treegen.ir.expressions import (
    OPERATIONS,
    Apply,
    Expression,
    Number,
    apply,
    evaluate_expression,
    read,
)
from treegen.ir.floats import Floats

if TYPE_CHECKING:
    from treegen.ir.model import Model

LinkName = Literal["identity", "sigmoid", "softmax", "exp", "softplus", "signed_square", "step"]
LINK_NAMES: tuple[LinkName, ...] = get_args(LinkName)
_LONGEST_CHAIN = 16  # parsers recurse along `a + b + c`, so a longer one is bracketed in groups


@dataclass(frozen=True)
class Sum:
    """A group of trees, and the consecutive raw scores that they add to."""

    base: tuple[float, ...]  # where each of its scores starts
    average: bool = False  # if so, each score is divided by the number of its trees
    name: str = field(default="", compare=False)  # what a formula's text calls it, if anything yet

    def __post_init__(self) -> None:
        object.__setattr__(self, "base", tuple(float(value) + 0.0 for value in self.base))

    @property
    def width(self) -> int:
        return len(self.base)


@dataclass(frozen=True)
class Link:
    """The usual output of one sum: `name(scale * raw)`.

    With a `cutoff`, two classes share one raw score. The outputs are then `1 - p` and `p`, and
    the label is the second class when `raw > cutoff`.
    """

    name: LinkName = "identity"
    scale: float = 1.0
    cutoff: float | None = None

    def values_of(self, raw: Floats) -> Floats:
        with np.errstate(over="ignore"):
            linked = self.scale * raw
            if self.name == "softmax":
                powers = np.exp(linked - linked.max(axis=1, keepdims=True))
                linked = powers / powers.sum(axis=1, keepdims=True)
            elif self.name != "identity":
                linked = OPERATIONS[self.name].evaluate(linked)
        return linked if self.cutoff is None else np.hstack([1 - linked, linked])

    def ranks_of(self, raw: Floats) -> Floats:
        """The raw scores themselves, so that no rounding in the link can change a label."""
        return raw if self.cutoff is None else np.c_[np.full(len(raw), self.cutoff), raw]

    def as_formula(self, n_scores: int) -> "Formula":
        return _of_link(self, n_scores)


@dataclass(frozen=True)
class Formula:
    """Any other output, as expressions over the raw scores and earlier steps."""

    steps: tuple[tuple[str, Expression], ...]  # named, for what several expressions share
    values: tuple[Expression, ...]  # one for each class or target
    ranks: tuple[Expression, ...] = ()  # one for each class; none if the values pick the label

    def values_of(self, raw: Floats) -> Floats:
        return self._evaluate(self.values, raw)

    def ranks_of(self, raw: Floats) -> Floats:
        return self._evaluate(self.ranks or self.values, raw)

    def _evaluate(self, expressions: tuple[Expression, ...], raw: Floats) -> Floats:
        known = list(raw.T)
        for _, expression in self.steps:
            known.append(evaluate_expression(expression, known))
        return np.column_stack([evaluate_expression(each, known) for each in expressions])


# Both map raw scores, [rows, scores], to `values_of`: class probabilities or a regression's values;
# and to `ranks_of`: a number for each class, of which the first largest is the label.
Output = Link | Formula


def scores_for(output: Output, n_outputs: int) -> int:
    """How many raw scores a link takes."""
    return 1 if isinstance(output, Link) and output.cutoff is not None else n_outputs


def _of_link(link: Link, n_scores: int) -> Formula:
    raw = tuple(map(read, range(n_scores)))
    steps: list[tuple[str, Expression]] = []

    def named(name: str, expression: Expression) -> Expression:
        steps.append((name, expression))
        return read(n_scores + len(steps) - 1)

    values = [each if link.scale == 1 else apply("multiply", link.scale, each) for each in raw]
    if link.name == "softmax":
        largest = named("largest", reduced("max", values))
        powers = [
            named(f"power_{number}", apply("exp", apply("subtract", each, largest)))
            for number, each in enumerate(values)
        ]
        total = named("total", reduced("add", powers))
        values = [apply("divide", power, total) for power in powers]
    elif link.name != "identity":
        values = [apply(link.name, each) for each in values]
    if link.cutoff is None:
        return Formula(tuple(steps), tuple(values), raw)
    second = named("second", values[0])
    ranks = ((Number(float(link.cutoff)),), *raw)
    return Formula(tuple(steps), (apply("subtract", 1, second), second), ranks)


def reduced(operation: str, terms: Sequence[Expression]) -> Expression:
    while len(terms) > 1:
        groups = (terms[n : n + _LONGEST_CHAIN] for n in range(0, len(terms), _LONGEST_CHAIN))
        terms = [reduce(lambda a, b: (*a, *b, Apply(operation)), group) for group in groups]
    return terms[0]


def placed_sums(model: "Model") -> list[tuple[Sum, int]]:
    """Each sum, with the position of its first raw score."""
    firsts = accumulate((each.width for each in model.sums), initial=0)
    return list(zip(model.sums, firsts, strict=False))


def score_reach(model: "Model") -> Floats:
    """By score: no sum of the base and a leaf of each tree is further from zero."""
    reach: Floats = np.abs(model.base)
    for tree in model.trees:
        scores = tree.leaves.scores  # may be huge, and np.abs would copy it
        reach[tree.score_columns] += np.maximum(scores.max(axis=0), -scores.min(axis=0))
    return reach
