"""The page: what stands above the trees as markup, each tree as data, and the JavaScript target.

It is given the whole model, for its costs and requirements, and so must itself leave out the
categories of the features that no test reads.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from treegen.dsl.header_text import cost_subject, header_sections
from treegen.dsl.statements import ENSEMBLE_WORDS, FORMULA_WORDS
from treegen.exporters.html.branches import branches_of, comment_words
from treegen.exporters.javascript import module
from treegen.exporters.picture.dot import class_colours
from treegen.exporters.picture.sketch import plain, tree_title
from treegen.exporters.rendering import render_template
from treegen.exporters.summary import combination, headline
from treegen.exporters.target import Rendered
from treegen.ir import Label, Model, Requirement, Table
from treegen.ir.comments import NO_COMMENT, HeaderKey
from treegen.ir.floats import format_number
from treegen.ir.transforms import as_shipped
from treegen.lower.leaf_text import has_class_leaves, leaf_classes
from treegen.lower.notation import claim_text, comparison_text, name_text
from treegen.lower.phrases import Comparison, SetComparison, spell

_COMBINING = (*ENSEMBLE_WORDS, *FORMULA_WORDS)
_TRAINING = ("read_as_missing", "row_weight", "class_weight")


class _Line(NamedTuple):
    text: str
    comment: str


class _Field(NamedTuple):
    position: int
    name: str
    kind: str
    categories: list[str]
    comment: str


def render(model: Model) -> Rendered:
    header = _Header(model)
    weighted = bool(model.class_factors or model.row_weight)
    outputs = list(map(_shown, model.classes or model.targets))
    colours = _colours(model)
    text = render_template(
        "html/page.html.j2",
        model=model,
        headline=headline(model),
        target=", ".join(map(_shown, model.targets)),
        fields=list(header.fields()),
        unread=list(header.unread_features()),
        requirements=list(header.requirements()),
        costs=list(header.costs()),
        lets=list(header.lets()),
        combination=combination(model),
        combining=header.statements(_COMBINING),
        training=header.statements(_TRAINING),
        other_comments=header.other_comments(),
        is_weighted=weighted,
        legend=list(zip(outputs, colours, strict=True)) if has_class_leaves(model) else [],
        titles=[tree_title(model, number) for number in range(len(model.trees))],
        facts=_json({"outputs": outputs, "colours": colours, "isWeighted": weighted}),
        trees=(_json(branches_of(model, tree)) for tree in model.trees),
        module=module.render(as_shipped(model)).content.decode(),
    )
    return Rendered(text.encode())


def _shown(label: Label) -> str:
    return plain(label) or '""'


def _json(value: Any) -> str:
    """Without a `<`, nothing in it can end its script element."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _colours(model: Model) -> list[str]:
    """By class, as in a picture."""
    wins = np.zeros(len(model.classes or ()))
    for tree in model.trees if has_class_leaves(model) else ():
        wins += np.bincount(leaf_classes(model, tree), minlength=len(wins))
    return class_colours(wins)


class _Header:
    """The statements above the trees, each with what a person wrote about it."""

    def __init__(self, model: Model) -> None:
        self._model, self._read = model, set(model.used_columns)
        self._statements = dict(line for section in header_sections(model) for line in section)

    def _comment(self, key: HeaderKey) -> str:
        return comment_words(self._model.comments.get(key, NO_COMMENT))

    def fields(self) -> Iterator[_Field]:
        for position in self._model.used_features:
            feature = self._model.features[position]
            categories = list(map(_shown, feature.categories or ()))
            comment = self._comment(("feature", feature.name))
            yield _Field(position, _shown(feature.name), feature.kind, categories, comment)

    def unread_features(self) -> Iterator[_Line]:
        for position, feature in enumerate(self._model.features):
            if position not in self._read:
                yield _Line(_shown(feature.name), self._comment(("feature", feature.name)))

    def requirements(self) -> Iterator[_Line]:
        for each in self._model.requirements:
            yield _Line(self._requirement_text(each), comment_words(each.comment))

    def _requirement_text(self, requirement: Requirement) -> str:
        model = self._model

        def write(comparison: Comparison) -> str:
            if isinstance(comparison, SetComparison) and comparison.feature not in self._read:
                name = name_text(model.columns[comparison.feature].name)
                return f"{name} {comparison.operator} {{…}}"
            return comparison_text(model, comparison)

        claim, when = claim_text(model, requirement.claim), requirement.when
        return claim if when is None else f"{spell(model, when, write)} implies {claim}"

    def costs(self) -> Iterator[_Line]:
        for pair, cost in self._model.costs.items():
            subject = cost_subject(*pair)
            yield _Line(f"{subject}: {format_number(cost)}", self._comment(("cost", subject)))

    def lets(self) -> Iterator[_Line]:
        model = self._model
        for column, let in enumerate(model.lets, len(model.features)):
            text = self._statements["let", let.name].removeprefix("let ")
            if isinstance(let.value, Table) and column not in self._read:
                keys = ", ".join(name_text(model.columns[each].name) for each in let.operands)
                text = f"{name_text(let.name)} = table {keys} {{…}}"
            yield _Line(text, self._comment(("let", let.name)))

    def statements(self, keywords: tuple[str, ...]) -> list[_Line]:
        found = (key for key in self._statements if key[0] in keywords)
        return [_Line(self._statements[key], self._comment(key)) for key in found]

    def other_comments(self) -> list[str]:
        """Those whose statement the page does not show."""
        shown = {"feature", "let", "cost", *_COMBINING, *_TRAINING}
        keys = (k for k in self._model.comments if k[0] not in shown or k not in self._statements)
        return list(filter(None, map(self._comment, keys)))
