"""CatBoost's one-hot splits and counters, held against CatBoost on rows of names."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor, Pool

from importers.oracle import assert_close, assert_same_leaves
from support.commands import run
from treegen import TreegenError, convert, load
from treegen.importers.catboost import columns, counters
from treegen.ir import Cut, Member

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen")

JOBS, ZONES = ["chef", "nurse", "pilot", "Straße 1", "x" * 70], [-3, 5, 70, 2**40]
CATEGORICAL = ["job", "zone", "owner"]
QUIET = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}

random = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "job": random.choice(JOBS, 400),
        "age": np.where(random.random(400) < 0.1, np.nan, random.integers(18, 70, 400)),
        "zone": random.choice(ZONES, 400),
        "owner": random.random(400) < 0.5,
    }
)
VALUE = (
    3 * ((FRAME.job == "chef") ^ (FRAME.zone > 5))
    + 2 * ((FRAME.job == "nurse") ^ (FRAME.age > 40))
    + 2 * ((FRAME.zone == 5) ^ FRAME.owner)
    + random.normal(0, 0.2, 400)
)
# Every combination, unseen ones too.
GRID = pd.DataFrame(
    itertools.product([*JOBS, "new", ""], [np.nan, 18, 40, 41, 69], [*ZONES, 6], [False, True]),
    columns=FRAME.columns,
)


def fit(y=VALUE, frame=FRAME, kind=CatBoostRegressor, **options):
    # With so few rounds, CatBoost combines features only if it is told to.
    options = {"iterations": 40, "depth": 5, "max_ctr_complexity": 4, **QUIET, **options}
    return kind(cat_features=CATEGORICAL, **options).fit(frame, y)


def assert_same_answers(model, fitted, rows=GRID):
    pool = Pool(rows, cat_features=CATEGORICAL)
    assert_same_leaves(model.apply(rows), fitted.calc_leaf_indexes(pool))
    assert_close(model.predict_raw(rows), fitted.predict(pool, prediction_type="RawFormulaVal"))
    if model.classes:
        assert model.predict(rows).tolist() == fitted.predict(pool).ravel().tolist()


@pytest.fixture(scope="module")
def fitted():
    return fit()


def test_counters_of_categories_and_of_tests(fitted):
    model = convert(fitted, data=FRAME)
    assert_same_answers(model, fitted)
    assert [each.categories for each in model.features] == [
        tuple(sorted(JOBS)),
        None,
        tuple(ZONES),
        (False, True),
    ]
    assert {"job_rate", "job_zone_rate"} <= {let.name for let in model.lets}
    assert {type(key) for let in model.lets for key in let.value.keys} == {int, Cut, Member}


@pytest.mark.parametrize(
    ("y", "kind", "options"),
    [
        (VALUE > 3, CatBoostClassifier, {"nan_mode": "Max"}),
        (np.array(list("abcd"))[np.digitize(VALUE, [1, 2.5, 4])], CatBoostClassifier, {}),
        (VALUE, CatBoostRegressor, {"grow_policy": "Lossguide", "max_leaves": 6}),
        (VALUE, CatBoostRegressor, {"one_hot_max_size": 9}),
        *(
            (VALUE, CatBoostRegressor, {"simple_ctr": [ctr], "combinations_ctr": [ctr]})
            for ctr in (
                "Buckets:TargetBorderCount=3:Prior=0.5",
                "BinarizedTargetMeanValue:TargetBorderCount=3",
                "Counter:Prior=40:CtrBorderCount=200",
                "Borders:TargetBorderCount=3:Prior=-2:Prior=3",
            )
        ),
    ],
    ids=["two", "four", "lossguide", "one-hot", "buckets", "mean", "counter", "borders"],
)
def test_each_kind_of_model_and_counter(y, kind, options):
    fitted = fit(y, kind=kind, iterations=15, depth=4, **options)
    assert_same_answers(convert(fitted, data=FRAME), fitted)


def test_the_empty_text_is_a_missing_value():
    frame = FRAME.replace({"job": {"chef": ""}}).assign(owner=np.where(FRAME.owner, "", "no"))
    fitted, rows = fit(frame=frame), GRID.assign(owner=np.where(GRID.owner, "", "no"))
    assert_same_answers(convert(fitted, data=frame), fitted, rows)


def test_two_names_that_share_a_hash():
    twins = {"job": {"chef": "n3145", "pilot": "n75469"}}
    fitted = fit(frame=FRAME.replace(twins))
    assert_same_answers(convert(fitted, data=FRAME.replace(twins)), fitted, GRID.replace(twins))


def test_the_self_check_catches_a_wrong_prior(fitted, monkeypatch):
    def without_prior(counter, counts):
        return np.r_[counters.grades_of(counter, counts)[:-1], 0]

    monkeypatch.setattr(columns, "grades_of", without_prior)
    with pytest.raises(TreegenError, match="leaves differ"):
        convert(fitted, data=FRAME)


def test_an_array_of_rows_serves_as_data():
    rows = FRAME.astype(object).to_numpy()
    fitted = CatBoostRegressor(5, cat_features=[0, 2, 3], **QUIET).fit(rows, VALUE)
    model = convert(fitted, FRAME.columns, rows)
    assert_close(model.predict(FRAME), fitted.predict(rows))


def test_names_that_are_not_at_hand_are_refused(fitted):
    with pytest.raises(TreegenError, match=r"only as hashes: .* data= or --data"):
        convert(fitted)
    with pytest.raises(TreegenError, match=r"1 of the 5 entries .* 'job' match no category"):
        convert(fitted, data=FRAME[FRAME.job != "pilot"])
    with pytest.raises(TreegenError, match="'owner' for a category that is not at hand"):
        convert(fitted, data=FRAME.assign(owner="maybe"))


def test_rows_that_name_every_category_need_not_hold_every_combination(fitted):
    few = pd.DataFrame({"job": JOBS, "zone": [*ZONES, 5], "owner": [True, *[False] * 4]})
    assert convert(fitted, data=few) == convert(fitted, data=FRAME)


def test_files(tmp_path, monkeypatch):
    fitted = fit(iterations=8, depth=3)
    monkeypatch.chdir(tmp_path)
    FRAME.assign(value=VALUE).to_csv("rows.csv", index=False)
    fitted.save_model("m.cbm")
    fitted.save_model("m.json", format="json")
    fitted.save_model("named.json", format="json", pool=Pool(FRAME, cat_features=CATEGORICAL))
    assert (
        load("m.cbm", data="rows.csv") == load("m.json", data=FRAME) == convert(fitted, data=FRAME)
    )
    assert_same_answers(named := load("named.json"), fitted)
    assert named.features[3].categories == (0, 1)
    assert "--data" in run("show", "m.cbm", status=2).output
    run("export", "m.cbm", "--data", "rows.csv", "-o", "m.tree", "-o", "m.py")
    assert_same_answers(load("m.tree"), fitted)
    FRAME[:2].to_csv("two.csv", index=False)
    for arguments, count in (["rows.csv"], 400), (["two.csv", "--data", "rows.csv"], 2):
        printed = run("predict", "m.cbm", *arguments).stdout.split()[1:]
        assert_close(np.array(printed, float), fitted.predict(FRAME[:count]))


@pytest.mark.parametrize("padding", ["", " "])
def test_a_table_whose_categories_look_like_missing_values(padding, tmp_path):
    frame = FRAME.replace({"job": {"chef": "?", "nurse": "NA"}})
    frame = frame.assign(job=padding + frame.job)
    (fitted := fit(frame=frame, iterations=5)).save_model(str(path := tmp_path / "m.json"), "json")
    frame.to_csv(table := tmp_path / "rows.csv", index=False)
    printed = run("predict", path, table).stdout.split()[1:]
    assert_close(np.array(printed, float), fitted.predict(frame))


def test_a_damaged_table_is_refused(fitted, tmp_path):
    fitted.save_model(str(path := tmp_path / "m.json"), format="json")
    document = json.loads(path.read_bytes())
    for wrong, message in ("12345", "match no category"), ("x", "no 64-bit number"):
        next(iter(document["ctr_data"].values()))["hash_map"][0] = wrong
        path.write_text(json.dumps(document))
        with pytest.raises(TreegenError, match=message):
            load(path, data=FRAME)
