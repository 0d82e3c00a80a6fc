"""A Python module of plain if/else, which imports only the standard library."""

import keyword
import math
from array import array
from collections.abc import Sequence

from treegen.exporters.language import Arithmetic, Blocks, Comparisons, Language
from treegen.exporters.printer import Printer, category_literals, listed
from treegen.exporters.rendering import render_template
from treegen.exporters.summary import declarations, headline
from treegen.exporters.target import Rendered
from treegen.ir import Formula, Label, Link, Model, Tree
from treegen.ir.floats import Precision, format_number
from treegen.lower.leaf_text import leaf_classes

_FLOAT32_FORMAT = ".7g"


def _threshold(number: float, precision: Precision) -> str:
    if math.isinf(number):
        return "math.inf" if number > 0 else "-math.inf"
    return format_number(_as_module_rounds(number) if precision == "float32" else number)


PYTHON = Language(
    "Python",
    Comparisons(
        threshold=_threshold,
        is_missing="math.isnan({x})",
        is_present="not math.isnan({x})",
        unequal="({x} < {t} or {x} > {t})",
        is_one_of="{x} in {{{members}}}",
        is_none_of="{x} not in {{{members}, None}}",
        is_boolean="{x} is {members}",
        category_is_missing="{x} is None",
        category_is_present="{x} is not None",
        both="and",
        either="or",
        false="False",
        true="True",
    ),
    Blocks(
        comment="  # {}",
        if_="if {}:",
        elif_="elif {}:",
        else_=None,
        end=None,
        return_="return {}",
        function_name="_{}".format,
    ),
    Arithmetic(
        # Those with an underscore are in templates/python/arithmetic.py.j2.
        operations={
            "divide": "_divide({0}, {1})",
            "float32": "_float32({0})",
            "abs": "abs({0})",
            "min": "_min({0}, {1})",
            "max": "_max({0}, {1})",
            "exp": "_exp({0})",
            "log": "_log({0})",
            "log1p": "_log1p({0})",
            "step": "float({0} > 0)",
            "interpolate": "_interpolate({0}, {1}, {2})",
        },
        variadic=frozenset({"min", "max"}),
        array="({},)",
        reserved=frozenset({*keyword.kwlist, "raw", "abs", "float"}),
        widened="_float32({})",
        narrowed="_rounded({})",
        table_name="_TABLE_{}",
        look_up="_look_up({table}, {default}, {keys})",
    ),
)


def render(model: Model) -> Rendered:
    columns = [f"x[{_literal(column.name)}]" for column in model.columns]
    printer = Printer(PYTHON, model, columns, category_literals(model, _literal))
    names = [_literal(feature.name) for feature in model.features]
    categories = [
        "None" if feature.categories is None else _tuple_of_labels(feature.categories, depth=1)
        for feature in model.features
    ]
    tested = [model.features[number] for number in model.used_features]
    is_plain = _is_plain(model)
    names_class = is_plain and model.classes is not None
    has_scalar_leaves = all(tree.leaves.width == 1 for tree in model.trees) and not names_class
    functions = []
    for number, tree in enumerate(model.trees):
        leaves = _leaves(model, tree, is_scalar=has_scalar_leaves, names_class=names_class)
        functions += printer.functions(number, leaves, names_class=names_class)
    text = render_template(
        "python/module.py.j2",
        headline=_in_docstring(headline(model)),
        declarations=list(map(_in_docstring, declarations(model))),
        example=_in_docstring(_example(model)),
        features=dict(zip(names, categories, strict=True)),
        tested=None if len(tested) == len(names) else _tuple_of_labels([f.name for f in tested]),
        kinds={feature.kind for feature in tested},
        has_categories=any(feature.categories is not None for feature in tested),
        float32_format=_FLOAT32_FORMAT if _rounds_numbers(model) else None,
        classes=model.classes and _tuple_of_labels(model.classes),
        has_several_targets=len(model.targets) > 1,
        is_plain=is_plain,
        has_scalar_leaves=has_scalar_leaves,
        functions=functions,
        trees={printer.function_name(n): tree.first_score for n, tree in enumerate(model.trees)},
        base=listed(list(map(repr, model.base)), depth=1),
        divisors=model.divisors,
        lets=printer.lets(),
        outputs=printer.outputs(),
        ranks=printer.ranks(),
        may_rank_nan=isinstance(model.output, Formula),
        used=printer.used,
        listed=listed,
    )
    return Rendered(text.encode())


def _leaves(model: Model, tree: Tree, *, is_scalar: bool, names_class: bool) -> list[str]:
    scores = tree.leaves.scores.tolist()
    answers = [repr(each[0]) if is_scalar else repr(tuple(each)) for each in scores]
    if names_class and model.classes:
        labels = (_literal(model.classes[position]) for position in leaf_classes(model, tree))
        answers = [f"{label}, {shares}" for label, shares in zip(labels, answers, strict=True)]
    return [f"{answer}, {leaf}" for leaf, answer in enumerate(answers)]


def _as_module_rounds(number: float) -> float:
    """What the module's `_rounded` gives: a float32, or a short decimal that stands for it.

    Either lies among the numbers that round to that float32, so the order of values is kept.
    """
    exact = array("f", [number])[0]
    short = float(format(exact, _FLOAT32_FORMAT))
    return short if array("f", [short])[0] == exact else exact


def _rounds_numbers(model: Model) -> bool:
    return model.precision == "float32" and any(each.kind == "number" for each in model.columns)


def _is_plain(model: Model) -> bool:
    """Whether a leaf's scores are the model's outputs as they stand."""
    is_lone = len(model.trees) == 1 and model.trees[0].leaves.width == model.n_scores
    return is_lone and model.output == Link() and not any(model.base)


def _literal(label: Label) -> str:
    if not isinstance(label, str):
        return repr(label)
    return '"' + "".join('\\"' if char == '"' else repr(char)[1:-1] for char in label) + '"'


def _tuple_of_labels(labels: Sequence[Label], depth: int = 0) -> str:
    items = list(map(_literal, labels))
    return f"({items[0]},)" if len(items) == 1 else listed(items, "()", depth)


def _example(model: Model) -> str:
    cells = [
        f"{_literal(each.name)}: {_literal(each.categories[0]) if each.categories else 1.5}"
        for each in model.features[:2]
    ]
    return "{" + ", ".join([*cells, "..."] if len(model.features) > 2 else cells) + "}"


def _in_docstring(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
