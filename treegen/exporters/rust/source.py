"""A Rust module, for any edition and without `unsafe`."""

import math
import re

from treegen.exporters.c_syntax import number_literal
from treegen.exporters.identifiers import snake_case, upper_case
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
from treegen.ir.features import kind_of
from treegen.ir.floats import Precision

_WORDS = """
    abstract as async await become box break const continue crate do dyn else enum extern false
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self
    static struct super trait true try type typeof unsafe unsized use virtual where while yield
"""
_KEYWORDS = frozenset(_WORDS.split())
_IN_SCOPE = "raw narrow divide least greatest step interpolate"
_LABEL_TYPES = {"text": "&'static str", "integer": "i64", "boolean": "bool"}


def _threshold(number: float, precision: Precision) -> str:
    if math.isinf(number):
        return f"f{precision[-2:]}::{'' if number > 0 else 'NEG_'}INFINITY"
    return number_literal(number, precision).removesuffix("f")


RUST = Language(
    "Rust",
    Comparisons(
        threshold=_threshold,
        is_missing="{x}.is_nan()",
        is_present="!{x}.is_nan()",
        unequal="differs({x}, {t})",
        is_one_of="[{members}].contains(&{x})",
        is_none_of="is_none_of({x}, &[{members}])",
    ),
    # A leaf is a branch's value, which holds as long as each `elif` is an `else if`.
    Blocks(comment=" // {}", if_="if {} {{", elif_="}} else if {} {{", return_="{}"),
    Arithmetic(
        operations={
            "abs": "f64::abs({0})",
            "exp": "f64::exp({0})",
            "log": "f64::ln({0})",
            "log1p": "f64::ln_1p({0})",
            "min": "least({0}, {1})",
            "max": "greatest({0}, {1})",
            "float32": "f64::from(narrow({0}))",
            "step": "step({0})",
            "divide": "divide({0}, {1})",
            "interpolate": "interpolate({0}, &{1}, &{2})",
        },
        reserved=_KEYWORDS | set(_IN_SCOPE.split()),
        widened="f64::from({})",
        narrowed="narrow({})",
        table_name="LET_TABLE_{}",
        look_up="look_up(&{table}, {default}, &[{keys}])",
        answer="answer({})",
    ),
)


def input_names(model: Model) -> list[str]:
    return member_names(model, snake_case, _KEYWORDS)


def render(model: Model) -> Rendered:
    naming = Naming("rust", upper_case, snake_case, _KEYWORDS)
    text = render_template(
        "rust/module.rs.j2",
        program=program_of(model, RUST, naming, full_lanes=12),
        model=model,
        members=input_members(model, input_names(model)),
        label_type=_LABEL_TYPES.get(kind_of(model.classes)),
        literal=_literal,
        number=lambda value: _threshold(value, "float64"),
        listed=listed,
        pairs=_pairs,
        parameter=_parameter,
        map=map,
    )
    return Rendered(text.encode())


def _parameter(name: str, body: str) -> str:
    """With an underscore if the body, outside its comments, does not read it."""
    return name if re.search(rf"\b{name}\b", re.sub("//.*", "", body)) else f"_{name}"


def _pairs(codes: dict[str, float]) -> str:
    """In the order of Rust's strings, which is that of their code points."""
    items = [f"({_literal(text)}, {float_literal(code)})" for text, code in sorted(codes.items())]
    return listed(items, depth=1)


def _literal(label: Label) -> str:
    return label_literal(label, lambda code: f"\\u{{{code:x}}}")
