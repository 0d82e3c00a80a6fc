"""One file of a Go package, laid out as gofmt would.

Go may fuse a multiplication with an addition, and does on arm64. Its specification forbids that
across an explicit conversion, so every product and quotient stands inside `float64(...)`.
"""

import math

from treegen.exporters.c_syntax import number_literal
from treegen.exporters.go.layout import aligned, spaced, vetted
from treegen.exporters.identifiers import camel_case, make_identifiers, pascal_case
from treegen.exporters.inputs import input_members, member_names
from treegen.exporters.language import (
    Arithmetic,
    Blocks,
    Comparisons,
    Language,
    float_literal,
    label_literal,
)
from treegen.exporters.printer import listed
from treegen.exporters.program import Naming, program_of
from treegen.exporters.rendering import render_template
from treegen.exporters.target import Rendered
from treegen.ir import Label, Model
from treegen.ir.floats import Precision

_WORDS = """
    break case chan const continue default defer else fallthrough for func go goto if import
    interface map package range return select struct switch type var
"""
_KEYWORDS = frozenset(_WORDS.split())
_IN_SCOPE = "raw math float64 narrow divide exp least greatest step variable interpolate"


def _threshold(number: float, precision: Precision) -> str:
    if math.isinf(number):
        infinity = f"math.Inf({1 if number > 0 else -1})"
        return f"float32({infinity})" if precision == "float32" else infinity
    return number_literal(number, precision).removesuffix("f").removesuffix(".0")


def _language(precision: Precision) -> Language:
    is_nan = "math.IsNaN(float64({x}))" if precision == "float32" else "math.IsNaN({x})"
    return Language(
        "Go",
        Comparisons(
            threshold=_threshold,
            is_missing=is_nan,
            is_present=f"!{is_nan}",
            unequal="differs({x}, {t})",
            is_one_of="isOneOf({x}, {members})",
            is_none_of="isNoneOf({x}, {members})",
            category_is_missing="math.IsNaN({x})",
            category_is_present="!math.IsNaN({x})",
            rewrite=vetted,
        ),
        Blocks(
            comment=" // {}",
            if_="if {} {{",
            elif_="}} else if {} {{",
            else_=None,
            return_="return {}",
            function_name=camel_case,
            indent="\t",
            wraps_sets=False,
        ),
        Arithmetic(
            operations={
                "abs": "math.Abs({0})",
                "log": "math.Log({0})",
                "log1p": "math.Log1p({0})",
                "exp": "exp({0})",
                "min": "least({0}, {1})",
                "max": "greatest({0}, {1})",
                "float32": "float64(narrow({0}))",
                "step": "step({0})",
                "divide": "divide({0}, {1})",
                "interpolate": "interpolate({0}, {1}, {2})",
            },
            unfused="float64({})",
            variable="variable({})",
            reserved=_KEYWORDS | set(_IN_SCOPE.split()),
            widened="float64({})",
            narrowed="narrow({})",
            table_name="letTable{}",
            look_up="lookUp({table}, {default}, {keys})",
            answer="answer({})",
        ),
    )


def render(model: Model, name: str) -> Rendered:
    (package,) = make_identifiers([name], fallback="model", reserved={*_KEYWORDS, "init"})
    naming = Naming("go", camel_case, keywords=_KEYWORDS)
    text = render_template(
        "go/package.go.j2",
        program=program_of(model, _language(model.precision), naming, full_lanes=8),
        model=model,
        package=package,
        members=input_members(model, member_names(model, pascal_case, ["Encode"])),
        label_type=_label_type(model.classes or (0,)),
        literal=_literal,
        number=float_literal,
        listed=listed,
        aligned=aligned,
        spaced=spaced,
        map=map,
    )
    return Rendered(text.encode())


def _label_type(classes: tuple[Label, ...]) -> str:
    if isinstance(classes[0], str | bool):
        return "string" if isinstance(classes[0], str) else "bool"
    return "int64" if any(abs(int(label)) >= 1 << 31 for label in classes) else "int"


def _literal(label: Label) -> str:
    return label_literal(
        label, lambda code: f"\\u{code:04x}" if code < 1 << 16 else f"\\U{code:08x}"
    )
