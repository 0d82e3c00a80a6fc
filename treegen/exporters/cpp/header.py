"""The header that all styles share: its opening comment, samples, link and interface."""

import hashlib
from importlib import import_module
from typing import Any, NamedTuple

from treegen.errors import TreegenError, did_you_mean
from treegen.exporters.c_syntax import comment_text, string_literal
from treegen.exporters.cpp import STYLES
from treegen.exporters.cpp.core import Core
from treegen.exporters.cpp.formulas import let_values, output_values, row_width
from treegen.exporters.cpp.samples import sample_values, visible_spellings
from treegen.exporters.cpp.syntax import (
    braced,
    constant_label_type,
    label_literal,
    label_type,
    namespace_of,
)
from treegen.exporters.rendering import render_template
from treegen.exporters.summary import declarations, headline
from treegen.exporters.target import Rendered
from treegen.ir import Feature, Model
from treegen.ir.features import kind_of

_MAX_FEATURES_ON_STACK = 1024


class _Column(NamedTuple):
    name: str
    kind: str
    categories: str  # a braced list, for text
    n_categories: int


def render(model: Model, *, name: str = "model", style: str | None = None) -> Rendered:
    namespace = namespace_of(name)
    return Rendered(_header(model, namespace, style).encode(), _notes(name, namespace))


def render_with_main(model: Model, *, name: str = "model", style: str | None = None) -> Rendered:
    namespace = namespace_of(name)
    headings = ["prediction"] if len(model.targets) == 1 else list(model.targets)
    labels = (
        each if isinstance(each, str) else label_literal(each) for each in model.classes or ()
    )
    headings += [f"probability_{label}" for label in labels]
    main = render_template(
        "cpp/main.cpp.j2",
        namespace=namespace,
        headings=braced(list(map(string_literal, headings))),
        visible_spellings=visible_spellings([*headings, *map(str, model.classes or ())]),
        label_kind=kind_of(model.classes),
        has_several_targets=len(model.targets) > 1,
    )
    usage = "As a program, it scores CSV from stdin: see `main`, at the end."
    header = _header(model, namespace, style, usage)
    return Rendered(f"{header}\n{main}".encode(), _notes(name, namespace))


def _notes(name: str, namespace: str) -> tuple[str, ...]:
    return () if namespace == name else (f"the namespace is {namespace}",)


def _header(model: Model, namespace: str, style: str | None, *comments: str) -> str:
    core = _core(model, style)
    body = render_template("cpp/interface.hpp.j2", core=core, **_shell_values(model))
    return render_template(
        "cpp/header.hpp.j2",
        namespace=namespace,
        headline=comment_text(headline(model)),
        declarations=list(map(comment_text, declarations(model))),
        example=_example(model),
        is_classifier=model.classes is not None,
        has_text=any(feature.kind == "text" for feature in model.features),
        precision=model.precision,
        comments=[*core.comments, *comments],
        fingerprint=hashlib.sha256(body.encode()).hexdigest()[:8],
        core=core,
        body=body,
    )


def _core(model: Model, style: str | None) -> Core:
    if style is None:
        style = "nodes" if len(model.trees) == 1 else "fast"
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
        return "1.5"
    return label_literal(feature.categories[0] if feature.categories else "")


def _shell_values(model: Model) -> dict[str, Any]:
    fits_stack = len(model.features) <= _MAX_FEATURES_ON_STACK
    return {
        "n_trees": len(model.trees),
        "n_scores": model.n_scores,
        "n_outputs": model.n_outputs,
        "columns": list(map(_column, model.features)),
        "kinds": {feature.kind for feature in model.features},
        "reads_numbers": any(feature.kind != "text" for feature in model.features),
        **sample_values(model),
        "row_type": "std::array<double, n_features>" if fits_stack else "std::vector<double>",
        "row_size": "{}" if fits_stack else "(n_features)",
        "label_type": label_type(model),
        "class_type": constant_label_type(model),
        "classes": model.classes and braced(list(map(label_literal, model.classes))),
        "lets": let_values(model),
        "row_width": row_width(model),
        **output_values(model),
    }


def _column(feature: Feature) -> _Column:
    texts = [string_literal(each) for each in feature.categories or () if isinstance(each, str)]
    categories = braced(texts) if texts else ""
    return _Column(string_literal(feature.name), feature.kind, categories, len(texts))
