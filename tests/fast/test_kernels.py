"""Every kernel on every instruction set, against the reference evaluator."""

import platform
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import treegen
from support import needs
from support.agreement import assert_agrees
from support.hazards import HAZARDS
from support.kernel_models import KERNEL_MODELS, kernel_rows
from support.random_models import random_model
from treegen.exporters.cpp.fast import plan
from treegen.exporters.cpp.fast.plan import make_plan
from treegen.exporters.cpp.runner import run_all

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
# The flag that selects each, and the macro that says that this CPU has it.
INSTRUCTION_SETS = {
    "plain": ("-DTREEGEN_PLAIN", "__GNUC__"),
    "sse2": ("-DTREEGEN_NO_DISPATCH", "__SSE2__"),
    "avx2": ("-mavx2", "__AVX2__"),
}
SWEPT = ("small_trees", "small_trees_with_sets", "mixed_trees")


def exported(folder, models, n_rows):
    for name, model in models.items():
        treegen.export(model, folder / f"{name}.hpp", style="fast")
    return {name: (m, folder / f"{name}.hpp", kernel_rows(m, n_rows)) for name, m in models.items()}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    models = {name: make() for name, make in KERNEL_MODELS.items()}
    return exported(tmp_path_factory.mktemp("kernels"), models, 700)


def check(cases, compiler, flags, launcher=()):
    command = {"compiler": [needs.tool(compiler)], "flags": WARNINGS + flags, "launcher": launcher}
    for (model, _, _), outcomes in zip(cases, run_all(list(cases), **command), strict=True):
        assert_agrees(model, outcomes)


@cache
def native_macros():
    command = [needs.tool("g++"), "-march=native", "-dM", "-E", "-x", "c++", "-"]
    return subprocess.run(command, input="", capture_output=True, text=True).stdout.split()


def test_the_models_take_the_paths_that_they_are_made_for(cases):
    plans = {name: make_plan(model) for name, (model, _, _) in cases.items()}
    assert plans["small_trees"].row_sweep
    assert {plane.kind for plane in plans["small_trees"].row_sweep.planes} == {"rising", "falling"}
    assert any(plane.first_key for plane in plans["small_trees"].row_sweep.planes)
    assert {each.falls for each in plans["small_trees"].sweep.layout.rankings} == {False, True}
    assert plans["small_trees"].keys.missing_bit
    assert np.diff(plans["small_trees"].sweep.first_split).max() == 255
    assert plans["small_trees_with_sets"].row_sweep
    assert plans["small_trees_with_sets"].sweep.widest_set == 16
    mixed = plans["mixed_trees"].sweep
    is_swept, is_walked = np.diff(mixed.first_split) > 0, mixed.layout.tops.steps > 0
    assert len(set(zip(is_swept, is_walked, strict=True))) == 3
    assert plans["large_trees"].sweep.layout.tops.steps.all()
    assert "Prefetcher" in cases["large_trees"][1].read_text()
    assert not plans["many_columns"].stores_keys
    assert plans["wide_keys"].keys.bytes_each == 4
    assert plans["wide_keys"].sweep.walks


@pytest.mark.parametrize("name", INSTRUCTION_SETS)
@pytest.mark.thorough
def test_each_instruction_set_under_sanitizers(cases, name):
    flag, macro = INSTRUCTION_SETS[name]
    if macro not in native_macros():
        pytest.skip(f"this CPU has no {name}")
    check([cases[each] for each in SWEPT], "g++", [flag, *SANITIZERS])


@pytest.mark.thorough
def test_avx512(cases, tmp_path):
    """On the CPU if it can, and otherwise with SIMDe's portable intrinsics."""
    if "__AVX512BW__" in native_macros():
        check([cases[name] for name in SWEPT], "g++", ["-mavx512bw", *SANITIZERS])
        return
    if not Path("/usr/include/simde").exists():
        needs.absent("this CPU has no AVX-512, and SIMDe is not installed")
    swept = exported(tmp_path, {name: cases[name][0] for name in SWEPT}, 700).values()
    for _, header, _ in swept:
        header.write_text(re.sub(r'__attribute__\(\(target\(".*"\)\)\)', "", header.read_text()))
    emulation = needs.ROOT / "tests/support/emulated_avx512"
    check(swept, "g++", ["-O1", "-Wno-psabi", f"-isystem{emulation}"])


@pytest.mark.thorough
def test_neon(cases):
    swept = [cases[name] for name in SWEPT]
    if platform.machine() in ("aarch64", "arm64"):
        check(swept, "g++", ["-O1"])
    else:
        check(swept, "aarch64-linux-gnu-g++", ["-static"], [needs.tool("qemu-aarch64")])


@pytest.mark.thorough
def test_the_other_paths_under_sanitizers(cases):
    check([case for name, case in cases.items() if name not in SWEPT], "g++", SANITIZERS)


@pytest.mark.parametrize(("compiler", "flags"), [("g++", "-O3 -march=native"), ("clang++", "-O2")])
@pytest.mark.thorough
def test_optimised_builds(cases, compiler, flags):
    check([cases["small_trees_with_sets"], cases["mixed_trees"]], compiler, flags.split())


def test_hazards(tmp_path):
    models = {name: make() for name, make in HAZARDS.items()}
    check(exported(tmp_path, models, 130).values(), "clang++", ["-march=native"])


@settings(max_examples=1, phases=[Phase.generate])
@given(first_seed=st.integers(0, 10**6))
def test_random_models(tmp_path_factory, first_seed):
    sizes = [(None, 12), (25, 4), (70, 3), (9, 30), (None, 5), (40, 8)]
    models = {
        f"m{n}": random_model(first_seed + n, n_trees=n_trees, max_leaves=max_leaves)
        for n, (n_trees, max_leaves) in enumerate(sizes)
    }
    cases = exported(tmp_path_factory.mktemp("random"), models, 600)
    check(cases.values(), "g++", ["-march=native"])


@pytest.mark.thorough
def test_blocks_of_fewer_rows_than_a_vector_has_bits(tmp_path, monkeypatch):
    cases = []
    for rows in (64, 128, 256):
        monkeypatch.setattr(plan, "_SPLIT_COSTS", {rows: 1 / 75})
        cases += exported(tmp_path, {f"rows{rows}": KERNEL_MODELS["mixed_trees"]()}, 300).values()
        assert f"sweep_rows = {rows};" in cases[-1][1].read_text()
    check(cases, "g++", ["-march=native"])


@pytest.mark.thorough
def test_missing_values_in_only_a_few_rows(cases):
    """A block without any, and most groups of lanes in the others, skip the work for them."""
    sparse = []
    for model, header, rows in (cases["small_trees"], cases["large_trees"]):
        numbers = np.nan_to_num(
            np.resize(rows, (1500, rows.shape[1])), posinf=np.inf, neginf=-np.inf
        )
        numbers[[512, 749, 1499], 0] = np.nan
        sparse.append((model, header, numbers))
    check(sparse, "g++", ["-march=native"])


@pytest.mark.parametrize("flag", ["-DTREEGEN_PLAIN", "-march=native"])
def test_the_stack_stays_within_what_the_header_states(cases, tmp_path, flag):
    _, header, _ = cases["mixed_trees"]
    source = tmp_path / "use.cpp"
    source.write_text(
        f'#include "{header}"\n'
        "void use(const double* x, double* y) { mixed_trees::predict_batch(x, 9999, y); }\n"
    )
    flags = ["-std=c++17", "-O2", flag, "-fstack-usage", "-c"]
    subprocess.run([needs.tool("g++"), *flags, source], cwd=tmp_path, check=True)
    frames = [line.split("\t") for line in (tmp_path / "use.su").read_text().splitlines()]
    stated = 1024 * int(re.search(r"at most (\d+) KiB of stack", header.read_text())[1])
    assert 8192 < max(int(size) for _, size, _ in frames) < stated
