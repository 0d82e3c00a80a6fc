"""Names, labels and conditions as the text format spells them.

Messages, pictures and comments in generated code use the same spelling. It is always one line of
visible characters.
"""

from __future__ import annotations

import json
from functools import lru_cache
from typing import TYPE_CHECKING

from treegen.ir.conditions import Condition
from treegen.ir.features import Label
from treegen.ir.phrases import Comparison, MissingComparison, NumberComparison, spell

if TYPE_CHECKING:
    from treegen.ir.model import Model

RESERVED_WORDS = frozenset(
    {"and", "or", "not", "in", "is", "missing", "if", "elif", "else", "return"}
    | {"true", "false", "inf"}
)


def label_text(label: Label) -> str:
    if isinstance(label, str):
        return _quoted(label)
    return str(label).lower()


@lru_cache(maxsize=4096)
def name_text(name: str) -> str:
    if name.isidentifier() and name.isprintable() and name not in RESERVED_WORDS:
        return name
    inside = "".join('"' if char == '"' else _quoted(char)[1:-1] for char in name)
    return "`" + inside.replace("`", "\\`") + "`"


def _quoted(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in quoted)


def comparison_text(model: Model, comparison: Comparison) -> str:
    feature = model.features[comparison.feature]
    name = name_text(feature.name)
    if isinstance(comparison, MissingComparison):
        return f"{name} {comparison.operator}"
    if isinstance(comparison, NumberComparison):
        return f"{name} {comparison.operator} {comparison.number}"
    categories = feature.categories or ()
    members = [label_text(categories[member]) for member in comparison.members]
    if len(members) == 1:
        return f"{name} {'==' if comparison.operator == 'in' else '!='} {members[0]}"
    return f"{name} {comparison.operator} {{{', '.join(members)}}}"


def condition_text(model: Model, condition: Condition) -> str:
    return spell(model, condition, lambda comparison: comparison_text(model, comparison))
