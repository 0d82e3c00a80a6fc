import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

import treegen
from support import needs
from support.agreement import assert_agrees
from support.hazards import HAZARDS, chain, regression, stump, weather
from support.random_models import random_model, random_rows
from treegen.exporters.onnx.graph import render
from treegen.exporters.onnx.runner import run
from treegen.ir import Cut, Feature, Leaves, Link, Member, Model, Sum, Tree
from treegen.ir.output import LINK_NAMES
from treegen.toolchain import DidNotRun

both_opsets = pytest.mark.parametrize("opset", [3, 5])


def check(model, folder, rows=None, **options):
    path = folder / "m.onnx"
    treegen.export(model, path, **options)
    onnx.checker.check_model(path, full_check=True)
    outcomes = run(model, path, random_rows(model) if rows is None else rows)
    assert_agrees(model, outcomes)
    return outcomes


@both_opsets
@pytest.mark.parametrize("hazard", HAZARDS)
def test_hazards(hazard, opset, tmp_path):
    check(HAZARDS[hazard](), tmp_path, onnx_opset=opset)


@both_opsets
@pytest.mark.parametrize("scores", ["float64", "float32"])
def test_random_models(opset, scores, tmp_path):
    for seed in range(60):
        options = {"input_type": [None, "float32", "float64"][seed % 3], "onnx_leaves": seed % 2}
        check(random_model(seed), tmp_path, onnx_opset=opset, scores=scores, **options)


def session_of(model, **options):
    return onnxruntime.InferenceSession(render(model, name="m", **options).content)


def interface(declared):
    return [(each.name, each.type, each.shape) for each in declared]


@both_opsets
def test_text_goes_in_and_labels_come_out(opset):
    session = session_of(weather(), onnx_opset=opset)
    day = {"outlook": "Sunny", "temperature": "Cool", "humidity": "High", "windy": "False"}
    label, probabilities = session.run(None, {name: [[cell]] for name, cell in day.items()})
    assert (label.tolist(), probabilities.tolist()) == (["No"], [[1, 0]])


def test_numbers_only_share_one_input():
    session = session_of(HAZARDS["integer_labels"](), onnx_leaves=True)
    assert interface(session.get_inputs()) == [("X", "tensor(double)", ["N", 1])]
    assert interface(session.get_outputs()) == [
        ("label", "tensor(int64)", ["N"]),
        ("probabilities", "tensor(double)", ["N", 2]),
        ("leaves", "tensor(int32)", ["N", 1]),
        ("raw", "tensor(double)", ["N", 2]),
    ]


def test_outputs_give_way_to_features():
    outputs = session_of(HAZARDS["clashing_names"]()).get_outputs()
    assert [each.name for each in outputs] == ["label_", "probabilities_"]


def test_features_may_have_the_names_of_inner_tensors(tmp_path):
    names = ("raw_1", "leaves_1", "concat_1", "value", "value_")
    features = (*map(Feature, names), Feature("X", ("a", "b")))
    *_, inner = check(regression(chain([Cut(1, 0.0), Member(5, (1,))]), features), tmp_path)
    assert inner.leaves is not None
    assert inner.raw is not None


def test_integer_categories_are_never_merged_by_float32():
    features = (Feature("small", (1, 2**24 - 1)), Feature("large", (5, 2**24)))
    session = session_of(stump(Member(1, (1,)), (0, 1), features, "float32"), input_type="float32")
    assert [each.type for each in session.get_inputs()] == ["tensor(float)", "tensor(double)"]
    feeds = {"small": np.ones((2, 1), np.float32), "large": np.array([[2.0**24], [2.0**24 + 1]])}
    assert session.run(["label"], feeds)[0].tolist() == [0, 1]


@both_opsets
def test_no_rows(opset, tmp_path):
    for model in map(random_model, range(10)):
        check(model, tmp_path, np.empty((0, len(model.features))), onnx_opset=opset)


@both_opsets
def test_scores_add_in_order_across_blocks_and_widths(opset, tmp_path):
    rng = np.random.default_rng(0)
    trees = []
    for width in [1] * 400 + [3] * 100 + [1, 3] * 3:
        scores = rng.normal(size=(2, width)) * 10.0 ** rng.integers(-8, 8)
        first_score = rng.integers(4 - width)
        nodes = [Cut(0, rng.normal()), None, None]
        trees.append(Tree.from_preorder(nodes, Leaves.of_scores(scores), first_score))
    model = Model((Feature("x"),), ("a", "b", "c"), None, tuple(trees), sums=(Sum((0.1, 0, -3)),))
    check(model, tmp_path, onnx_opset=opset)
    assert treegen.load(tmp_path / "m.onnx") == model


@pytest.mark.parametrize("link", LINK_NAMES)
def test_links_far_from_zero_and_a_scale_next_to_one(link, tmp_path):
    scores = [-1e4, -745, -709, -40, -1e-9, 0, 1, 40, 709.5, 710, 1e4]
    nodes = chain(Cut(0, float(n)) for n in range(len(scores) - 1))
    trees = (Tree.from_preorder(nodes, Leaves.of_scores(scores)),)
    model = Model((Feature("x"),), ("y",), None, trees, output=Link(link, scale=1 + 1e-09))
    check(model, tmp_path)
    assert treegen.load(tmp_path / "m.onnx") == model


def test_a_set_too_long_for_one_path_is_searched(tmp_path):
    features = (Feature("id", tuple(range(10_400))),)
    model = regression([Member(0, tuple(range(0, 10_400, 2))), None, None], features)
    check(model, tmp_path)
    assert treegen.load(tmp_path / "m.onnx") == model


def test_a_tree_that_would_crash_the_runtime_is_refused():
    with pytest.raises(treegen.TreegenError, match="depth of a tree in ONNX"):
        render(regression(chain(Cut(0, float(n)) for n in range(10_001))), name="m")


def test_the_float32_form_states_its_bound():
    rendered = render(HAZARDS["soft_votes"](), name="m", scores="float32")
    proto = onnx.load_model_from_string(rendered.content)
    # The first class has 0.4 + 0.4 + 1, so 1.8 / 3 x 4 roundings x 2^-24 = 1.43e-07.
    assert "raw scores are within 1.5e-07" in rendered.notes[0]
    assert rendered.notes[0] in proto.doc_string
    assert {each.key: each.value for each in proto.metadata_props}["raw_error_bound"] == "1.5e-07"


@pytest.mark.parametrize("options", [{"onnx_opset": 4}, {"input_type": "int8"}, {"scores": "int"}])
def test_bad_options(options):
    with pytest.raises(treegen.TreegenError, match=f"{next(iter(options))} must be"):
        render(weather(), name="m", **options)


def test_the_same_bytes_in_another_process():
    code = (
        "from support.random_models import random_model; import sys;"
        "from treegen.exporters.onnx.graph import render;"
        "[sys.stdout.buffer.write(render(random_model(n), name='m', onnx_opset=5).content)"
        " for n in range(9)]"
    )
    theirs = subprocess.check_output([sys.executable, "-c", code], cwd=needs.ROOT / "tests")
    assert theirs == b"".join(
        render(random_model(n), name="m", onnx_opset=5).content for n in range(9)
    )


@both_opsets
def test_the_runner_sees_a_moved_threshold_between_equal_leaves(opset, tmp_path):
    def cut_at(threshold):
        tree = Tree.from_preorder([Cut(0, threshold), None, None], Leaves.of_scores([1, 1]))
        return Model((Feature("x"),), ("y",), None, (tree,))

    treegen.export(cut_at(np.nextafter(1, 0)), tmp_path / "m.onnx", onnx_opset=opset)
    with pytest.raises(AssertionError, match="inside the graph: leaves"):
        assert_agrees(cut_at(1.0), run(cut_at(1.0), tmp_path / "m.onnx", np.ones((1, 1))))


def test_the_runner_reports_a_file_that_it_cannot_use(tmp_path):
    path, rows = tmp_path / "m.onnx", np.zeros((1, 4))
    treegen.export(HAZARDS["one_leaf"](), path)
    with pytest.raises(DidNotRun, match="no input 'outlook'"):
        run(weather(), path, rows)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(DidNotRun, match="cut short"):
        run(weather(), path, rows)


def test_the_serving_example(tmp_path):
    script = needs.ROOT / "examples" / "serve_onnx" / "serve.py"
    treegen.export(weather(), tmp_path / "m.onnx")
    days = [
        {"outlook": "Sunny", "temperature": "Cool", "humidity": "High", "windy": "False"},
        {"outlook": None, "temperature": "Cool", "humidity": "High", "windy": "False"},
        {"outlook": "Sunny"},
    ]
    requests = "\n".join(map(json.dumps, days))
    command = [sys.executable, script, tmp_path / "m.onnx"]
    lines = subprocess.check_output(command, input=requests, text=True).splitlines()
    assert list(map(json.loads, lines)) == [
        {"label": "No", "probabilities": [1, 0]},
        {"label": "Yes", "probabilities": [5 / 14, 9 / 14]},
        {"error": "the request has no 'temperature'"},
    ]


def test_one_large_tree_among_small_ones_does_not_swell_the_table(tmp_path):
    large, small = (regression(chain(Cut(0, float(n)) for n in range(k))) for k in (900, 1))
    model = replace(large, trees=(*small.trees * 150, *large.trees, *small.trees * 150))
    check(model, tmp_path)
    assert (tmp_path / "m.onnx").stat().st_size < 300_000  # 901 x 301 cells would take 2 MB
