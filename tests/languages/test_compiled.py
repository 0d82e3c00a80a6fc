"""Java, Go and Rust: their checkers, their limits, and calls as a programmer would write them."""

import json
import math
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import treegen
from support import cells
from support.agreement import assert_agrees
from support.commands import run
from support.derived_models import DERIVED_HAZARDS
from support.every_model import format_1_models, format_2_models
from support.hazards import HAZARDS, chain, regression, stump
from support.needs import tool
from support.random_models import random_rows, random_shape
from treegen.exporters.go import runner as go_runner
from treegen.exporters.registry import TARGETS
from treegen.ir import Cut, Feature, Formula, Leaves, Let, Member, Model, Table, Tree
from treegen.ir.conditions import compare
from treegen.ir.expressions import apply, read

TOOLS = {".java": "javac", ".go": "go", ".rs": "rustc"}
thorough = pytest.mark.thorough


def with_lets(features, *values, limit=0.0):
    lets = tuple(Let(f"let{n}", value) for n, value in enumerate(values))
    nodes = chain(Cut(len(features) + n, limit) for n in range(len(lets)))
    tree = Tree.from_preorder(nodes, Leaves.of_scores(np.arange(len(lets) + 1)))
    return Model(features, ("y",), None, (tree,), lets=lets)


def long_lists():
    """Too many categories, classes and table entries for literals in one Java method."""
    features = (Feature("city", tuple(f"城 {n}" for n in range(9000))), Feature("n", (4, -7)))
    table = Table((0,), tuple(((n,), n % 5 - 2.0) for n in range(0, 9000, 2)), 1.0)
    tree = Tree.from_preorder(
        chain([Cut(2, 0.0), Member(1, (1,))]), Leaves.of_class_weights(np.eye(1200)[[5, 1199, 0]])
    )
    classes = tuple(range(2**40, 2**40 + 1200))
    return Model(features, ("y",), classes, (tree,), lets=(Let("rate", table),))


def own_words():
    """Names that the generated code uses itself, and text that javac reads in a comment."""
    words = ["type", "self", "fn", "func", "Encode", "math", "raw", "a\\u000a b", "😀"]
    pairs = {"first": "test", "is": "one of", "leaf": "scores", "tree": "from 3", "base": "色"}
    features = (*map(Feature, words), *(Feature(name, (each, "b")) for name, each in pairs.items()))
    conditions = [compare(n, "!=", 0.1, "float32") for n in range(len(words))]
    conditions += [Member(len(words) + n, (0, 1)) for n in range(len(pairs))]
    steps = [(name, apply("exp", read(n))) for n, name in enumerate(["exp", "math", "Type"])]
    model = regression(chain(conditions[::-1]), features, "float32")
    return replace(model, output=Formula(tuple(steps), (apply("min", read(3), 9),)))


def constants():
    """Go works out `0.1 * 3` exactly, and refuses a constant that overflows."""
    rounded = apply("subtract", apply("multiply", 0.1, 3), 0.30000000000000004)
    huge = apply("multiply", apply("negate", 1e300), 1e300)
    nested = apply("divide", apply("add", apply("subtract", read(0), -1), huge), read(0))
    values = [apply("add", apply("multiply", each, -1), read(0)) for each in (rounded, huge)]
    return with_lets((Feature("x"),), *values, nested, Table((Cut(0, 1.0),), (), -1.0))


def several_functions():
    rng = np.random.default_rng(0)
    return regression([split and Cut(0, rng.normal()) for split in random_shape(rng, 1100)])


@cache
def awkward_models():
    return {make.__name__: make() for make in (long_lists, own_words, constants, several_functions)}


def call(folder, *command):
    """What it prints. It must succeed, and say nothing on the side."""
    tool(str(command[0]))
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


def written(folder, pattern):
    models = format_1_models() | format_2_models() | awkward_models()
    for name, model in models.items():
        treegen.export(model, folder / pattern.format(f"case_{name}"))
    return [f"case_{name}" for name in models]


@thorough
def test_javac_has_no_warning(tmp_path):
    files = [f"{name}.java" for name in written(tmp_path, "{}.java")]
    flags = ["-J-XX:TieredStopAtLevel=1", "--release", "11", "-Xlint:all", "-encoding", "ascii"]
    call(tmp_path, "javac", *flags, *files)


@thorough
def test_gofmt_and_go_vet_have_nothing_to_say(tmp_path):
    written(tmp_path, "{0}/{0}.go")
    (tmp_path / "go.mod").write_text("module cases\n\ngo 1.17\n")
    assert call(tmp_path, "gofmt", "-d", ".") == ""
    call(tmp_path, "go", "vet", "./...")


@thorough
def test_clippy_has_nothing_to_say_in_the_oldest_edition(tmp_path):
    modules = "".join(f"mod {name};\n" for name in written(tmp_path, "{}.rs"))
    (tmp_path / "main.rs").write_text(f"#![forbid(unsafe_code)]\n{modules}fn main() {{}}\n")
    call(tmp_path, "clippy-driver", "--edition=2015", "--emit=metadata", "main.rs")


@thorough
@pytest.mark.parametrize("suffix", TOOLS)
def test_models_at_the_limits_of_the_language(tmp_path, suffix):
    tool(TOOLS[suffix])
    cases = []
    for name, model in awkward_models().items():
        treegen.export(model, tmp_path / f"{name}{suffix}")
        cases.append((model, tmp_path / f"{name}{suffix}", random_rows(model, 200)))
    for (model, _, _), outcomes in zip(cases, TARGETS[suffix].run_all(cases), strict=True):
        assert_agrees(model, outcomes)


@thorough
def test_go_does_not_fuse_on_arm64(tmp_path):
    tool("go")
    model, paths = DERIVED_HAZARDS["multiply_add"](), [tmp_path / "kept.go", tmp_path / "bare.go"]
    treegen.export(model, paths[0])
    paths[1].write_text(paths[0].read_text().replace("float64(x.a*", "(x.a*"))
    rows = np.array([[0.1, 3, -0.1 * 3], [3, 0.1, -0.1 * 3], [0.7, 0.7, -0.7 * 0.7]])
    cases = [(model, path, rows) for path in paths]
    kept, bare = go_runner.run_all(cases, {"GOARCH": "arm64"}, [tool("qemu-aarch64")])
    assert_agrees(model, kept)
    with pytest.raises(AssertionError, match="leaves"):
        assert_agrees(model, bare)


def java_literal(cell):
    return "Double.NaN" if isinstance(cell, float) and math.isnan(cell) else json.dumps(cell)


JAVA_MAIN = """
import java.util.*;
import java.util.function.Supplier;

public class Main {
    static void show(Supplier<Object> call) {
        try {
            System.out.println(call.get());
        } catch (IllegalArgumentException error) {
            System.out.println(error.getMessage().startsWith("x: ") ? "error" : error.getMessage());
        }
    }

    public static void main(String[] arguments) {
        java.util.logging.LogManager.getLogManager().reset();
        %s
    }
}
"""


@thorough
def test_java_reads_a_map_as_the_model_does(tmp_path):
    for number, kind in enumerate(cells.KINDS):
        treegen.export(cells.model_of(kind), tmp_path / f"M{number}.java")
    source, weather = tmp_path / "weather.tree", tmp_path / "Weather.java"
    treegen.export(HAZARDS["weather"](), source)
    run("export", source, "-o", weather, "--package", "com.example", "--verify")
    calls = [
        'com.example.Weather.predict(Map.of("Outlook", "Rainy", "humidity", "", "windy", true))',
        'com.example.Weather.predict(Map.of("outlook", "Rainy"))',
        "com.example.Weather.predict(new double[3])",
    ] + [
        f"(int) M{cells.KINDS.index(case.categories)}"
        f'.predict(Collections.singletonMap("x", {java_literal(case.cell)}))'
        for case in cells.CASES
    ]
    (tmp_path / "Main.java").write_text(JAVA_MAIN % "\n".join(f"show(() -> {c});" for c in calls))
    call(tmp_path, "javac", "-d", ".", *tmp_path.glob("*.java"))
    label, absent, short, *found = call(tmp_path, "java", "Main").splitlines()
    assert (label, absent) == ("No", "the row has no value for humidity")
    assert short == "expected 4 features, not 3"
    for case, answer in zip(cells.CASES, found, strict=True):
        outcomes = cells.outcomes_of(case.categories)
        assert (cells.ERROR if answer == "error" else outcomes[int(answer)]) == case.by_name, case


TEXT_KINDS = [kind for kind in cells.KINDS if kind and isinstance(kind[0], str)]
TEXT_CASES = [c for c in cells.CASES if c.categories in TEXT_KINDS and isinstance(c.cell, str)]


def typed_calls(folder, pattern):
    """The last module is a stump on a number that says "yes" for 0 and "no" if it is missing."""
    models = [*map(cells.model_of, TEXT_KINDS), stump(Cut(0, 1.0), ("yes", "no"))]
    for number, model in enumerate(models):
        treegen.export(model, folder / pattern.format(f"m{number}"))
    modules = [f"m{number}" for number in range(len(models))]
    return modules, [
        (modules[TEXT_KINDS.index(case.categories)], json.dumps(case.cell, ensure_ascii=False))
        for case in TEXT_CASES
    ]


def check_typed_answers(printed):
    *found, unset, zero = printed.split()
    assert (unset, zero) == ("no", "yes")
    for case, answer in zip(TEXT_CASES, found, strict=True):
        assert cells.outcomes_of(case.categories)[int(answer)] == case.by_name, case


@thorough
def test_a_go_input_is_missing_until_set_and_reads_text_as_the_model_does(tmp_path):
    modules, calls = typed_calls(tmp_path, "{0}/{0}.go")
    last = modules[-1]
    inputs = [(m, f"X: {text}") for m, text in calls] + [(last, ""), (last, f"X: {last}.Float(0)")]
    lines = ["package main", 'import "fmt"', *(f'import "cases/{m}"' for m in modules)]
    lines += ["func main() {"]
    lines += [f"fmt.Println({m}.Predict({m}.Input{{{x}}}.Encode()))" for m, x in inputs]
    (tmp_path / "main.go").write_text("\n".join([*lines, "}"]), "utf-8")
    (tmp_path / "go.mod").write_text("module cases\n")
    check_typed_answers(call(tmp_path, "go", "run", "."))


@thorough
def test_a_rust_input_is_missing_until_set_and_reads_text_as_the_model_does(tmp_path):
    modules, calls = typed_calls(tmp_path, "{}.rs")
    inputs = [(m, f" {{ x: Some({text}) }}") for m, text in calls]
    inputs += [(modules[-1], "::default()"), (modules[-1], " { x: Some(0.0) }")]
    lines = [*(f"mod {m};" for m in modules), "fn main() {"]
    lines += [f'println!("{{}}", {m}::predict(&{m}::Input{x}.encode()));' for m, x in inputs]
    (tmp_path / "main.rs").write_text("\n".join([*lines, "}"]), "utf-8")
    call(tmp_path, "rustc", "main.rs")
    check_typed_answers(call(tmp_path, tmp_path / "main"))


@thorough
@pytest.mark.parametrize("suffix", TOOLS)
def test_verify_runs_the_file_as_edited(tmp_path, suffix):
    tool(TOOLS[suffix])
    model, wrong, broken = stump(Cut(0, 1.0)), tmp_path / f"main{suffix}", tmp_path / f"b{suffix}"
    treegen.export(model, wrong, broken)
    wrong.write_text(wrong.read_text().replace("x.x <= 1", "x.x < 1"))
    broken.write_text(broken.read_text() + "}")
    checks = treegen.verify(model, wrong, broken).checks
    assert [check.status for check in checks] == ["disagrees", "did not run"]


@pytest.mark.parametrize(
    ("suffix", "line"),
    [
        (".java", "if (x.wind_speed < 0.1f) {\n            return 0; // 0\n"),
        (".go", "if x.wind_speed < 0.1 {\n\t\treturn 0 // 0\n\t} else if x.sky == skyGrey {\n"),
        (".rs", "if x.wind_speed < 0.1 {\n        0 // 0\n    } else if x.sky == SKY_GREY {\n"),
    ],
)
def test_a_small_tree_reads_as_a_person_would_write_it(tmp_path, suffix, line):
    features = (Feature("wind speed"), Feature("sky", ("clear", "grey")))
    nodes = chain([compare(0, "<", 0.1, "float32"), Member(1, (1,))])
    treegen.export(regression(nodes, features, "float32"), tmp_path / f"m{suffix}")
    assert line in (tmp_path / f"m{suffix}").read_text()


@pytest.mark.parametrize(
    ("suffix", "members"),
    [
        (".go", ["Rate_0 *float64 // `rate %`", "Age *float64", "Rate *float64", "Age_3 *float64"]),
        (".rs", ["pub rate_0: ", "pub age_1: ", "pub rate: ", "pub age: "]),
    ],
)
def test_a_member_of_input_goes_to_the_feature_of_that_name(tmp_path, suffix, members):
    features = tuple(map(Feature, ["rate %", "Age", "rate", "age"]))
    treegen.export(
        regression(chain(Cut(n, 0.0) for n in range(4)), features), tmp_path / f"m{suffix}"
    )
    text = " ".join((tmp_path / f"m{suffix}").read_text().split())
    assert sorted(members, key=text.index) == members


@pytest.mark.parametrize("package", ["", "com..example", "com.int", "a;b"])
def test_a_java_package_must_be_one(tmp_path, package):
    with pytest.raises(treegen.TreegenError, match="is not a Java package"):
        treegen.export(stump(Cut(0, 1.0)), tmp_path / "M.java", package=package)


@pytest.mark.parametrize(("stem", "name"), [("my-model", "my_model"), ("Math", "Math_0")])
def test_a_file_that_java_cannot_name_a_class_after_gets_a_note(tmp_path, stem, name):
    (note,) = treegen.export(stump(Cut(0, 1.0)), tmp_path / f"{stem}.java")
    assert f"needs the file to be {name}.java" in note


def test_arithmetic_that_no_java_method_holds_is_refused(tmp_path):
    model = with_lets(
        (Feature("x"),), *(apply("add", read(0), n + 0.123456789) for n in range(1900))
    )
    with pytest.raises(treegen.TreegenError, match="Java method for the lets"):
        treegen.export(model, tmp_path / "M.java")
