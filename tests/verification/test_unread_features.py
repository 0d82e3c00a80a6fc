"""No file but the model's source holds the categories of a feature that no test reads."""

import runpy
import subprocess
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

import treegen
from support.needs import absent, tool
from support.servers import ON_SPARK, run_options
from treegen.exporters.registry import TARGETS
from treegen.ir import Cut, Feature, Leaves, Let, Member, Model, Table, Tree
from treegen.ir.transforms import without_unread_categories

SECRETS = ("Zelda", "Quimby", "7654321", "987654321")
THOROUGH = pytest.mark.thorough
QUICK = (".py", ".h", ".onnx", ".dot", ".svg")
FORMS = [
    pytest.param(
        suffix,
        options,
        id=f"{suffix} {form}",
        marks=[] if suffix in QUICK else [THOROUGH, ON_SPARK] if form == "Spark" else THOROUGH,
    )
    for suffix, target in TARGETS.items()
    for form, options in (target.forms or {"": {}}).items()
    if not target.is_source
]


def ward():
    features = (
        Feature("patient", ("Zelda", "Quimby")),
        Feature("age"),
        Feature("bed", (7654321, 3)),
        Feature("wing", ("east", "west")),
        Feature("record", (987654321, 4)),
        Feature("insured", (False, True)),
    )
    nodes = [Cut(1, 60.0), None, Member(3, (1,)), None, None]
    tree = Tree.from_preorder(nodes, Leaves.of_class_weights(np.eye(2)[[0, 1, 0]]))
    return Model(features, ("stay",), ("short", "long"), (tree,), "float32")


@pytest.mark.parametrize(("suffix", "options"), FORMS)
def test_no_target_holds_them_and_each_takes_them(suffix, options, tmp_path):
    if suffix == ".svg":
        tool("dot")
    path = tmp_path / f"ward{suffix}"
    treegen.export(ward(), path, **options)
    content = path.read_bytes().lower()
    assert [each for each in SECRETS if each.lower().encode() in content] == []
    assert b"west" in content
    if TARGETS[suffix].run:
        (check,) = treegen.verify(ward(), path, **run_options(options)).checks
        if check.status == "not checked":
            absent(check.remark)
        assert check.status == "agrees", check


def test_the_source_keeps_them(tmp_path):
    treegen.export(ward(), tmp_path / "ward.tree")
    assert treegen.load(tmp_path / "ward.tree").features == ward().features


@pytest.mark.parametrize("cell", ["Zelda", "anyone", 7, 0.5, True, None])
def test_python_takes_any_value(cell, tmp_path):
    treegen.export(ward(), tmp_path / "ward.py")
    predict = runpy.run_path(str(tmp_path / "ward.py"))["predict"]
    assert predict([cell, 70, cell, "west", cell, cell]) == "long"


def test_cpp_takes_any_value_and_warns_of_none(tmp_path):
    treegen.export(ward(), tmp_path / "ward.cpp")
    text = (tmp_path / "ward.cpp").read_text()
    call = 'const bool answer = ward::predict({true, 70, "x", "west", 0.5, "x"}) == "long";'
    (tmp_path / "ward.cpp").write_text(f"{text}\n{call}\n")
    subprocess.run([tool("g++"), "-std=c++17", "ward.cpp"], cwd=tmp_path, check=True)
    table = "patient,age,bed,wing,record,insured\nZelda,70,x,west,0.5,maybe\n"
    done = subprocess.run([tmp_path / "a.out"], input=table, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["prediction", "long"], "")


def test_onnx_keeps_its_inputs_and_is_imported_again(tmp_path):
    path = tmp_path / "ward.onnx"
    treegen.export(ward(), path)
    types = [each.type[7:-1] for each in onnxruntime.InferenceSession(path).get_inputs()]
    assert types == ["string", "float", "float", "string", "double", "float"]
    again = treegen.load(path)
    assert again.predict([["Zelda", 70, 3, "west", 4, True]]).tolist() == ["long"]
    assert treegen.verify(again, path)


def test_a_table_keeps_a_feature_only_if_a_test_reads_the_table():
    risk = Let("risk", Table((0,), (((1,), 0.75),), 0.25))
    unread = replace(ward(), lets=(risk,))
    assert without_unread_categories(unread).features[0].categories == ()
    stump = Tree.from_preorder([Cut(6, 0.5), None, None], Leaves.of_class_weights(np.eye(2)))
    read = without_unread_categories(replace(unread, trees=(stump,)))
    assert (read.features[0], read.lets) == (ward().features[0], (risk,))
