"""The named constants of a header: features, categories, and classes or targets."""

from typing import NamedTuple

from treegen.exporters.c_syntax import comment_text
from treegen.exporters.identifiers import make_identifiers
from treegen.ir import Label, Model
from treegen.ir.notation import label_text, name_text

# The one macro of the header's own that a feature, category, class or target could also spell.
_OWN_MACROS = ("CLASS_NAME_SIZE",)


class Constant(NamedTuple):
    name: str
    value: int
    remark: str


class Group(NamedTuple):
    title: str
    constants: list[Constant]

    @property
    def lines(self) -> list[str]:
        names = max(len(each.name) for each in self.constants)
        values = max(len(_literal(each.value)) for each in self.constants)
        return [
            f"#define {each.name:{names}} {_literal(each.value):{values}} /* {each.remark} */"
            for each in self.constants
        ]


def constant_groups(model: Model, macro: str) -> list[Group]:
    used = set(model.used_features)
    features = [
        (
            _word(each.name, "FEATURE", n),
            n,
            name_text(each.name) + ("" if n in used else ", unused"),
        )
        for n, each in enumerate(model.features)
    ]
    wanted = {"Where each feature stands in a row.": features}
    for (word, _, _), feature in zip(features, model.features, strict=True):
        if feature.categories:
            stem = word.replace("FEATURE", "CATEGORY", 1)
            wanted[f"The categories of {name_text(feature.name)}."] = [
                (_word(category, stem, n), int(feature.codes[n]), label_text(category))
                for n, category in enumerate(feature.categories)
            ]
    if model.classes is not None:
        wanted["The classes, by position."] = [
            (_word(label, "CLASS", n), n, label_text(label))
            for n, label in enumerate(model.classes)
        ]
    elif model.n_outputs > 1:
        wanted["Where each target stands among the values."] = [
            (_word(name, "TARGET", n), n, name_text(name)) for n, name in enumerate(model.targets)
        ]
    words = [word for group in wanted.values() for word, _, _ in group]
    distinct = iter(make_identifiers(words, fallback="NAME", reserved=_OWN_MACROS))
    return [
        Group(
            comment_text(title),
            [
                Constant(f"{macro}_{next(distinct)}", value, comment_text(remark))
                for _, value, remark in group
            ],
        )
        for title, group in wanted.items()
    ]


def _word(name: Label, kind: str, position: int) -> str:
    """Such as FEATURE_PETAL_WIDTH, CLASS_MINUS_1, or CLASS_2 for a name with no Latin letter."""
    text = name if isinstance(name, str) else str(name).replace("-", "minus_")
    [word] = make_identifiers([f"{kind}_{text}"], fallback=kind)
    return f"{kind}_{position}" if word == kind else word.upper()


def _literal(value: int) -> str:
    return f"({value})" if value < 0 else str(value)
