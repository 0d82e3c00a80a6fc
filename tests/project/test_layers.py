"""The architecture of docs/architecture.md, as checks."""

import ast
import subprocess
import sys

import pytest

from support.needs import ROOT

MAY_IMPORT = {
    "ir": set(),
    "files": {"ir"},
    "scores": {"ir"},
    "tables": {"ir", "files"},
    "dsl": {"ir", "files"},
    "importers": {"ir", "files"},
    "learn": {"ir", "files", "tables", "scores"},
    "measures": {"ir", "learn", "tables"},
    "loading": {"ir", "files", "dsl", "importers"},
    "analysis": {"ir", "files", "loading", "scores", "dsl", "tables"},
    "exporters": {"ir", "files", "dsl", "analysis"},
    "verification": {"ir", "files", "loading", "dsl", "tables", "analysis", "exporters"},
    "native": {"ir", "files", "loading", "exporters", "verification"},
    "sklearn": {"ir", "tables", "learn", "analysis", "exporters"},
}
MODULES = sorted((ROOT / "treegen").rglob("*.py"))


def layer_of(path):
    return path.relative_to(ROOT / "treegen").parts[0].removesuffix(".py")


def layers_imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
        modules = [node.module] if isinstance(node, ast.ImportFrom) else []
        modules += [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for module in modules:
            package, _, inner = module.partition(".")
            if package == "treegen":
                yield inner.partition(".")[0] or "the whole package"


def test_each_layer_imports_only_those_below_it():
    breaches = [
        f"{path.relative_to(ROOT)} imports {imported}"
        for path in MODULES
        if (layer := layer_of(path)) not in ("cli", "__init__", "__main__")
        for imported in layers_imported(path)
        if imported not in {layer, *MAY_IMPORT[layer]}
    ]
    assert not breaches


def is_method(function):
    return [argument.arg for argument in function.args.args[:1]] == ["self"]


def test_no_function_calls_itself():
    recursive = [
        f"{path.relative_to(ROOT)}: {function.name}"
        for path in MODULES
        for function in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(function, ast.FunctionDef)
        for call in ast.walk(function)
        if isinstance(call, ast.Call)
        and ast.unparse(call.func) == ("self." if is_method(function) else "") + function.name
    ]
    assert not recursive


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["--version"]])
def test_help_loads_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "treegen", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in loaded
    assert not loaded & {"pandas", "numba", "onnx", "onnxruntime", "sklearn", "lark"}
