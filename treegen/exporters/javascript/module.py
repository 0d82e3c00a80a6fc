"""An ES module that imports nothing. Its text may also stand inside a page's `<script>`."""

import json
import math
import re
from collections.abc import Sequence

from treegen.exporters.identifiers import camel_case, upper_case
from treegen.exporters.language import Arithmetic, Blocks, Comparisons, Language
from treegen.exporters.printer import listed
from treegen.exporters.program import Naming, program_of
from treegen.exporters.rendering import render_template
from treegen.exporters.target import Rendered
from treegen.ir import Label, Model
from treegen.ir.floats import Precision, format_number, round_nearest
from treegen.lower.notation import label_text

_INDENT = "  "
_RESERVED = """
    arguments await break case catch class const continue debugger default delete do else enum eval
    export extends false finally for function if implements import in instanceof interface let new
    null package private protected public return static super switch this throw true try typeof var
    void while with yield raw divide interpolate
"""
_MARKUP = re.compile("<(?=[/!]|script)", re.IGNORECASE)  # would end or derail a script element


def _threshold(number: float, precision: Precision) -> str:
    if math.isinf(number):
        return "Infinity" if number > 0 else "-Infinity"
    text = format_number(number)
    return text if round_nearest(number, precision) == number else f"Math.fround({text})"


JAVASCRIPT = Language(
    "JavaScript",
    Comparisons(
        threshold=_threshold,
        is_missing="Number.isNaN({x})",
        is_present="!Number.isNaN({x})",
        equal="{x} === {t}",
        is_category="{x} === {members}",
        is_one_of="[{members}].includes({x})",
        is_none_of="![{members}, NaN].includes({x})",
    ),
    Blocks(
        comment_text=lambda text: _MARKUP.sub("< ", text),
        comment=" // {}",
        function_name=camel_case,
        indent=_INDENT,
    ),
    Arithmetic(
        operations={
            **{name: f"Math.{name}({{0}})" for name in ("abs", "exp", "log", "log1p")},
            **{name: f"Math.{name}({{0}}, {{1}})" for name in ("min", "max")},
            "float32": "Math.fround({0})",
            "step": "Number({0} > 0)",
            "divide": "divide({0}, {1})",
            "interpolate": "interpolate({0}, {1}, {2})",
        },
        variadic=frozenset({"min", "max"}),
        number=format_number,
        reserved=frozenset(_RESERVED.split()),
        narrowed="Math.fround({})",
        table_name="LET_TABLE_{}",
        look_up="lookUp({table}, {default}, [{keys}])",
        answer="Number({})",
    ),
)


def render(model: Model) -> Rendered:
    text = render_template(
        "javascript/module.js.j2",
        program=program_of(model, JAVASCRIPT, Naming("javascript", upper_case)),
        model=model,
        read=set(model.used_features),
        has_text=any(model.features[n].kind == "text" for n in model.used_features),
        literal=_literal,
        labels=_labels,
        number=format_number,
        listed=listed,
    )
    return Rendered(text.encode())


def _literal(label: Label) -> str:
    return _MARKUP.sub(r"\\x3c", label_text(label)) if isinstance(label, str) else json.dumps(label)


def _labels(labels: Sequence[Label], depth: int = 0) -> str:
    """Integers are BigInts if a number cannot hold them all."""
    is_long = any(isinstance(label, int) and abs(label) > 1 << 53 for label in labels)
    items = [_literal(label) + "n" * is_long for label in labels]
    return listed(items, depth=depth, indent=_INDENT)
