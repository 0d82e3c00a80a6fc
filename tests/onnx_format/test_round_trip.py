"""Our own graphs, imported again."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import treegen
from support import needs
from support.agreement import assert_agrees
from support.hazards import HAZARDS, X, chain, weather
from support.random_models import random_model, random_rows
from treegen.exporters.onnx.bounds import float32_bounds
from treegen.exporters.onnx.graph import build_model
from treegen.exporters.onnx.runner import run
from treegen.importers.onnx import import_onnx
from treegen.ir import Cut, Leaves, Model, Sum, Tree
from treegen.toolchain import DidNotRun

both_opsets = pytest.mark.parametrize("opset", [3, 5])


def round_trip(model, **options):
    back = import_onnx(build_model(model, name="m", **options).SerializeToString())
    assert repr((back.features, back.classes)) == repr((model.features, model.classes))
    assert (back.targets, back.precision) == (model.targets, model.precision)
    assert back.output == model.output
    rows = random_rows(model, 150)
    assert np.array_equal(back.apply(rows), model.apply(rows))
    return np.abs(back.predict_raw(rows) - model.predict_raw(rows)).max()


@both_opsets
@pytest.mark.parametrize("hazard", HAZARDS)
def test_hazards_come_back(hazard, opset):
    assert round_trip(HAZARDS[hazard](), onnx_opset=opset) == 0


@both_opsets
def test_random_models_come_back(opset):
    for seed in range(50):
        options = {"input_type": [None, "float32", "float64"][seed % 3], "onnx_leaves": seed % 2}
        assert round_trip(random_model(seed), onnx_opset=opset, **options) == 0, seed


@both_opsets
def test_the_float32_form_comes_back_within_its_bound(opset):
    for model in map(random_model, range(25)):
        error = round_trip(model, onnx_opset=opset, scores="float32")
        assert error <= float32_bounds(model).raw_error_bound


@both_opsets
def test_a_large_float32_form_is_split_among_operators(opset, tmp_path):
    tree = Tree.from_preorder(
        chain(Cut(0, float(n)) for n in range(900)), Leaves.of_scores(range(901))
    )
    model = Model(X, ("y",), None, (tree,) * 9, sums=(Sum((0.5,)),))
    treegen.export(model, tmp_path / "m.onnx", scores="float32", onnx_opset=opset)
    assert "Sum" in [node.op_type for node in onnx.load(tmp_path / "m.onnx").graph.node]
    assert_agrees(model, run(model, tmp_path / "m.onnx", random_rows(model)))
    assert treegen.load(tmp_path / "m.onnx") == model


def edit_at_random(proto, rng):
    """Change one entry of an attribute or a constant, or one operator."""
    node = proto.graph.node[rng.integers(len(proto.graph.node))]
    lists = [
        values
        for each in proto.graph.node
        for attribute in each.attribute
        for values in (attribute.ints, attribute.floats)
        if values
    ]
    kind = rng.integers(5)
    if kind == 0:
        node.op_type = str(rng.choice(["Add", "Sub", "Mul", "Neg", "Exp", "Abs", "Identity"]))
    elif kind == 1:
        tensor = proto.graph.initializer[rng.integers(len(proto.graph.initializer))]
        array = numpy_helper.to_array(tensor).copy()
        if array.dtype.kind in "if":
            array.flat[rng.integers(array.size)] += 1
            tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    else:
        values = lists[rng.integers(len(lists))]
        values[rng.integers(len(values))] += int(rng.choice([-1, 1]))


@both_opsets
def test_an_edited_graph_is_imported_as_it_now_is_or_refused(opset, tmp_path):
    rng = np.random.default_rng(opset)
    path, imported = tmp_path / "m.onnx", 0
    for seed in range(100):
        proto = build_model(random_model(seed, max_leaves=4), name="m", onnx_opset=opset)
        edit_at_random(proto, rng)
        onnx.save(proto, path)
        try:
            model = import_onnx(proto)
            declared, *_ = run(model, path, random_rows(model, 100))
        except (treegen.TreegenError, DidNotRun):  # the runtime, too, refuses some valid graphs
            continue
        assert_agrees(model, [declared])
        imported += 1
    assert 20 < imported < 90


def test_names_come_from_the_graph_and_not_from_its_metadata():
    proto = build_model(weather(), name="m")
    classes = next(each for each in proto.graph.initializer if each.name.startswith("classes"))
    classes.string_data[0] = b"Stay in"
    proto.graph.input[0].name = proto.graph.node[0].input[0] = "sky"
    model = import_onnx(proto)
    assert (model.classes, model.features[0].name) == (("Stay in", "Yes"), "sky")


def test_metadata_that_no_longer_fits_is_refused():
    proto = build_model(HAZARDS["one_leaf"](), name="m")
    proto.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 2
    with pytest.raises(treegen.TreegenError, match="feature_names is not a list of 2"):
        import_onnx(proto)


def test_a_step_after_the_trees_is_refused_by_name():
    proto = build_model(HAZARDS["infinite_thresholds"](), name="m")
    proto.graph.node.append(helper.make_node("Sqrt", ["value"], ["root"]))
    proto.graph.output[0].name = "root"
    with pytest.raises(treegen.TreegenError, match="'Sqrt' node is not supported"):
        import_onnx(proto)


@pytest.mark.parametrize("name", ["two_classes", "three_classes"])
def test_files_of_the_first_release_import_and_verify(name):
    path = needs.ROOT / "tests" / "data" / "released_onnx" / f"{name}.onnx"
    model = treegen.load(path)
    assert (len(model.trees), any(model.base)) == (6, True)
    assert treegen.verify(model, path)


def test_a_boosted_classifier_takes_few_nodes():
    """Each costs about a microsecond a call, where a peer's whole graph takes ten."""
    model = treegen.load(needs.ROOT / "tests" / "data" / "released_onnx" / "two_classes.onnx")
    assert len(build_model(model, name="m").graph.node) <= 9
