"""Files that several versions saved, against the answers that those versions gave."""

import json
import subprocess
import sys

import numpy as np
import pytest

from importers.oracle import SAVED, assert_close, assert_same_leaves, outputs_of
from treegen import TreegenError, TreegenWarning, load

CASES = {
    f"{path.parent.name}/{answers['file']}": answers
    for path in sorted(SAVED.glob("*/answers.jsonl"))
    for answers in map(json.loads, path.read_text().splitlines())
}


@pytest.mark.filterwarnings("ignore:XGBoost did not save the category names")
@pytest.mark.parametrize("name", CASES)
def test_a_saved_file_gives_its_own_versions_answers(name):
    model, answers = load(SAVED / name), CASES[name]
    rows = np.array(answers["rows"])
    assert [feature.name for feature in model.features[:2]] == ["width", "height"]
    assert_close(outputs_of(model, rows), answers["outputs"], 1e-5 if "xgboost" in name else 1e-12)
    if "leaves" in answers:
        assert_same_leaves(model.apply(rows), answers["leaves"])


@pytest.mark.parametrize(
    "name",
    [
        "lightgbm-3.3.5/categories.txt",
        "lightgbm-4.7.0/categories.txt",
        "xgboost-3.1.1/categories.ubj",
        "xgboost-3.2.0/categories.ubj",
    ],
)
def test_category_names_come_along(name):
    assert load(SAVED / name).features[2].categories == ("blue", "green", "red", "teal")


def test_names_beyond_ascii_come_along_from_xgboost_3_4():
    names = load(SAVED / "xgboost-3.4.1/accented.json").features[2].categories
    assert names == ("blue", "green", "röd 红", "teal")


@pytest.mark.parametrize("version", ["1.7.6", "2.1.4"])
def test_a_file_without_category_names_says_so(version):
    with pytest.warns(TreegenWarning, match="category names of 'colour'.*codes"):
        assert load(SAVED / f"xgboost-{version}/categories.ubj").features[2].kind == "integer"


def test_the_old_binary_format_opens_once_xgboost_2_1_has_saved_it_again():
    with pytest.raises(TreegenError, match=r"load it in XGBoost 2\.1"):
        load(SAVED / "xgboost-2.1.4/binary.deprecated")
    model, answers = load(SAVED / "xgboost-2.1.4/resaved.json"), CASES["xgboost-2.1.4/binary.json"]
    assert_close(outputs_of(model, np.array(answers["rows"])), answers["outputs"], 1e-5)


def test_files_load_without_their_library():
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['xgboost', 'lightgbm', 'catboost', 'sklearn']))\n"
        "import treegen\n"
        "print([len(treegen.load(path).trees) for path in sys.argv[1:]])"
    )
    paths = [SAVED / "xgboost-3.2.0/softprob.ubj", SAVED / "lightgbm-4.7.0/binary.txt"]
    assert subprocess.check_output([sys.executable, "-c", script, *paths], text=True) == "[6, 2]\n"
