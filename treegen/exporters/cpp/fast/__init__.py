"""The `fast` style: packed tables, and kernels that read them. docs/fast.md gives an overview."""

from treegen.exporters.cpp.core import Core
from treegen.exporters.cpp.fast.lone_tree import is_lone_tree, lone_tree_values
from treegen.exporters.cpp.fast.plan import make_plan
from treegen.exporters.cpp.fast.tables import template_values
from treegen.exporters.cpp.formulas import buffer_kib, has_lets
from treegen.exporters.rendering import render_template
from treegen.ir import Model

_LONE_TREE_KIB = 4


def core(model: Model) -> Core:
    if is_lone_tree(model):
        values = lone_tree_values(model)
        return Core(
            render_template("fast/lone_tree.hpp.j2", **values),
            render_template("fast/lone_walk.hpp.j2", has_lets=has_lets(model), **values),
            comments=_stack_comment(model, _LONE_TREE_KIB),
        )
    plan = make_plan(model)
    values = template_values(model, plan)
    return Core(
        render_template("fast/core.hpp.j2", **values),
        render_template("fast/kernels.hpp.j2", has_lets=has_lets(model), **values),
        preamble=render_template("fast/preamble.hpp.j2"),
        epilogue=render_template("fast/epilogue.hpp.j2"),
        comments=_stack_comment(model, plan.stack_kib),
    )


def _stack_comment(model: Model, kernel_kib: int) -> tuple[str]:
    kib = kernel_kib + buffer_kib(model)
    return (f"Scoring takes at most {kib} KiB of stack when built with -O1 or more.",)
