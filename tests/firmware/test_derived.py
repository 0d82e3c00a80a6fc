"""Lets, tables, several sums and formulas in the header."""

from dataclasses import replace

import numpy as np
import pytest

import treegen
from firmware.boards import STRICT, call
from firmware.test_boards import check_on_board, find_board, label_object
from firmware.test_header import COMPILERS
from support import needs
from support.agreement import assert_agrees
from support.derived_models import DERIVED_HAZARDS, random_derived_model, ratio
from support.random_models import random_rows
from treegen.exporters.c99.runner import run
from treegen.ir import Cut, Feature, Leaves, Let, Model, Table, Tree
from treegen.search.edge_rows import edge_rows


def check(model, folder, **options):
    treegen.export(model, folder / "m.h", **options)
    rows = np.vstack([random_rows(model), edge_rows(model, 300)])
    assert_agrees(model, run(model, folder / "m.h", rows))


@pytest.fixture
def strict(monkeypatch):
    monkeypatch.setenv("CC", f"{needs.tool('gcc')} {' '.join(STRICT)}")


@pytest.mark.parametrize("name", DERIVED_HAZARDS)
def test_hazards(name, strict, tmp_path):
    check(DERIVED_HAZARDS[name](), tmp_path)


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.thorough) for n in range(6, 45))]
)
def test_random_models(seed, strict, tmp_path):
    input_type = [None, "float64", "int32"][seed % 3]
    check(random_derived_model(seed), tmp_path, input_type=input_type)


def test_lets_of_small_integers_with_integer_scores(strict, tmp_path):
    check(ratio("float32"), tmp_path, input_type="int16", scores="int")


def fusing_case(folder):
    """A program that prints the leaf of rows on which a fused product would leave a remainder."""
    model = DERIVED_HAZARDS["multiply_add"]()
    a, b = np.random.default_rng(0).normal(size=(2, 20))
    rows = np.vstack([np.c_[a, b, -(a * b)], [3, 0, 0]])
    treegen.export(model, folder / "m.h")
    numbers = ", ".join(map(repr, rows.ravel().tolist()))
    (folder / "main.c").write_text(f"""
        #include <stdio.h>
        #include "m.h"
        double rows[] = {{{numbers}}};
        int main(void) {{
            for (int n = 0; n < {len(rows)}; n++) printf("%g ", m_predict(rows + 3 * n));
        }}
    """)
    return model.predict(rows).tolist()


@pytest.mark.parametrize(
    ("compiler", "flag", "emulator"),
    [
        ("gcc", "-march=native", None),
        ("clang", "-march=native", None),
        pytest.param(
            "aarch64-linux-gnu-gcc", "-static", "qemu-aarch64", marks=pytest.mark.thorough
        ),
    ],
)
def test_no_compiler_fuses_a_let(compiler, flag, emulator, tmp_path):
    expected = fusing_case(tmp_path)

    def found():
        call(needs.tool(compiler), "-O3", "-ffp-contract=fast", flag, "main.c", folder=tmp_path)
        runner = [needs.tool(emulator)] if emulator else []
        return list(map(float, call(*runner, tmp_path / "a.out").split()))

    assert found() == expected
    if emulator:  # every aarch64 can fuse, so there the rows must show it
        (tmp_path / "m.h").write_text((tmp_path / "m.h").read_text().replace("volatile ", ""))
        assert found() != expected


@pytest.mark.thorough
@pytest.mark.parametrize("language", ["-xc -std=c99", "-xc++ -std=c++11"])
@pytest.mark.parametrize("compiler", ["gcc", "clang", "arm-none-eabi-gcc"])
def test_no_warnings(compiler, language, tmp_path):
    models = [make() for make in DERIVED_HAZARDS.values()]
    models += map(random_derived_model, range(12))
    for number, model in enumerate(models):
        treegen.export(model, tmp_path / f"m{number}.h")
    (tmp_path / "all.c").write_text("".join(f'#include "m{n}.h"\n' for n in range(len(models))))
    flags = [*COMPILERS[compiler], *language.split(), *STRICT, "-ffreestanding", "-Os"]
    call(needs.tool(compiler), *flags, "-S", "all.c", folder=tmp_path)
    assert "_derive" not in (tmp_path / "all.s").read_text()


def rates():
    features = (Feature("city", ("a", "b", "c")), Feature("x"))
    tree = Tree.from_preorder([Cut(2, 0.0), None, None], Leaves.of_scores([1, 2]))
    table = Table((0, Cut(1, 2.0)), (((0, 1), 0.1), ((2, 0), -3.0), ((2, 1), 4.0)), -1.0)
    return Model(features, ("y",), None, (tree,), "float32", lets=(Let("rate", table),))


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("board", "name"),
    [
        ("Cortex-M4", "let_of_a_let"),
        ("Cortex-M4", "formula_ranks"),
        ("Cortex-M0", "tables"),
        ("Cortex-M0", "mean_of_sigmoids"),
        ("ATmega328P", "interpolation"),
        ("ATmega328P", "rates"),
    ],
)
def test_on_boards(board, name, tmp_path):
    model = DERIVED_HAZARDS.get(name, rates)()
    check_on_board(find_board(board), model, random_rows(model)[:150], tmp_path)


def test_an_avr_refuses_arithmetic_with_a_reason(tmp_path):
    with pytest.raises(AssertionError, match="lets would be rounded"):
        label_object(find_board("ATmega328P"), ratio("float32"), tmp_path)


def test_what_firmware_cannot_bear_is_refused_with_a_reason(tmp_path):
    with pytest.raises(treegen.TreegenError, match="output is a formula"):
        treegen.export(DERIVED_HAZARDS["two_forests"](), tmp_path / "m.h", scores="int")
    table = Table(tuple(Cut(1, float(n)) for n in range(32)), (((1,) * 32, 1.0),), 0.0)
    with pytest.raises(treegen.TreegenError, match="'wide' have 4,294,967,296 combinations"):
        treegen.export(replace(rates(), lets=(Let("wide", table),)), tmp_path / "m.h")
