"""The header that all styles share: its opening comment, its interface and its program."""

import hashlib
from importlib import import_module
from itertools import accumulate, groupby
from typing import Any

from treegen.errors import TreegenError, did_you_mean
from treegen.exporters.c_syntax import comment_text, string_literal
from treegen.exporters.cpp import STYLES
from treegen.exporters.cpp.core import Core
from treegen.exporters.cpp.formulas import let_values, output_values, row_width
from treegen.exporters.cpp.samples import sample_values, tested_features, visible_spellings
from treegen.exporters.cpp.syntax import (
    LINE_WIDTH,
    braced,
    constant_label_type,
    feature_identifiers,
    label_literal,
    label_type,
    namespace_of,
    row_type,
    text_literal,
    view_literals,
)
from treegen.exporters.printer import filled
from treegen.exporters.rendering import render_template
from treegen.exporters.summary import declarations, headline
from treegen.exporters.target import Rendered
from treegen.ir import Feature, Model
from treegen.ir.features import kind_of
from treegen.lower.notation import name_text, prediction_names

_INCLUDES = ("algorithm", "array", "cmath", "cstdint", "cstdlib", "stdexcept", "string", "vector")
# Up to here an ensemble's if/else is shorter than the kernels of `fast`, and can be read.
_MOST_NODES_AS_BRANCHES = 400


def render(model: Model, *, name: str = "model", style: str | None = None) -> Rendered:
    namespace = namespace_of(name)
    return Rendered(_header(model, namespace, style).encode(), _notes(name, namespace))


def render_with_main(model: Model, *, name: str = "model", style: str | None = None) -> Rendered:
    namespace = namespace_of(name)
    headings = prediction_names(model)
    program = render_template(
        "cpp/main.cpp.j2",
        namespace=namespace,
        headings=braced(list(map(text_literal, headings))),
        is_tested=tested_features(model),
        is_all_text=all(feature.kind == "text" for feature in model.features),
        visible_spellings=visible_spellings([*headings, *map(str, model.classes or ())]),
        label_kind=kind_of(model.classes),
        has_several_targets=len(model.targets) > 1,
    )
    return Rendered(_header(model, namespace, style, program).encode(), _notes(name, namespace))


def _notes(name: str, namespace: str) -> tuple[str, ...]:
    return () if namespace == name else (f"the namespace is {namespace}",)


def _header(model: Model, namespace: str, style: str | None, program: str = "") -> str:
    core = _core(model, _default_style(model) if style is None else style)
    body = render_template("cpp/interface.hpp.j2", core=core, **_interface_values(model))
    usage = ["As a program, it scores CSV from stdin: see `main`, at the end."] if program else []
    has_numbers = any(model.columns[column].kind == "number" for column in model.used_columns)
    return render_template(
        "cpp/header.hpp.j2",
        namespace=namespace,
        headline=comment_text(headline(model)),
        declarations=list(map(comment_text, declarations(model))),
        example=_example(model),
        has_text=any(feature.kind == "text" for feature in model.features),
        rounds_to_float=has_numbers and model.precision == "float32",
        comments=[*core.comments, *usage],
        includes=sorted([*_INCLUDES, *core.includes]),
        computes=core.computes,
        fingerprint=hashlib.sha256(body.encode()).hexdigest()[:8],
        core=core,
        body=body,
        program=program,
    )


def _default_style(model: Model) -> str:
    if len(model.trees) == 1:
        return "nodes"
    return "branches" if sum(map(len, model.trees)) <= _MOST_NODES_AS_BRANCHES else "fast"


def _core(model: Model, style: str) -> Core:
    if style not in STYLES:
        hint = did_you_mean(str(style), STYLES)
        raise TreegenError(f"the style must be one of {', '.join(STYLES)}, not {style!r}.{hint}")
    core: Core = import_module(f"treegen.exporters.cpp.{style}").core(model)
    return core


def _example(model: Model) -> str:
    """A braced sample, if one fits on a line."""
    cells = ", ".join(map(_example_cell, model.features))
    return comment_text(f"{{{cells}}}") if len(cells) <= 48 else "sample"


def _example_cell(feature: Feature) -> str:
    if feature.categories is None:
        return "1.0"
    return label_literal(feature.categories[0] if feature.categories else "")


def _interface_values(model: Model) -> dict[str, Any]:
    members = feature_identifiers(feature.name for feature in model.features)
    return {
        "n_features": len(model.features),
        "n_trees": len(model.trees),
        "n_scores": model.n_scores,
        "n_outputs": model.n_outputs,
        "kinds": sorted({feature.kind for feature in model.features}),
        "label_type": label_type(model),
        "class_type": constant_label_type(model),
        "classes": model.classes and braced(list(map(label_literal, model.classes))),
        "input_lines": _input_lines(model, members),
        "input_cells": braced([f"in.{member}" for member in members]),
        "row_type": row_type(model),
        "row_size": "(n_features)" if "vector" in row_type(model) else "{}",
        "row_width": row_width(model),
        "foreign": _foreign_character(model),
        "lets": let_values(model),
        **_feature_values(model),
        **sample_values(model),
        **output_values(model),
    }


def _feature_values(model: Model) -> dict[str, Any]:
    texts = [
        [each for each in feature.categories or () if isinstance(each, str)]
        for feature in model.features
    ]
    names = view_literals([feature.name for feature in model.features])
    starts = accumulate(map(len, texts), initial=0)
    features = [
        f"{{{name}, Feature::{feature.kind}"
        + (f", category_names + {start}, {len(own)}}}" if own else "}")
        for feature, name, own, start in zip(model.features, names, texts, starts, strict=False)
    ]
    categories = view_literals([text for own in texts for text in own])
    return {"features": braced(features), "category_names": categories and braced(categories)}


def _input_lines(model: Model, members: list[str]) -> list[str]:
    """Neighbours of one type share a declaration. A member that was renamed says what it is."""

    def kind_and_comment(pair: tuple[Feature, str]) -> tuple[bool, str]:
        feature, member = pair
        comment = "" if member == feature.name else f"  // {comment_text(name_text(feature.name))}"
        return feature.kind == "text", comment

    text_type = "struct Text" if "Text" in members else "Text"  # the member hides the type
    lines = []
    pairs = zip(model.features, members, strict=True)
    for (is_text, comment), group in groupby(pairs, kind_and_comment):
        words = [f"{member}{{}}," if is_text else f"{member} = NAN," for _, member in group]
        declaration = filled(
            [text_type if is_text else "double", *words], "", " " * 8, LINE_WIDTH - 4
        )
        lines.append(f"{declaration[:-1]};{comment}")
    return lines


def _foreign_character(model: Model) -> dict[str, str] | None:
    """One character beyond ASCII from the model's names, spelt in three ways that must agree."""
    texts = [feature.name for feature in model.features]
    texts += [str(each) for feature in model.features for each in feature.categories or ()]
    joined = "".join([*texts, *map(str, model.classes or ())])
    char = next((each for each in joined if not each.isascii()), None)
    if char is None:
        return None
    return {
        "written": text_literal(char),
        "escaped": f'"\\U{ord(char):08x}"',
        "bytes": string_literal(char),
    }
