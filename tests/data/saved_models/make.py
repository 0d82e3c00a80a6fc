"""Save small models with the installed version of a library, beside that version's own answers.

Run it once for each version, in an environment that has that version, scikit-learn and pandas:

    python tests/data/saved_models/make.py xgboost
    python tests/data/saved_models/make.py lightgbm
    python tests/data/saved_models/make.py catboost

The data is synthetic. The rows that are answered lie on and beside the thresholds that the library
itself reports, so nothing here depends on treegen.
"""

import json
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

RANDOM = np.random.RandomState(0)
COLOURS = ["blue", "green", "red", "teal"]
NUMBERS = pd.DataFrame(RANDOM.normal(size=(300, 2)), columns=["width", "height"])
NUMBERS.loc[::4, "height"] = 0
CODES = RANDOM.randint(4, size=300)
VALUE = (NUMBERS.width + NUMBERS.height + 2 * (NUMBERS.height == 0) + 2 * (CODES % 2)).to_numpy()
NUMBERS.loc[::7, "width"] = np.nan
MIXED = NUMBERS.assign(colour=pd.Categorical.from_codes(CODES, COLOURS))
# Unbalanced classes, so that a wrong base score shows.
POSITIVE, BINARY, THREE = np.exp(VALUE / 3), (VALUE > 3) * 1, np.digitize(VALUE, [2, 3.5])


def rows_around(thresholds, frame, precision):
    """Training rows in which one cell is a threshold or its neighbour, and some with gaps."""
    table = np.c_[NUMBERS, CODES][:, : frame.shape[1]]
    rows = [*table[:8], np.full(frame.shape[1], np.nan)]
    for column, threshold in thresholds:
        on = precision(threshold)
        for value in np.nextafter(on, precision(-np.inf)), on, np.nextafter(on, precision(np.inf)):
            rows.append(table[len(rows) % len(table)].round(2))
            rows[-1][column] = value
    if "colour" in frame:
        rows += [[0.5, 0.5, code] for code in (0, 1, 2, 3, 9, -1, np.nan)]
    return np.array(rows)


def xgboost_models(xgb, folder):
    version = tuple(int(part) for part in xgb.__version__.split(".")[:2])
    softprob = {"objective": "multi:softprob", "num_class": 3}
    cases = {
        "binary.json": (NUMBERS, BINARY, {"objective": "binary:logistic", "base_score": 0.2}),
        "rare.ubj": (NUMBERS, BINARY, {"objective": "binary:logistic", "base_score": 1e-9}),
        "softprob.json": (NUMBERS, THREE, softprob),
        "softprob.ubj": (NUMBERS, THREE, softprob),
        "poisson_dart.json": (
            NUMBERS,
            POSITIVE,
            {"objective": "count:poisson", "booster": "dart", "rate_drop": 1},
        ),
        "categories.ubj": (MIXED, VALUE, {"max_cat_to_onehot": 1}),
    }
    if version >= (2, 0):
        vector = {"multi_strategy": "multi_output_tree"}
        cases["vector_leaves.json"] = (NUMBERS, np.c_[VALUE, POSITIVE], vector)
    if version >= (3, 4):
        accented = MIXED.assign(colour=MIXED.colour.cat.rename_categories({"red": "röd 红"}))
        cases["accented.json"] = (accented, VALUE, {})
    for name, (frame, y, extra) in cases.items():
        parameters = {"max_depth": 2, "tree_method": "hist", "nthread": 1, **extra}
        booster = xgb.train(parameters, xgb.DMatrix(frame, y, enable_categorical=True), 2)
        booster.save_model(str(folder / name))
        rows = rows_around(xgboost_thresholds(booster), frame, np.float32)
        matrix = xgb.DMatrix(rows, feature_names=list(frame))
        answers = {"rows": rows, "outputs": booster.predict(matrix)}
        if "multi_strategy" not in extra:
            answers["leaves"] = booster.predict(matrix, pred_leaf=True).astype(int)
        yield name, answers

    if version == (2, 1):  # the last that is sure to read and write the old binary format
        old = str(folder / "binary.deprecated")
        xgb.Booster(model_file=str(folder / "binary.json")).save_model(old)
        xgb.Booster(model_file=old).save_model(str(folder / "resaved.json"))

    stopped = xgb.XGBClassifier(
        max_depth=1, learning_rate=3, num_parallel_tree=2, early_stopping_rounds=1, n_jobs=1
    )
    stopped.fit(NUMBERS[:200], THREE[:200], eval_set=[(NUMBERS[200:], THREE[200:])], verbose=False)
    stopped.save_model(str(folder / "stopped_classifier.ubj"))
    rows = rows_around(xgboost_thresholds(stopped.get_booster()), NUMBERS, np.float32)
    outputs = stopped.predict_proba(pd.DataFrame(rows, columns=NUMBERS.columns))
    yield "stopped_classifier.ubj", {"rows": rows, "outputs": outputs}


def xgboost_thresholds(booster):
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    splits = {
        (column, threshold)
        for tree in trees.get("gbtree", trees)["model"]["trees"]
        for column, threshold, left in zip(
            tree["split_indices"], tree["split_conditions"], tree["left_children"], strict=True
        )
        if left >= 0 and column < 2
    }
    return sorted(splits)


def lightgbm_models(lgb, folder):
    forest = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}
    cases = {
        "binary.txt": (NUMBERS, BINARY, {"objective": "binary", "sigmoid": 0.7}),
        "multiclass.txt": (NUMBERS, THREE, {"objective": "multiclass", "num_class": 3}),
        "zero_as_missing.txt": (NUMBERS, VALUE, {"zero_as_missing": True, "num_leaves": 8}),
        "poisson_forest.txt": (NUMBERS, POSITIVE, {"objective": "poisson", **forest}),
        "categories.txt": (MIXED, VALUE, {"min_data_per_group": 5}),
        "single_leaf.txt": (NUMBERS, VALUE, {"min_gain_to_split": 1e9}),
    }
    for name, (frame, y, extra) in cases.items():
        parameters = {"num_leaves": 4, "verbose": -1, "num_threads": 1, **extra}
        booster = lgb.train(parameters, lgb.Dataset(frame, y), 2)
        booster.save_model(str(folder / name))
        rows = rows_around(lightgbm_thresholds(booster), frame, np.float64)
        leaves = booster.predict(rows, pred_leaf=True)
        yield name, {"rows": rows, "outputs": booster.predict(rows), "leaves": leaves}


def lightgbm_thresholds(booster):
    waiting = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    splits = set()
    while waiting:
        node = waiting.pop()
        if "split_feature" in node:
            waiting += node["left_child"], node["right_child"]
            if node["decision_type"] == "<=":
                splits.add((node["split_feature"], node["threshold"]))
    return sorted(splits)


def catboost_models(catboost, folder):
    for name, y, policy in (
        ("symmetric.json", THREE, "SymmetricTree"),
        ("depthwise.json", BINARY, "Depthwise"),
    ):
        model = catboost.CatBoostClassifier(
            iterations=2, depth=2, grow_policy=policy, verbose=0, allow_writing_files=False
        )
        model.fit(NUMBERS, y).save_model(str(folder / name), format="json")
        borders = [(column, each) for column, own in model.get_borders().items() for each in own]
        rows = rows_around(borders, NUMBERS, np.float32)
        outputs = model.predict_proba(rows)[:, 1 if y is BINARY else slice(None)]
        yield name, {"rows": rows, "outputs": outputs, "leaves": model.calc_leaf_indexes(rows)}


MAKERS = {"xgboost": xgboost_models, "lightgbm": lightgbm_models, "catboost": catboost_models}


def main(name):
    library = import_module(name)
    folder = Path(__file__).parent / f"{name}-{library.__version__}"
    folder.mkdir(exist_ok=True)
    models = MAKERS[name](library, folder)
    lines = [
        json.dumps({"file": file} | {key: table.tolist() for key, table in answers.items()})
        for file, answers in models
    ]
    (folder / "answers.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
