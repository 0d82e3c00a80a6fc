"""The headers as Windows programs: built by MinGW, and run under Wine."""

import subprocess

import pytest

import treegen
from support import needs
from support.agreement import assert_agrees
from support.derived_models import DERIVED_HAZARDS
from support.hazards import HAZARDS
from support.kernel_models import KERNEL_MODELS
from support.random_models import random_rows
from treegen.exporters.cpp.runner import run_all

pytestmark = pytest.mark.thorough
MINGW = "x86_64-w64-mingw32-g++"


@pytest.fixture
def wine(tmp_path, monkeypatch):
    program = needs.tool("wine")
    monkeypatch.setenv("WINEPREFIX", str(tmp_path / "wine"))
    monkeypatch.setenv("WINEDEBUG", "-all")
    monkeypatch.setenv("WINEDLLOVERRIDES", "mscoree,mshtml=")  # or it would ask to install them
    yield program
    subprocess.run([needs.tool("wineserver"), "-k"])  # the one of this prefix


def test_every_style_agrees_after_windows_h(tmp_path, wine, warnings_as_errors):
    exports = {
        "weather.cpp": (HAZARDS["weather"](), "nodes"),
        "names.hpp": (HAZARDS["nasty_names"](), "nodes"),
        "tables.hpp": (DERIVED_HAZARDS["tables"](), "branches"),
        "boosted.hpp": (KERNEL_MODELS["small_trees"](), "fast"),
    }
    cases = []
    for name, (model, style) in exports.items():
        treegen.export(model, tmp_path / name, style=style)
        cases.append((model, tmp_path / name, random_rows(model, 600)))
    flags = [*warnings_as_errors, "-static", "-include", "windows.h"]
    results = run_all(cases, compiler=[needs.tool(MINGW)], flags=flags, launcher=[wine])
    for (model, _, _), outcomes in zip(cases, results, strict=True):
        assert_agrees(model, outcomes)


def test_gcc_for_windows_gets_no_wide_vectors(tmp_path):
    """It cannot align the stack for them."""
    treegen.export(KERNEL_MODELS["small_trees"](), tmp_path / "m.hpp", style="fast")
    command = [needs.tool(MINGW), "-std=c++17", "-mavx2", "-E", tmp_path / "m.hpp"]
    code = subprocess.check_output(command, text=True)
    assert "struct Sse2" in code
    assert "struct Avx" not in code


@pytest.mark.parametrize(("flag", "kernel"), [("-msse2", "Sse2"), ("-mavx2", "Avx2")])
def test_clang_in_the_place_of_msvc_gets_its_targets_kernel(tmp_path, flag, kernel):
    """Microsoft's headers are not here, so this only preprocesses."""
    treegen.export(KERNEL_MODELS["small_trees"](), tmp_path / "m.hpp", style="fast")
    lines = (tmp_path / "m.hpp").read_text().splitlines()
    source = "\n".join(line for line in lines if not line.startswith("#include"))
    target = ["-target", "x86_64-pc-windows-msvc", flag]
    command = [needs.tool("clang++"), *target, "-std=c++17", "-E", "-x", "c++", "-"]
    code = subprocess.check_output(command, input=source, text=True)
    assert f"job({kernel}{{}});\n" in code
    assert "__builtin_cpu_supports" not in code
