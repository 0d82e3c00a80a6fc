"""Pipelines: the time to convert, the speed of the C++, and which are exact beside skl2onnx.

    python benchmarks/pipelines.py [--trees N] [--only speed|exactness]

The data is the adult census table. Converting should take at most twice as long as it does for the
final model alone, and the C++ should score at least 20 times as fast as the pipeline.

The pipeline always starts from a frame. The C++ is timed twice: from a float64 array in which the
categories are already codes, as a C++ caller holds them, and from the same frame through Python,
which then spends most of the time on turning text into codes.
"""

import argparse
import sys
import warnings
from functools import partial

import numpy as np
import onnxruntime
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn import preprocessing as steps
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from timing import best_times, data_table, print_table
from xgboost import XGBClassifier

import treegen
from treegen.runtime.rows import encode_rows

NUMBERS = ["age", "fnlwgt", "capital_gain", "capital_loss", "hours_per_week"]
TEXTS = ["workclass", "education", "marital_status", "occupation", "native_country"]
TRAINING_ROWS, LATER_ROWS = 4000, 8000


def census():
    table = pd.read_csv(data_table("adult.csv"), na_values="?", skipinitialspace=True)
    table.columns = table.columns.str.replace("-", "_")
    X = table[NUMBERS + TEXTS].astype(dict.fromkeys(NUMBERS, float))
    X["age"] = X["age"].mask(np.random.default_rng(0).random(len(X)) < 0.05)
    y = pd.factorize(table.iloc[:, -1])[0]
    return X[:TRAINING_ROWS], y[:TRAINING_ROWS], X[-LATER_ROWS:]


def pipeline_of(final, number=None, text=None, *, is_sparse=False):
    numbers = make_pipeline(SimpleImputer(strategy="median"), *([number] if number else []))
    texts = text or steps.OneHotEncoder(handle_unknown="ignore")
    columns = (numbers, NUMBERS), (texts, TEXTS)
    return make_pipeline(make_column_transformer(*columns, sparse_threshold=int(is_sparse)), final)


def finals(n_trees):
    return {
        "LightGBM": LGBMClassifier(n_estimators=n_trees, n_jobs=1, verbose=-1),
        "XGBoost": XGBClassifier(n_estimators=n_trees, learning_rate=0.05, n_jobs=1),
        "random forest": RandomForestClassifier(n_trees, max_leaf_nodes=64, random_state=0),
    }


def speed(X, y, later, n_trees):
    rows = []
    for name, final in finals(n_trees).items():
        pipeline = pipeline_of(final, steps.StandardScaler()).fit(X, y)
        model = treegen.convert(pipeline)  # so that loading modules is not timed
        whole, bare = best_times([partial(treegen.convert, each) for each in (pipeline, final)], 3)
        compiled = treegen.compile(model)
        expected = pipeline.predict_proba(later)
        np.testing.assert_allclose(compiled.predict_proba(later), expected, atol=1e-5)
        coded = np.ascontiguousarray(encode_rows(model.features, later))
        calls = [partial(compiled.predict_proba, each) for each in (coded, later)]
        theirs, *ours = best_times([partial(pipeline.predict_proba, later), *calls])
        rows.append(
            [
                name,
                f"{whole:.1f} s",
                f"{whole / bare:.2f}x",
                *(f"{theirs / each:.0f}x" for each in ours),
            ]
        )
    print(
        f"{n_trees} trees after an imputer, a scaler and one-hot; {len(later)} rows; one thread."
        "\nThe C++ columns give its speed over that of the pipeline on the frame.\n"
    )
    print_table(
        ["model", "convert", "over the bare model's", "C++, coded rows", "C++, the frame"],
        rows,
    )


def pipelines():
    def forest():
        return RandomForestClassifier(10, max_depth=10, random_state=0)

    ordinal = steps.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    rare = steps.OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=50)
    return {
        "imputer, one-hot, forest": pipeline_of(forest()),
        "with `StandardScaler`": pipeline_of(forest(), steps.StandardScaler()),
        "with `PowerTransformer`": pipeline_of(forest(), steps.PowerTransformer()),
        "with `QuantileTransformer`": pipeline_of(
            forest(), steps.QuantileTransformer(n_quantiles=100)
        ),
        "with `KBinsDiscretizer`": pipeline_of(forest(), steps.KBinsDiscretizer(encode="ordinal")),
        "with `np.log1p`": pipeline_of(forest(), steps.FunctionTransformer(np.log1p)),
        "with infrequent categories": pipeline_of(forest(), text=rare),
        "with `OrdinalEncoder`": pipeline_of(forest(), text=ordinal),
        "with `TargetEncoder`": pipeline_of(forest(), text=steps.TargetEncoder()),
        "scaler, one-hot, `HistGradientBoosting`": pipeline_of(
            HistGradientBoostingClassifier(max_iter=50, random_state=0), steps.StandardScaler()
        ),
        "scaler, one-hot, LightGBM": pipeline_of(finals(50)["LightGBM"], steps.StandardScaler()),
        "scaler, one-hot, XGBoost": pipeline_of(finals(50)["XGBoost"], steps.StandardScaler()),
        "imputer, sparse one-hot, XGBoost": pipeline_of(finals(50)["XGBoost"], is_sparse=True),
    }


def register_boosters():
    from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
    from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
    from skl2onnx import update_registered_converter
    from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes as shapes

    options = {"nocl": [True, False], "zipmap": [True, False, "columns"]}
    for kind, converter in (LGBMClassifier, convert_lightgbm), (XGBClassifier, convert_xgboost):
        update_registered_converter(kind, kind.__name__, shapes, converter, options=options)


def by_skl2onnx(pipeline, rows):
    """With float inputs, which its tree operators need."""
    from skl2onnx import to_onnx

    rows = rows.astype(dict.fromkeys(NUMBERS, np.float32) | dict.fromkeys(TEXTS, object))
    opsets = {"": 18, "ai.onnx.ml": 3}
    graph = to_onnx(pipeline, rows[:1], options={"zipmap": False}, target_opset=opsets)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return session.run(None, {name: rows[[name]].to_numpy() for name in rows})[1]


def verdict(score, expected):
    try:
        found = score()
    except Exception as error:
        print(f"{score.func.__name__}: {error!r:.200}", file=sys.stderr)
        return "fails"
    wrong = np.count_nonzero(np.abs(found - expected).max(axis=1) > 1e-5)
    labels = np.count_nonzero(found.argmax(axis=1) != expected.argmax(axis=1))
    return f"{wrong:,} wrong, {labels:,} in the label" if wrong else "exact"


def exactness(X, y, later):
    # An ONNX string cannot be missing, so the text columns get a word for that.
    X, later = (each.fillna(dict.fromkeys(TEXTS, "unknown")) for each in (X, later))
    register_boosters()
    rows = []
    for name, pipeline in pipelines().items():
        expected = pipeline.fit(X, y).predict_proba(later)
        ours = verdict(partial(by_treegen, pipeline, later), expected)
        rows.append([name, ours, verdict(partial(by_skl2onnx, pipeline, later), expected)])
    print(f"\nProbabilities within 1e-5 of the pipeline's, on {len(later):,} later rows\n")
    print_table(["Pipeline", "treegen", "skl2onnx"], rows)


def by_treegen(pipeline, rows):
    return treegen.convert(pipeline).predict_proba(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=1000)
    parser.add_argument("--only", choices=["speed", "exactness"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    data = census()
    if arguments.only != "exactness":
        speed(*data, arguments.trees)
    if arguments.only != "speed":
        exactness(*data)


if __name__ == "__main__":
    main()
