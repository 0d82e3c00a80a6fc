"""Whatever is in the file, the answer is a model or a TreegenError that names the file."""

import json
import pickle
import random
import re

import pytest

from importers.oracle import SAVED
from treegen import TreegenError, load
from treegen.importers.xgboost.ubjson import parse_ubjson

LIGHTGBM = SAVED / "lightgbm-4.7.0/categories.txt"
XGBOOST_JSON = SAVED / "xgboost-3.2.0/softprob.json"
XGBOOST_UBJSON = SAVED / "xgboost-3.2.0/categories.ubj"
CATBOOST = SAVED / "catboost-1.2.10/symmetric.json"

pytestmark = pytest.mark.filterwarnings("error", "ignore::treegen.TreegenWarning")


def file_name(path):
    return path.name


@pytest.fixture
def load_bytes(tmp_path):
    def load_them(content, name="model"):
        (tmp_path / name).write_bytes(content)
        return load(tmp_path / name)

    return load_them


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.json", b"", "the file is empty"),
        ("iris.csv", b"tree,height\noak,3\n", "this is a table"),
        ("trees.tsv", b"tree\theight\noak\t3\n", "this is a table"),
        ("iris.csv.gz", b"\x1f\x8b", "this is a table"),
        ("model.joblib", b"x\x9c", "this is a pickle"),
        ("model.bin", pickle.dumps({}), "this is a pickle"),
        ("model.txt", b"format 1\nfeature x: number\n", r"a \.tree or \.onnx file"),
        ("model.json", b'{"name": "x"}', "not a model that XGBoost or CatBoost saved"),
        ("model.json", b'[{"nodeid": 0}]', "XGBoost's dump_model"),
        ("model.txt", b"booster[0]:\n0:leaf=1", "XGBoost's dump_model"),
        ("model.json", b'{"tree_info": []}', "LightGBM's dump_model"),
        ("old.model", b"binf\0\0\0?", "old binary format"),
        ("model.json", b'{\n"learner": }', "2:12: the JSON is cut short or damaged"),
        ("model.json", b"[" * 100_000, "nested too deeply"),
        ("model.ubj", b"{i\1a" + b"[" * 100_000, "nested too deeply"),
        ("model.ubj", b"{i\1a[$d#L\x7f" + b"\xff" * 7, "cut short"),
        ("model.ubj", b"{i\1a[$Z#L\x7f" + b"\xff" * 7, "must hold numbers"),
        ("model.txt", b"tree\n\xff", "byte 5 is not UTF-8"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_of_another_kind_is_named_for_what_it_is(name, content, message, load_bytes):
    with pytest.raises(TreegenError, match=f"{re.escape(name)}:.*{message}"):
        load_bytes(content, name)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(TreegenError, match=r"absent\.json: No such file"):
        load(tmp_path / "absent.json")
    with pytest.raises(TreegenError, match="Is a directory"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("left_child", "0 -1 -2", "reached twice"),
        ("left_child", "9 -1 -2", "left_child names a node that is out of range"),
        ("right_child", "-9 -1 -2", "right_child names a node that is out of range"),
        ("split_feature", "3 0 0", "split_feature names a feature beyond the 3"),
        ("threshold", "1 2", "threshold has 2 entries where 3 are expected"),
        ("leaf_value", "1 2 3 x", "leaf_value must hold numbers"),
        ("leaf_value", "1 2 3 nan", "infinite or not a number"),
        ("num_leaves", "4000000000", "where 3999999999 are expected"),
        ("cat_boundaries", "0 9", "cat_boundaries"),
        ("objective", "novel", "objective 'novel' is not supported"),
        ("tree_sizes", "1 2 3", "lists 3 trees, but the file holds 2"),
    ],
)
def test_an_inconsistent_lightgbm_file(key, value, message, load_bytes):
    text = re.sub(f"(?m)^{key}=.*", f"{key}={value}", LIGHTGBM.read_text(), count=1)
    with pytest.raises(TreegenError, match=rf"model:\d+:1: .*{message}"):
        load_bytes(text.encode())


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("left_children", 0, r"trees\[0\]: node 0 is reached twice"),
        ("left_children", 99, r"trees\[0\]: node 99 is out of range"),
        ("right_children", -1, "without its right child"),
        ("split_indices", 7, "feature 7 of only 2"),
        ("split_indices", 1 << 32, "feature"),
        ("split_type", 2, "kind of split that is not supported"),
        ("split_type", 1, "no usable set for node 0"),
        ("split_conditions", "1", r"trees\[0\]\.split_conditions must be a list of numbers"),
    ],
)
def test_an_inconsistent_xgboost_file(key, value, message, load_bytes):
    document = json.loads(XGBOOST_JSON.read_text())
    document["learner"]["gradient_booster"]["model"]["trees"][0][key][0] = value
    with pytest.raises(TreegenError, match=message):
        load_bytes(json.dumps(document).encode())


@pytest.mark.parametrize("path", [LIGHTGBM, XGBOOST_JSON, XGBOOST_UBJSON, CATBOOST], ids=file_name)
def test_a_truncated_file_is_refused(path, load_bytes):
    content = path.read_bytes().rstrip()
    lengths = {*range(0, len(content), 53), *range(len(content) - 90, len(content))}
    if path == LIGHTGBM:  # LightGBM's command line writes files that end here
        end = content.index(b"end of parameters") + len("end of parameters")
        lengths -= {end, end + 1, end + 2}
    for length in lengths:
        with pytest.raises(TreegenError, match="model:"):
            load_bytes(content[:length])


@pytest.mark.parametrize("path", [LIGHTGBM, XGBOOST_JSON, CATBOOST], ids=file_name)
def test_a_file_that_went_through_windows(path, load_bytes):
    assert load_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")) == load(path)


def test_ubjson_values():
    content = b"{i\1a[ZTFU\xffi\xffSi\2\xc3\xa9d\x3f\xc0\0\0[#i\1{}]i\1b[$I#i\2\1\0\xff\xfe}"
    parsed = parse_ubjson(content)
    assert parsed["a"] == [None, True, False, 255, -1, "é", 1.5, [{}]]
    assert parsed["b"].tolist() == [256, -2]


def places_in(document):
    """Each value's container and key; of a list, only the ends."""
    places, waiting = [], [document]
    while waiting:
        container = waiting.pop()
        keys = container if isinstance(container, dict) else {0, len(container) - 1}
        for key in keys if container else ():
            places.append((container, key))
            if isinstance(container[key], dict | list):
                waiting.append(container[key])
    return places


@pytest.mark.parametrize(
    "name",
    [
        "xgboost-3.2.0/categories.ubj",
        "xgboost-3.2.0/vector_leaves.json",
        "xgboost-1.7.6/poisson_dart.json",
        "xgboost-1.7.6/stopped_classifier.ubj",
        "catboost-1.2.10/symmetric.json",
        "catboost-1.2.10/depthwise.json",
    ],
)
def test_a_wrong_value_anywhere_never_gives_a_traceback(name, load_bytes):
    content = (SAVED / name).read_bytes()
    if name.endswith(".ubj"):
        content = json.dumps(parse_ubjson(content), default=lambda array: array.tolist())
    document = json.loads(content)
    wrong = [None, -1, 0, 7, 1 << 40, 10**400, 1e308, float("nan"), "", "9" * 12, [], [[]], {}]
    generator, refused = random.Random(0), 0
    for container, key in places_in(document):
        right = container[key]
        for container[key] in generator.sample(wrong, 2):
            try:
                load_bytes(json.dumps(document).encode())
            except TreegenError:
                refused += 1
        container[key] = right
    assert refused > 20
