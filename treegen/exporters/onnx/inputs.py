"""The graph's inputs, and the one matrix of columns that the trees read.

In that matrix a category is its position in the feature's list plus one; an unseen one is 0 and a
missing one NaN.
"""

import math

import numpy as np

from treegen.exporters.onnx.builder import GraphBuilder
from treegen.ir import Feature, Model
from treegen.ir.floats import Precision

FIRST_CODE = 1
_UNSEEN = 0.0


def add_inputs(graph: GraphBuilder, model: Model, input_type: Precision) -> str:
    """Returns the columns, [rows, features], in the model's precision."""
    if all(feature.categories is None for feature in model.features):
        matrix = graph.input("X", input_type, len(model.features))
        return graph.convert(matrix, input_type, model.precision)
    columns = []
    for feature in model.features:
        if feature.kind == "number":
            column, dtype = graph.input(feature.name, input_type, 1), input_type
        elif feature.kind == "text":
            column, dtype = _text_codes(graph, feature), "float32"
        else:
            dtype = "float64" if feature.has_large_codes else input_type
            column = graph.input(feature.name, dtype, 1)
            if feature.categories:
                column, dtype = _integer_codes(graph, feature, column, dtype), "float32"
        columns.append(graph.convert(column, dtype, model.precision))
    return graph.side_by_side(columns)


def _text_codes(graph: GraphBuilder, feature: Feature) -> str:
    return graph.node(
        "LabelEncoder",
        graph.input(feature.name, object, 1),
        role="text_codes",
        keys_strings=[*(feature.categories or ()), ""],
        values_floats=np.append(feature.codes + FIRST_CODE, math.nan),
        default_float=_UNSEEN,
    )


def _integer_codes(graph: GraphBuilder, feature: Feature, given: str, dtype: Precision) -> str:
    """The input is a float, so that it can be NaN. A fraction is unseen, not truncated."""
    whole = graph.cast(given, np.int64)
    codes = graph.node(
        "LabelEncoder",
        whole,
        role=f"{feature.kind}_codes",
        keys_int64s=feature.codes.astype(np.int64),
        values_floats=np.arange(len(feature.codes), dtype=np.float32) + FIRST_CODE,
        default_float=_UNSEEN,
    )
    otherwise = graph.node(
        "Where",
        graph.node("IsNaN", given),
        graph.constant("missing", math.nan, np.float32),
        graph.constant("unseen", _UNSEEN, np.float32),
    )
    is_whole = graph.node("Equal", graph.cast(whole, dtype), given)
    return graph.node("Where", is_whole, codes, otherwise)
