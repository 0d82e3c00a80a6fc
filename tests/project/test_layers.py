"""The architecture of docs/architecture.md, as checks."""

import ast
import re
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter

import pytest

from support.needs import ROOT

GROUND_FLOOR = {"errors", "limits", "files", "overwriting", "toolchain"}
MAY_IMPORT = {
    **dict.fromkeys(GROUND_FLOOR, frozenset()),
    "ir": set(),
    "lower": {"ir"},
    "search": {"ir", "lower"},
    "runtime": {"ir", "lower"},
    "metrics": {"ir", "lower"},
    "tables": {"ir", "lower", "runtime"},
    "dsl": {"ir", "lower"},
    "importers": {"ir", "lower", "search", "runtime", "tables"},
    "loading": {"ir", "dsl", "importers"},
    "learn": {"ir", "lower", "runtime", "metrics", "tables", "loading"},
    "measures": {"ir", "learn", "tables"},
    "exporters": {"ir", "lower", "runtime", "dsl"},
    "proofs": {"ir", "lower", "search", "dsl", "loading"},
    "analysis": {"proofs"}
    | {"ir", "lower", "search", "runtime", "metrics", "tables", "dsl", "loading"},
    "compiling": {"ir", "runtime", "loading", "exporters", "proofs"},
    "exporting": {"ir", "runtime", "proofs", "dsl", "loading", "exporters", "analysis"},
    "verification": {"ir", "lower", "search", "runtime", "tables", "loading"}
    | {"exporters", "analysis", "exporting"},
    "lsp": {"ir", "dsl", "analysis", "__init__"},  # the last for the version
    "sklearn": {"ir", "proofs", "runtime", "tables", "learn", "exporters"},
}
FRONT = {"cli", "__init__", "__main__"}  # these may import anything
# `Model.predict` and its kin import the runtime inside the method.
EXCEPTION = ("treegen.ir.model", "runtime")

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in sorted((ROOT / "treegen").rglob("*.py"))
}


def room_of(module):
    return module.split(".")[1]


def imported_by(nodes):
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in names:
            parent = name.rpartition(".")[0]
            homes = (name, f"{name}.__init__", parent, f"{parent}.__init__")
            yield from [home for home in homes if home in MODULES][:1]


def test_each_room_imports_only_those_below_it():
    breaches = [
        f"{module} imports {imported}"
        for module, code in MODULES.items()
        if (room := room_of(module)) not in FRONT
        for imported in imported_by(ast.walk(code))
        if room_of(imported) not in {room, *GROUND_FLOOR, *MAY_IMPORT[room]}
        and (module, room_of(imported)) != EXCEPTION
    ]
    assert not breaches


def circle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_no_rooms_or_modules_import_each_other_in_a_circle():
    assert circle_in(MAY_IMPORT) is None
    assert circle_in({name: set(imported_by(code.body)) for name, code in MODULES.items()}) is None


def test_verification_knows_no_language():
    folders = {name.split(".")[2] for name in MODULES if re.match(r"treegen.exporters.\w+\.", name)}
    assert not [
        imported
        for module, code in MODULES.items()
        if room_of(module) in ("verification", "exporting")
        for imported in imported_by(ast.walk(code))
        if room_of(imported) == "exporters" and imported.split(".")[2] in folders
    ]


def calls_among(functions, prefix):
    called = {
        function.name: {ast.unparse(n.func) for n in ast.walk(function) if isinstance(n, ast.Call)}
        for function in functions
    }
    return {name: {each for each in called if prefix + each in called[name]} for name in called}


def test_no_function_calls_itself_even_through_its_neighbours():
    circles = []
    for module, code in MODULES.items():
        for scope in ast.walk(code):
            if isinstance(scope, ast.Module | ast.ClassDef | ast.FunctionDef):
                functions = [each for each in scope.body if isinstance(each, ast.FunctionDef)]
                prefix = "self." if isinstance(scope, ast.ClassDef) else ""
                if circle := circle_in(calls_among(functions, prefix)):
                    circles.append((module, circle))
    assert not circles


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["--version"]])
def test_help_loads_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "treegen", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in loaded
    assert not loaded & {"pandas", "numba", "onnx", "onnxruntime", "sklearn", "lark", "ortools"}
