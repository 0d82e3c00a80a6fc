"""The table of cells, as braced samples."""

import subprocess

import treegen
from support.cells import CASES, ERROR, KINDS, model_of, outcomes_of
from treegen.exporters.c_syntax import string_literal

PROGRAM = """
#include <cstdio>
#define SHOW(call) try {{ std::printf("%g\\n", call); }} catch (...) {{ std::puts("error"); }}
{includes}
int main() {{
{calls}
}}
"""


def literal(cell):
    if cell is None or isinstance(cell, str):
        return string_literal(cell or "")
    return "NAN" if cell != cell else str(cell).lower()


def test_the_table_of_cells(tmp_path, build):
    for number, categories in enumerate(KINDS):
        treegen.export(model_of(categories), tmp_path / f"m{number}.hpp", style="branches")
    includes = [f'#include "m{number}.hpp"' for number in range(len(KINDS))]
    calls = [
        f"SHOW(m{KINDS.index(case.categories)}::predict({{{literal(case.cell)}}}))"
        for case in CASES
    ]
    source = tmp_path / "cells.cpp"
    source.write_text(PROGRAM.format(includes="\n".join(includes), calls="\n".join(calls)), "utf-8")
    printed = subprocess.check_output([build(source)], text=True).split()
    for case, leaf in zip(CASES, printed, strict=True):
        outcome = ERROR if leaf == "error" else outcomes_of(case.categories)[int(leaf)]
        assert outcome == case.by_position, case
