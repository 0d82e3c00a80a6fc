"""Lets, tables, several sums and formulas, where a compiler would most like to fuse them."""

import numpy as np
import pytest

import treegen
from support import needs
from support.agreement import assert_agrees
from support.derived_models import DERIVED_HAZARDS
from support.random_models import random_rows
from treegen.exporters.cpp import STYLES
from treegen.exporters.cpp.runner import run_all

FUSING = ["-O2", "-ffp-contract=fast"]


def rows_of(model):
    """More than a block of them. In the last ones `a * b` rounds to `-c`."""
    rows = random_rows(model, 600)
    if [feature.name for feature in model.features] != ["a", "b", "c"]:
        return rows
    a, b = np.random.default_rng(0).random((2, 40))
    return np.vstack([rows, np.c_[a, b, -(a * b)], [[3, 0, 0]]])


def check(names, folder, styles, **how):
    cases = []
    for name in names:
        model = DERIVED_HAZARDS[name]()
        for style in styles:
            path = folder / f"{name}_{style}.{'cpp' if name == 'tables' else 'hpp'}"
            treegen.export(model, path, style=style)
            cases.append((model, path, rows_of(model)))
    for (model, _, _), outcomes in zip(cases, run_all(cases, **how), strict=True):
        assert_agrees(model, outcomes)


@pytest.mark.parametrize("style", STYLES)
def test_each_style_computes_them(tmp_path, style, warnings_as_errors):
    names = ["narrow_ratio", "tables", "two_forests", "interpolation", "every_operation"]
    check(names, tmp_path, [style], compiler=[needs.tool("clang++")], flags=warnings_as_errors)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("compiler", "flag", "emulator"),
    [("g++", "-march=native", None), ("aarch64-linux-gnu-g++", "-static", "qemu-aarch64")],
)
def test_nothing_is_fused(tmp_path, warnings_as_errors, compiler, flag, emulator):
    check(
        ["multiply_add", "let_of_a_let"],
        tmp_path,
        ["branches"],  # the styles share this code
        compiler=[needs.tool(compiler)],
        flags=[*warnings_as_errors, *FUSING, flag],
        launcher=[needs.tool(emulator)] if emulator else [],
    )
