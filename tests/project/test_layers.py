"""The architecture of docs/architecture.md, as checks."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import pytest

from support.needs import ROOT
from treegen.exporters.registry import TARGETS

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
    "proofs": {"ir", "lower", "search", "runtime", "dsl", "loading"},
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
# Inside its methods, a model imports what predicts, and what draws it in a notebook.
EXCEPTIONS = {
    ("treegen.ir.model", "treegen.runtime.predictor"),
    ("treegen.ir.model", "treegen.exporters.picture.files"),
}
BORROWS_FROM = {"html": {"javascript", "picture"}}  # a page holds a script, in a picture's words

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in sorted((ROOT / "treegen").rglob("*.py"))
}


def room_of(module):
    return module.split(".")[1]


def names_in(node):
    if isinstance(node, ast.ImportFrom):
        assert node.level == 0, "imports are absolute"
        return [f"{node.module}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
        return [node.args[0].value] if isinstance(node.args[0], ast.Constant) else []
    return []


def imports(*, with_types=True):
    """Each module with one that it imports, at its top or in a function."""
    for module, code in MODULES.items():
        statements = (
            each
            for each in code.body
            if with_types
            or not (isinstance(each, ast.If) and ast.unparse(each.test) == "TYPE_CHECKING")
        )
        for name in (n for each in statements for node in ast.walk(each) for n in names_in(node)):
            parent = name.rpartition(".")[0]
            homes = (name, f"{name}.__init__", parent, f"{parent}.__init__")
            home = next((home for home in homes if home in MODULES), None)
            if home and (module, home) not in EXCEPTIONS:
                yield module, home


def folder_of(module):
    """The name of a target's folder, for a module in one."""
    parts = module.split(".")
    return parts[2] if parts[1] == "exporters" and len(parts) > 3 else None


def test_each_room_imports_only_those_below_it():
    assert not [
        (module, imported)
        for module, imported in imports()
        if (room := room_of(module)) not in FRONT
        and room_of(imported) not in {room, *GROUND_FLOOR, *MAY_IMPORT[room]}
    ]


def test_the_page_lists_every_room_after_those_that_it_imports():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    table = page.partition("## The rooms")[2].partition("\n## ")[0]
    listed = re.findall(r"`(\w+)/?`", " ".join(re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)))
    assert {*listed, "__init__", "__main__"} == set(map(room_of, MODULES))
    for position, room in enumerate(listed):
        assert set(MAY_IMPORT.get(room, ())) - FRONT <= set(listed[:position]), room


def circle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_no_rooms_or_modules_import_each_other_in_a_circle():
    assert circle_in(MAY_IMPORT) is None
    graph = defaultdict(set)
    for module, imported in imports(with_types=False):
        graph[module].add(imported)
    assert circle_in(graph) is None


def test_only_the_front_reaches_into_a_targets_folder():
    """But for skl2onnx's converter, which splices in an ONNX graph, and `compile`'s C++."""
    owners = {"sklearn": {"onnx"}, "compiling": {"cpp"}}
    assert not [
        (module, imported)
        for module, imported in imports()
        if (room := room_of(module)) not in FRONT
        and folder_of(imported) not in {None, own := folder_of(module), *BORROWS_FROM.get(own, ())}
        and folder_of(imported) not in owners.get(room, ())
    ]


def test_exporting_and_verification_name_no_target():
    names = [
        *map(re.escape, TARGETS),
        *(re.escape(form) for x in TARGETS.values() for form in x.forms if form != "text"),
    ]
    named = re.compile(rf"(?<!\w)({'|'.join(names)})(?!\w)")
    assert not [
        (module, node.value)
        for module, code in MODULES.items()
        if room_of(module) in ("verification", "exporting")
        for node in ast.walk(code)
        if isinstance(node, ast.Constant) and named.search(str(node.value))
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
