"""The `fast` style: packed tables, and kernels that read them. docs/fast.md gives an overview."""

from treegen.exporters.cpp.core import Core
from treegen.exporters.cpp.fast.plan import make_plan
from treegen.exporters.cpp.fast.tables import template_values
from treegen.exporters.cpp.formulas import buffer_kib
from treegen.exporters.rendering import render_template
from treegen.ir import Model


def core(model: Model) -> Core:
    plan = make_plan(model)
    stack_kib = plan.stack_kib + buffer_kib(model)
    return Core(
        code=render_template("fast/core.hpp.j2", **template_values(model, plan)),
        preamble=render_template("fast/preamble.hpp.j2"),
        epilogue=render_template("fast/epilogue.hpp.j2"),
        comments=(f"Scoring takes at most {stack_kib} KiB of stack when built with -O1 or more.",),
    )
