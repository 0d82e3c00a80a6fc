"""Several models side by side, and the arithmetic that makes one output of theirs."""

import re
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, count
from typing import Any, NamedTuple

from treegen.errors import TreegenError
from treegen.importers.imported import Imported, Part, as_labels, regression
from treegen.importers.intake import common_intakes
from treegen.importers.sample import Sample, is_stand_in
from treegen.ir import Label, Leaves, Link, Model, Sum, Tree
from treegen.ir.expressions import Expression, Read, apply, read, reads_of
from treegen.ir.output import Formula, Output, placed_sums
from treegen.ir.transforms import on_same_columns, unused_name

_LONGEST_CHAIN = 16
_LONGEST_NAME = 60


class Member(NamedTuple):
    name: str  # starts the names of its scores and steps
    source: Any
    imported: Imported

    @property
    def model(self) -> Model:
        return self.imported.model

    @property
    def has_decision(self) -> bool:
        return hasattr(self.source, "decision_function")


def import_members(
    sources: Iterable[tuple[str, Any]], sample: Sample | None, *, classifiers: bool
) -> Generator[Part, Imported, list[Member]]:
    members = []
    for name, source in sources:
        place = f"the estimator {name!r}" if name else "its estimator"
        imported = yield Part(source, sample, place)
        if (imported.model.classes is not None) != classifiers:
            wanted = "classifier" if classifiers else "regression"
            raise TreegenError(f"{place}, a {type(source).__name__}, must be a {wanted}")
        members.append(Member(name, source, imported))
    return members


def numbered(word: str, sources: Sequence[Any]) -> list[tuple[str, Any]]:
    return [(f"{word}_{n}" if len(sources) > 1 else "", each) for n, each in enumerate(sources)]


class Panel:
    """The members' trees over one list of columns, and a growing list of named steps.

    Expressions read the members' raw scores, in order, and then the steps. A member is given by
    its position.
    """

    def __init__(self, members: Sequence[Member]) -> None:
        self.members = _with_same_names(members)
        self.models = on_same_columns([each.model for each in self.members])
        *self._firsts, self.n_scores = accumulate((m.n_scores for m in self.models), initial=0)
        self._taken: set[str] = set()
        self._steps: list[tuple[str, Expression]] = []
        self._embedded: dict[tuple[int, Output], Formula] = {}
        self.sums = [
            replace(each, name=self._new_name(member.name, each.name))
            for member in self.members
            for each in member.model.sums
        ]
        self.trees = [
            replace(tree, first_score=first + tree.first_score) if first else tree
            for first, model in zip(self._firsts, self.models, strict=True)
            for tree in model.trees
        ]

    def named(self, expression: Expression, *words: object) -> Expression:
        """The expression as a step, so that it is computed once and the text explains it."""
        if len(expression) == 1:
            return expression
        self._steps.append((self._new_name(*words), expression))
        return read(self.n_scores + len(self._steps) - 1)

    def raw(self, member: int) -> list[Expression]:
        return [read(self._firsts[member] + n) for n in range(self.models[member].n_scores)]

    def values(self, member: int) -> list[Expression]:
        """Its `predict_proba`, or a regression's `predict`."""
        return list(self._embed(member, self.models[member].output).values)

    def ranks(self, member: int) -> list[Expression]:
        formula = self._embed(member, self.models[member].costed_output)
        return list(formula.ranks or formula.values)

    def decision(self, member: int) -> list[Expression]:
        """Its `decision_function`: one number for two classes, or else one for each."""
        formula = self.members[member].imported.decision
        return self.raw(member) if formula is None else list(self._embed(member, formula).values)

    def response(self, member: int) -> list[Expression]:
        """What scikit-learn ranks and calibrates by. Of two classes, only the second has one."""
        if self.members[member].has_decision:
            return self.decision(member)
        values = self.values(member)
        return values[1:] if len(values) == 2 else values

    def total(self, terms: Sequence[Expression]) -> Expression:
        """Added strictly in order, as NumPy adds them: another order would break ties."""
        total = terms[0]
        for number, term in enumerate(terms[1:], 1):
            total = total if number % _LONGEST_CHAIN else self.named(total, "subtotal")
            total = apply("add", total, term)
        return total

    def means(
        self, by_member: Sequence[Sequence[Expression]], weights: Sequence[float] | None = None
    ) -> list[Expression]:
        weights = [1.0] * len(by_member) if weights is None else weights
        if len(set(map(len, by_member))) > 1:
            raise TreegenError("its estimators differ in their classes or targets")
        totals = [
            self.total([times(*pair) for pair in zip(weights, terms, strict=True)])
            for terms in zip(*by_member, strict=True)
        ]
        divisor = sum(weights)
        return totals if divisor == 1 else [apply("divide", each, divisor) for each in totals]

    def applied(self, link: Link, scores: Sequence[Expression], prefix: str = "") -> Formula:
        """The values and ranks that the link makes of these scores."""
        formula = link.as_formula(len(scores))
        steps = tuple((name.replace("second", "p"), step) for name, step in formula.steps)
        return self._substituted(replace(formula, steps=steps), scores, prefix)

    def classifier(
        self,
        classes: Iterable[Any],
        values: Sequence[Expression],
        ranks: Sequence[Expression] = (),
        decision: Sequence[Expression] = (),
    ) -> Imported:
        labels = as_labels(classes, "the classes")
        return self._finished(self.models[0].targets, labels, values, ranks, decision)

    def regression(self, values: Sequence[Expression]) -> Imported:
        return self._finished(regression(len(values)).targets, None, values, (), ())

    def linked(
        self,
        link: Link,
        only_sum: Sum,
        classes: Iterable[Any] | None = None,
        trees: Sequence[Tree] | None = None,
    ) -> Imported:
        """A model that needs no formula, from all the members' trees or from these."""
        labels = None if classes is None else as_labels(classes, "the classes")
        targets = regression(only_sum.width).targets if labels is None else self.models[0].targets
        return self._imported(targets, labels, trees or self.trees, [only_sum], link)

    def formula(self, values: Sequence[Expression], ranks: Sequence[Expression] = ()) -> Formula:
        """With only the steps that it needs."""
        return self._formula(values, ranks, {n: n for n in range(self.n_scores)}, self.n_scores)

    def scores_read(self, expressions: Iterable[Expression]) -> list[int]:
        return [index for index in self._needed(expressions) if index < self.n_scores]

    def _finished(
        self,
        targets: tuple[str, ...],
        classes: tuple[Label, ...] | None,
        values: Sequence[Expression],
        ranks: Sequence[Expression],
        decision: Sequence[Expression],
    ) -> Imported:
        """A sum has one score, or one for each output. Any other is taken apart."""
        wanted = set(self.scores_read([*values, *ranks, *decision]))
        sums: list[Sum] = []
        moved: dict[int, int] = {}
        apart: set[int] = set()
        own_sums = [
            (first + at, each.width)
            for first, model in zip(self._firsts, self.models, strict=True)
            for each, at in placed_sums(model)
        ]
        for each, (first, width) in zip(self.sums, own_sums, strict=True):
            scores = list(range(first, first + width))
            if width in (1, len(values)):
                sums.append(each)
            else:
                apart.update(scores)
                scores = [score for score in scores if score in wanted]
                for at in (score - first for score in scores):
                    name = each.name if len(scores) == 1 else self._new_name(each.name, at)
                    sums.append(Sum((each.base[at],), each.average, name))
            moved.update(zip(scores, count(len(moved))))
        trees: list[Tree] = []
        for tree in self.trees:
            first, leaves = tree.first_score, tree.leaves
            if first not in apart and (leaves.class_weights is None or leaves.width == len(values)):
                trees.append(replace(tree, first_score=moved[first]))
                continue
            for at in (at for at in range(leaves.width) if first + at in moved):
                column = Leaves(leaves.scores[:, at : at + 1], leaves.weights, None)
                trees.append(replace(tree, leaves=column, first_score=moved[first + at]))
        output = self._formula(values, ranks, moved, len(moved))
        imported = self._imported(targets, classes, trees, sums, output)
        if not decision:
            return imported
        return replace(imported, decision=self._formula(decision, (), moved, len(moved)))

    def _imported(
        self,
        targets: tuple[str, ...],
        classes: tuple[Label, ...] | None,
        trees: Sequence[Tree],
        sums: Sequence[Sum],
        output: Output,
    ) -> Imported:
        first = self.models[0]
        if isinstance(output, Link):
            sums = [replace(each, name="") for each in sums]
        model = Model(
            features=first.features,
            targets=targets,
            classes=classes,
            trees=tuple(trees),
            precision=first.precision,
            sums=tuple(sums),
            output=output,
            lets=first.lets,
        )
        intakes = common_intakes(each.imported.intakes for each in self.members)
        return Imported(model, (), intakes=intakes)

    def _needed(self, expressions: Iterable[Expression]) -> list[int]:
        """The scores and steps that these read, themselves or through steps, ascending."""
        needed = {index for each in expressions for index in reads_of(each)}
        for index, (_, step) in reversed(list(enumerate(self._steps, self.n_scores))):
            needed.update(reads_of(step) if index in needed else ())
        return sorted(needed)

    def _formula(
        self,
        values: Sequence[Expression],
        ranks: Sequence[Expression],
        scores: Mapping[int, int],
        n_scores: int,
    ) -> Formula:
        kept = [index for index in self._needed([*values, *ranks]) if index >= self.n_scores]
        moved = {**scores, **dict(zip(kept, count(n_scores)))}

        def renumbered(expression: Expression) -> Expression:
            return tuple(Read(moved[s.index]) if isinstance(s, Read) else s for s in expression)

        steps = (self._steps[index - self.n_scores] for index in kept)
        return Formula(
            tuple((name, renumbered(step)) for name, step in steps),
            tuple(map(renumbered, values)),
            tuple(map(renumbered, ranks)),
        )

    def _embed(self, member: int, output: Output) -> Formula:
        if (member, output) not in self._embedded:
            raw, name = self.raw(member), self.members[member].name
            self._embedded[member, output] = (
                self.applied(output, raw, name)
                if isinstance(output, Link)
                else self._substituted(output, raw, name)
            )
        return self._embedded[member, output]

    def _substituted(self, formula: Formula, scores: Sequence[Expression], prefix: str) -> Formula:
        """Its values and ranks over these scores. Its steps become the panel's."""
        known = list(scores)

        def placed(expression: Expression) -> Expression:
            terms = (known[s.index] if isinstance(s, Read) else (s,) for s in expression)
            return tuple(step for term in terms for step in term)

        for name, step in formula.steps:
            known.append(self.named(placed(step), prefix, name))
        return Formula((), tuple(map(placed, formula.values)), tuple(map(placed, formula.ranks)))

    def _new_name(self, *words: object) -> str:
        parts = re.findall(r"[A-Za-z0-9]+", " ".join(map(str, words)))
        name = "_".join(parts)[:_LONGEST_NAME] or "raw"
        self._taken.add(name := unused_name(name if name[0].isalpha() else f"n{name}", self._taken))
        return name


def times(factor: float, expression: Expression) -> Expression:
    return expression if factor == 1 else apply("multiply", factor, expression)


def plus(expression: Expression, constant: float) -> Expression:
    if constant == 0:
        return expression
    return apply("add" if constant > 0 else "subtract", expression, abs(constant))


def _with_same_names(members: Sequence[Member]) -> list[Member]:
    """Each library names an array's columns its own way, and LightGBM writes `_` for a space."""
    lists = list(dict.fromkeys(tuple(f.name for f in each.model.features) for each in members))
    if len(lists) == 1:
        return list(members)
    named = [names for names in lists if not all(map(is_stand_in, names, count()))]
    spaced = {name.replace(" ", "_"): name for names in named for name in names if " " in name}
    renamed = []
    for member in members:
        old = own = tuple(feature.name for feature in member.model.features)
        if old not in named:
            unnamed = tuple(f"x{n}" for n in range(len(old)))
            own = next((names for names in named if len(names) == len(old)), unnamed)
        new = [name if spaced.get(name, name) in own else spaced.get(name, name) for name in own]
        features = (
            replace(f, name=name) for f, name in zip(member.model.features, new, strict=True)
        )
        intakes = member.imported.intakes
        imported = replace(
            member.imported,
            model=replace(member.model, features=tuple(features)),
            intakes={b: intakes[a] for a, b in zip(old, new, strict=True) if a in intakes},
        )
        renamed.append(member._replace(imported=imported))
    return renamed
