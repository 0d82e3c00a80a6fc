"""A row's strongest reasons: the rule that decided it, or the features that pushed it furthest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from treegen.ir import Link, Model, Tree, evaluate
from treegen.ir.comments import NO_COMMENT
from treegen.ir.conditions import combine, opposite, tests_in
from treegen.ir.floats import Bools, Floats, Ints, Rows
from treegen.ir.lets import inputs_behind
from treegen.lower.notation import Cell, cell_text, cells_of, condition_text, name_text

if TYPE_CHECKING:
    from treegen.runtime.contributions import Contributions

_NUMBERS_AT_ONCE = 1 << 21
_ROUNDING = 1e-12  # an effect below this share of the row's largest is no reason
_MOST_FAILED_TESTS = 4  # that are spelt out for an `else`


@dataclass(frozen=True)
class Reason:
    """Either a feature with its value, or a hand-written rule with its comment."""

    feature: str | None = None
    value: Cell = None
    rule: str | None = None
    comment: str = ""
    effect: float | None = None  # towards the predicted class; None if a rule decided alone
    target: str | None = None  # in a regression with several
    is_against: bool = False  # true if it speaks for another class than the predicted one

    def __str__(self) -> str:
        return self._text(name_text(self.feature or ""), cell_text(self.value))

    @property
    def plain(self) -> str:
        """Without the quotes and escapes of the text format, for a cell of a table."""
        value = self.value if isinstance(self.value, str) else cell_text(self.value)
        return self._text(self.feature or "", value)

    def _text(self, feature: str, value: str) -> str:
        if self.rule is not None:
            return f"rule: {self.rule}" + f" ({self.comment})" * bool(self.comment)
        target = "" if self.target is None else f" on {name_text(self.target)}"
        return "despite " * self.is_against + f"{feature} = {value} ({self.effect:+.3g}{target})"


class Reasons:
    def __init__(self, model: Model, *, is_text: bool) -> None:
        """`is_text` says that the model was read from a `.tree` file."""
        self._model = model
        self._rule_leaves = _rule_leaves(model, is_text)
        self._inputs_of = inputs_behind(model)
        self._rule_at = cache(self._rule)

    def of(self, rows: Rows, count: int) -> Iterator[tuple[Reason, ...]]:
        """For each row up to `count`, the strongest first."""
        model = self._model
        size = max(1, _NUMBERS_AT_ONCE // ((len(model.features) + 1) * model.n_scores))
        for first in range(0, len(rows), size):
            yield from self._of_block(rows[first : first + size], count)

    def deciding_rule(self, leaf: int) -> tuple[Reason, ...]:
        """In a model of one tree: the rule behind this leaf, if a person wrote it."""
        is_rule = self._rule_leaves and self._rule_leaves[0][leaf]
        return (self._rule_at(0, leaf)[0],) if is_rule else ()

    @cached_property
    def _contributions(self) -> "Contributions":
        """A tree of nothing but rules is told as rules, and gives no feature its credit."""
        from treegen.runtime.contributions import Contributions

        written = {number for number, is_rule in self._rule_leaves.items() if is_rule.all()}
        return Contributions(self._model, without=written)

    def _of_block(self, rows: Rows, count: int) -> Iterator[tuple[Reason, ...]]:
        model = self._model
        shares = self._contributions.of(rows)
        raw, base = model.predict_raw(rows), shares[:, -1]
        effects = _effects(model, raw, base, shares[:, :-1])
        # A rule of an ensemble stands for its features, and others then move up.
        wanted = effects[0].size if self._rule_leaves and len(model.trees) > 1 else count
        strongest = _strongest(model, effects.reshape(len(rows), -1), wanted)
        reached = model.apply(rows) if self._rule_leaves else np.empty((len(rows), 0), np.int32)
        if len(model.trees) == 1:
            for at, leaves in enumerate(reached.tolist()):
                rule = self.deciding_rule(leaves[0]) if leaves else ()
                yield rule or tuple(self._features(rows[at], effects[at], strongest[at]))
            return
        rules: list[list[tuple[Reason, set[str]]]] = [[] for _ in rows]
        for at, rule_and_features in self._rules_that_push(reached, raw, base):
            rules[at].append(rule_and_features)
        for at, own in enumerate(rules):
            told = {name for _, names in own for name in names}
            features = self._features(rows[at], effects[at], strongest[at])
            others = islice((each for each in features if each.feature not in told), count)
            found = [*(rule for rule, _ in own), *others]
            found.sort(key=lambda each: (each.is_against, -abs(each.effect or 0)))
            yield tuple(found[:count])

    def _features(self, row: Rows, effects: Floats, places: list[int]) -> Iterator[Reason]:
        model = self._model
        for place in places:
            feature, target = divmod(place, effects.shape[1])
            [(name, value)] = cells_of([model.features[feature]], [row[feature]]).items()
            named = model.targets[target] if len(model.targets) > 1 else None
            effect = float(effects[feature, target])
            is_against = effect < 0 and model.classes is not None
            yield Reason(name, value, effect=effect, target=named, is_against=is_against)

    def _rules_that_push(
        self, reached: Ints, raw: Floats, base: Floats
    ) -> Iterator[tuple[int, tuple[Reason, set[str]]]]:
        """Among several trees a rule only adds to the scores, so it competes with the features."""
        model = self._model
        for number, is_rule in self._rule_leaves.items():
            tree, leaves = model.trees[number], reached[:, number]
            added = np.zeros_like(raw)
            added[:, tree.score_columns] = tree.leaves.scores[leaves] * is_rule[leaves, None]
            effects = _effects(model, raw, base, (added / model.divisors)[:, None])[:, 0]
            for at, places in enumerate(_strongest(model, effects, 1)):
                if places and (model.classes is None or effects[at, places[0]] > 0):
                    rule, names = self._rule_at(number, int(leaves[at]))
                    yield at, (replace(rule, effect=float(effects[at, places[0]])), names)

    def _rule(self, number: int, leaf: int) -> tuple[Reason, set[str]]:
        """With the features that it reads.

        A rule is the tests that held on the way to its leaf, and for an `else` also those that
        failed since. Earlier rules that did not apply are no part of it.
        """
        model, tree = self._model, self._model.trees[number]
        node, held, failed = _way_to(tree, leaf)
        # The comment on a failed test is about this leaf, unless it is about the other side's.
        commented = [*held, *(at for at in failed[-1:] if not _is_decision(tree, at + 1)), node]
        comment = " ".join(
            filter(None, (tree.comments.get(at, NO_COMMENT).text for at in commented))
        )
        comment = comment or (tree.heading.text if len(model.trees) > 1 else "")
        terms = [tree.condition(at) for at in held]
        is_spelt = len(failed) <= _MOST_FAILED_TESTS
        terms += [opposite(tree.condition(at)) for at in failed if is_spelt]
        texts = [condition_text(model, combine("and", terms))] if terms else []
        text = ", and ".join(texts + ["no other test holds"] * (not is_spelt)) or "always"
        read = (
            n for term in terms for test in tests_in(term) for n in self._inputs_of[test.feature]
        )
        return Reason(rule=text, comment=comment), {model.features[n].name for n in read}


def _rule_leaves(model: Model, is_text: bool) -> dict[int, Bools]:
    """By tree, for those that have any: which leaves a person wrote.

    Such a leaf has no weight. Neither has any leaf of an import from ONNX, so that counts only
    beside other signs of a person's work.
    """
    weightless = [np.isnan(tree.leaves.weights) for tree in model.trees]
    is_telling = is_text and (len(model.trees) == 1 or not all(map(np.all, weightless)))
    return {
        number: own
        for number, (tree, own) in enumerate(zip(model.trees, weightless, strict=True))
        if own.any() and (is_telling or tree.comments or tree.heading)
    }


def _way_to(tree: Tree, leaf: int) -> tuple[int, list[int], list[int]]:
    """The leaf's node, the splits that held, and those that failed after the last of them."""
    node, held = 0, []
    failed: list[int] = []
    while (false_child := int(tree.false_child[node])) != node:
        if leaf < tree.leaf_number[false_child]:
            held.append(node)
            node, failed = node + 1, []
        else:
            failed.append(node)
            node = false_child
    return node, held, failed


def _is_decision(tree: Tree, node: int) -> bool:
    first = tree.leaf_number[node]
    n_leaves = (tree.subtree_end[node] - node + 1) // 2
    return bool(np.isnan(tree.leaves.weights[first : first + n_leaves]).all())


def _effects(model: Model, raw: Floats, base: Floats, parts: Floats) -> Floats:
    """What parts of the raw scores, [rows, parts, scores], do to the prediction.

    The last axis of the result has the predicted class alone, or each target.
    """
    output = model.output
    if not isinstance(output, Link):
        # A formula mixes the scores, so a part is taken from the row's, and added to the base.
        def values(scores: Floats) -> Floats:
            flat = output.values_of(scores.reshape(-1, model.n_scores))
            return flat.reshape(*scores.shape[:2], model.n_outputs)

        whole, start = raw[:, None], base[:, None]
        lost, gained = values(whole) - values(whole - parts), values(start + parts) - values(start)
        effects = np.nan_to_num((lost + gained) / 2)
    elif output.cutoff is not None:
        effects = np.concatenate([-parts, parts], axis=2)
    else:
        effects = parts
    if model.classes is None:
        return effects
    return np.take_along_axis(effects, evaluate.class_positions(model, raw)[:, None, None], axis=2)


def _strongest(model: Model, effects: Floats, count: int) -> list[list[int]]:
    """By row, positions in `effects`. What speaks against the predicted class comes last."""
    strength = np.abs(effects)
    is_noise = strength <= _ROUNDING * strength.max(axis=1, keepdims=True, initial=0)
    is_against = (effects < 0) & (model.classes is not None)
    order = np.lexsort((-strength, is_against, is_noise), axis=1)[:, :count]
    counts = (~is_noise).sum(axis=1)
    return [places[:n] for places, n in zip(order.tolist(), counts.tolist(), strict=True)]
