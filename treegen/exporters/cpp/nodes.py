"""The style `nodes`: the textbook's `struct TreeNode`, a tree of them, and a walk down it."""

from treegen.exporters.c_syntax import number_literal
from treegen.exporters.cpp.core import Core
from treegen.exporters.cpp.formulas import has_lets
from treegen.exporters.cpp.node_text import Expressions, LeafText, fits_expressions, listed_nodes
from treegen.exporters.cpp.syntax import braced, row_type
from treegen.exporters.rendering import render_template
from treegen.ir import Link, Member, Model

# Each split lists every category of its feature, for the textbook's walk, up to this many in all.
_MOST_CHILDREN = 1_000_000


def core(model: Model) -> Core:
    leaves = LeafText(model)
    tests = [test for tree in model.trees for test in tree.side_tests]
    n_sets = sum(isinstance(test, Member) for test in tests)
    n_categories = sum(len(feature.categories or ()) for feature in model.features)
    has_numbers = n_sets < len(tests) or any((tree.feature >= 0).any() for tree in model.trees)
    is_lone = len(model.trees) == 1
    adds = not is_lone or any(model.base) or model.trees[0].leaves.width < model.n_scores
    has_predict = is_lone and (model.classes is not None or leaves.kind == "values")
    written = Expressions(model, leaves) if fits_expressions(model) else None
    values = {
        "is_lone": is_lone,
        "is_narrow": model.precision == "float32",
        "has_numbers": has_numbers,
        "has_categories": n_sets > 0,
        "has_lets": has_lets(model),
        "has_predict": has_predict,
        "lists_all": n_sets * n_categories <= _MOST_CHILDREN,
        "leaves": leaves.kind,
        "node_label": leaves.label_type,
        "listed_label": leaves.listed_label_type,
        "widest": max(tree.leaves.width for tree in model.trees),
        "row_type": row_type(model),
        "expressions": written and written.functions,
        "builders": written.builders if written else set(),
        "grown": braced([f"Node(grow_{number}())" for number in range(len(model.trees))]),
        "tables": None if written else listed_nodes(model, leaves),
        "base": adds and braced(list(map(number_literal, model.base))),
        "spans": braced([f"{{{tree.first_score}, {tree.leaves.width}}}" for tree in model.trees]),
    }
    return Core(
        render_template("cpp/nodes.hpp.j2", **values),
        render_template("cpp/nodes_builders.hpp.j2", **values),
        includes=("map", "memory"),
        has_declarations=True,
        has_predict=has_predict,
        computes=adds or has_numbers or has_lets(model) or model.output != Link(),
    )
