"""The named constants of a header: features, categories, and classes or targets."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from treegen.exporters.c_syntax import comment_text
from treegen.exporters.identifiers import make_identifiers
from treegen.ir import Label, Model
from treegen.lower.notation import label_text, name_text

# The one macro of the header's own that a feature, category, class or target could also spell.
_OWN_MACROS = ("CLASS_NAME_SIZE",)
_SIGN = re.compile(r"\+|^-|-$")  # as in A+, -1 and A-, but not the hyphen of Iris-setosa


class Constant(NamedTuple):
    name: str
    value: int
    comment: str


class Group(NamedTuple):
    title: str
    constants: list[Constant]

    @property
    def lines(self) -> list[str]:
        names = max(len(each.name) for each in self.constants)
        values = max(len(_literal(each.value)) for each in self.constants)
        return [
            f"#define {each.name:{names}} {_literal(each.value):{values}} /* {each.comment} */"
            for each in self.constants
        ]


def constant_groups(model: Model, macro: str) -> list[Group]:
    used = set(model.used_features)
    names = [feature.name for feature in model.features]
    feature_words = _words(names, "FEATURE")
    wanted = {
        "Where each feature stands in a row.": [
            (word, n, name_text(names[n]) + ("" if n in used else ", unused"))
            for n, word in enumerate(feature_words)
        ]
    }
    for feature_word, feature in zip(feature_words, model.features, strict=True):
        if categories := feature.categories:
            stem = feature_word.replace("FEATURE", "CATEGORY", 1)
            wanted[f"The categories of {name_text(feature.name)}."] = [
                (word, int(feature.codes[n]), label_text(categories[n]))
                for n, word in enumerate(_words(categories, stem))
            ]
    if model.classes is not None:
        wanted["The classes, by position."] = [
            (word, n, label_text(model.classes[n]))
            for n, word in enumerate(_words(model.classes, "CLASS"))
        ]
    elif model.n_outputs > 1:
        wanted["Where each target stands among the values."] = [
            (word, n, name_text(model.targets[n]))
            for n, word in enumerate(_words(model.targets, "TARGET"))
        ]
    words = [word for group in wanted.values() for word, _, _ in group]
    distinct = iter(make_identifiers(words, fallback="NAME", reserved=_OWN_MACROS))
    return [
        Group(
            comment_text(title),
            [
                Constant(f"{macro}_{next(distinct)}", value, comment_text(comment))
                for _, value, comment in group
            ],
        )
        for title, group in wanted.items()
    ]


def _words(names: Sequence[Label], kind: str) -> list[str]:
    """Names that come out alike all gain their position, so that none passes for another."""
    words = [_word(name, kind, position) for position, name in enumerate(names)]
    uses = Counter(words)
    return [word if uses[word] == 1 else f"{word}_AT_{n}" for n, word in enumerate(words)]


def _word(name: Label, kind: str, position: int) -> str:
    """Such as FEATURE_PETAL_WIDTH, CLASS_MINUS_1, or CLASS_2 for a name with no Latin letter."""
    text = _SIGN.sub(lambda sign: "_plus_" if sign[0] == "+" else "_minus_", str(name))
    [word] = make_identifiers([f"{kind}_{text}"], fallback=kind)
    return f"{kind}_{position}" if word == kind else word.upper()


def _literal(value: int) -> str:
    return f"({value})" if value < 0 else str(value)
