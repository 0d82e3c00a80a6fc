import json
import math
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import treegen
from support import cells
from support.agreement import assert_agrees
from support.commands import run
from support.hazards import HAZARDS, chain, regression, stump
from support.needs import tool
from treegen.exporters.registry import TARGETS
from treegen.ir import Cut, Feature, Member
from treegen.ir.conditions import compare

PRELUDE = """
const warnings = [];
console.warn = (message) => warnings.push(message);
const attempt = (action) => { try { return action(); } catch (error) { return error.message; } };
"""


def evaluate(folder, models, expression):
    """The value of an expression in which `m[i]` is the module of the i-th model."""
    for number, model in enumerate(models):
        treegen.export(model, folder / f"m{number}.js")
    (folder / "package.json").write_text('{"type": "module"}')
    modules = ", ".join(f'await import("./m{number}.js")' for number in range(len(models)))
    script = f"{PRELUDE}const m = [{modules}];\nconsole.log(JSON.stringify({expression}));"
    (folder / "main.js").write_text(script)
    done = subprocess.run([tool("node"), folder / "main.js"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_small_tree_reads_as_a_person_would_write_it(tmp_path):
    features = (Feature("wind speed"), Feature("sky", ("clear", "grey")), Feature("色泽"))
    nodes = chain([compare(0, "<", 0.1, "float32"), Member(1, (1,)), Cut(2, 2.5)])
    treegen.export(regression(nodes, features, "float32"), tmp_path / "m.js")
    assert (
        "  if (x.wind_speed < Math.fround(0.1)) {\n"
        "    return 0; // 0\n"
        "  } else if (x.sky === SKY_GREY) {\n"
        "    return 1; // 0.1\n"
        "  } else if (x.feature_2 <= 2.5) { // 色泽 <= 2.5\n"
    ) in (tmp_path / "m.js").read_text("utf-8")


def test_rows_by_name_and_by_position(tmp_path):
    calls = """[
        m[0].predict({ windy: false, humidity: "High", outlook: "Sunny", id: 1 }),
        m[0].predict(new Map([["windy", null], ["humidity", "High"], ["outlook", "Sunny"]])),
        m[0].predict(["Rainy", null, null, true]),
        m[0].predict(Float32Array.of(2, 0, 1, 0)),
        m[0].predictProba(["Foggy", null, "", NaN]),
        m[0].apply({ Outlook: "Overcast", humidity: null, windy: null }),
        warnings,
    ]"""
    assert evaluate(tmp_path, [HAZARDS["weather"]()], calls) == [
        *("No", "No", "No", "Yes", [5 / 14, 9 / 14], [0]),
        ["outlook has an unseen category", "Outlook is read as outlook"],
    ]


def test_cells_mean_what_they_mean_to_the_model(tmp_path):
    calls = [
        f"attempt(() => m[{cells.KINDS.index(case.categories)}].predict({json.dumps(row)}))"
        for case in cells.CASES
        for row in ({"x": case.cell}, [case.cell])
    ]
    found = iter(evaluate(tmp_path, list(map(cells.model_of, cells.KINDS)), f"[{','.join(calls)}]"))
    for case in cells.CASES:
        for expected in (case.by_name, case.by_position):
            answer, outcomes = next(found), cells.outcomes_of(case.categories)
            assert (cells.ERROR if str(answer)[:3] == "x: " else outcomes[answer]) == expected, case


def test_a_row_of_the_wrong_shape_is_refused(tmp_path):
    models = [stump(Cut(0, 1.0), features=(Feature("constructor"),))]
    rows = '[{ y: 1 }, [], [1, 2], "1", null, new Float64Array(2), [[]]]'
    absent, *shapes, nested = evaluate(
        tmp_path, models, f"{rows}.map((row) => attempt(() => m[0].predict(row)))"
    )
    assert "no value for constructor" in absent
    assert set(shapes) == {"expected an object, or an array of 1 features"}
    assert "neither a number nor text" in nested


def test_an_answer_is_not_changed_by_the_next_call(tmp_path):
    tree = regression(chain([Cut(0, 0.0)]))
    calls = "m.map((each) => [each.apply([-1]), each.predictRaw([-1]), each.predictRaw([1])])"
    assert evaluate(tmp_path, [tree, replace(tree, trees=tree.trees * 2)], calls) == [
        [[0], [0], [0.1]],
        [[0, 0], [0], [0.2]],
    ]


def test_labels_past_the_integers_of_a_float_stay_exact(tmp_path):
    tool("node")
    model, path = stump(Cut(0, 0.5), (1, 2**60 + 1)), tmp_path / "m.js"
    treegen.export(model, path)
    assert_agrees(model, TARGETS[".js"].run(model, path, np.array([[0], [math.nan]])))


def test_no_name_can_end_a_script_element(tmp_path):
    names = ("</script>é", "<!--", "<SCRIPT>")
    model = stump(Member(0, (0,)), names[:2], (Feature(names[0], names),))
    assert evaluate(tmp_path, [model], "m[0].FEATURES[0].categories") == list(names)
    text = (tmp_path / "m0.js").read_text("utf-8").lower()
    assert not [each for each in ("</script", "<!--", "<script") if each in text]


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [("x.x <= 1", "x.x < 1", "disagrees"), ("function tree", "function (", "SyntaxError")],
)
def test_verify_runs_the_file_as_edited(tmp_path, old, new, result):
    tool("node")
    source, path = tmp_path / "m.tree", tmp_path / "m.js"
    treegen.export(stump(Cut(0, 1.0)), source, path)
    run("verify", source, path)
    path.write_text(path.read_text().replace(old, new))
    assert result in run("verify", source, path, status=1).stdout
