"""What `model.predict` makes of frames, arrays and lists."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow
import pytest
import scipy.sparse

from support.tables import with_warnings
from treegen import Feature, TreegenError
from treegen.ir.features import UNSEEN_CODE as UNSEEN
from treegen.runtime.rows import encode_rows

NAN = np.nan
FEATURES = (
    Feature("size"),
    Feature("sky", ("Sunny", "Rainy")),
    Feature("zone", (30, 10)),
    Feature("wet", (False, True)),
)
CELLS = [[1.5, "Rainy", 10, True], [None, "", NAN, None], [-2, "Foggy", 11, False]]
ROWS = [[1.5, 1, 10, 1], [NAN] * 4, [-2, UNSEEN, 11, 0]]
FRAME = pd.DataFrame(CELLS, columns=[feature.name for feature in FEATURES])
SAME_ROWS = {
    "lists": CELLS,
    "text": [["1.5", "Rainy", "10", "TRUE"], [""] * 4, ["-2", "Foggy", "11", "false"]],
    "objects": np.array(CELLS, object),
    "codes": np.array(ROWS),
    "masked": np.ma.masked_equal(np.nan_to_num(ROWS, nan=99), 99),
    "mappings": FRAME.to_dict("records"),
    "frame": FRAME,
    "frame in another order, with more": FRAME.iloc[:, ::-1].assign(other="x"),
    "frame without names": pd.DataFrame(CELLS),
    "nullable types": FRAME.convert_dtypes(),
    "Arrow types": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "categoricals": FRAME.astype("category"),
    "Arrow table": pyarrow.table(FRAME),
    "other scalars": [
        [Decimal("1.5"), np.str_("Rainy"), np.int8(10), np.True_],
        [pd.NA] * 4,
        CELLS[2],
    ],
}


@pytest.mark.parametrize("form", SAME_ROWS)
def test_every_form_gives_the_same_rows(form):
    rows, warned = with_warnings(encode_rows, FEATURES, SAME_ROWS[form])
    np.testing.assert_array_equal(rows, ROWS)
    for name in ("sky", "zone"):
        is_named = f"column '{name}' has an unseen category in 1 row" in warned
        assert is_named == (form not in ("codes", "masked"))


def read_by_pandas(categories, cells):
    frame = pd.read_csv(io.StringIO("x,y\n" + "".join(f"{cell},1\n" for cell in cells)))
    return encode_rows([Feature("x", categories)], frame)[:, 0]


@pytest.mark.parametrize(
    ("categories", "cells", "codes"),
    [
        (("TRUE", "FALSE"), ["FALSE", "TRUE"], [1, 0]),
        (("TRUE", "FALSE"), ["FALSE", "", "TRUE"], [1, NAN, 0]),
        (("maybe", "false", "true"), ["true", "false"], [2, 1]),
        (("True",), ["False"], [UNSEEN]),
        (("007", "001", "A1"), ["001", "007"], [1, 0]),
        (("007", "001"), ["001", "", "009"], [1, NAN, UNSEEN]),
        (("2", "4", "more"), ["4", "2"], [1, 0]),
        (("0.50", "1.5"), ["1.5", "0.50"], [1, 0]),
        (("a", "b"), ["", ""], [NAN, NAN]),
    ],
)
def test_text_that_pandas_retyped_finds_its_category(categories, cells, codes):
    np.testing.assert_array_equal(with_warnings(read_by_pandas, categories, cells)[0], codes)


@pytest.mark.parametrize(
    ("categories", "cells"),
    [
        (("007", "7"), ["007"]),
        (("A", "B", "C"), ["1", "2", "3"]),
        (("TRUE", "true"), ["true"]),
        (("no", "yes"), ["true"]),
    ],
)
def test_text_that_pandas_made_ambiguous_is_refused(categories, cells):
    with pytest.raises(TreegenError, match="as text"):
        read_by_pandas(categories, cells)


def test_a_category_that_pandas_lost_gets_a_warning():
    assert "keep_default_na" in with_warnings(read_by_pandas, ("None", "Some"), ["None", "Some"])[1]


def test_an_array_of_booleans_is_not_taken_for_positions():
    rows = encode_rows([Feature("x", ("TRUE", "FALSE"))], np.array([[True], [False]]))
    assert rows.tolist() == [[0], [1]]


def test_text_is_compared_whole():
    frame = pd.DataFrame({"x": pd.Series(["a", "a\0b"], dtype=object)})
    assert with_warnings(encode_rows, [Feature("x", ("a",))], frame)[0].tolist() == [[0], [UNSEEN]]


def test_floats_are_not_copied():
    table = np.ones((5, 2), np.float32)
    features = [Feature("a"), Feature("b")]
    assert encode_rows(features, table) is table
    frame = pd.DataFrame(table, columns=["a", "b"], copy=False)
    assert np.shares_memory(encode_rows(features, frame), table)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CELLS[0], "rows of 4 features"),
        ([CELLS[0], CELLS[0][:3]], "rows of 4 features"),
        ([["big", "Sunny", 10, True]], "column 'size': 'big' is not a number"),
        ([[b"1", "Sunny", 10, True]], "neither a number nor text"),
        (FRAME.rename(columns={"sky": "skye"}), "no column 'sky'. Did you mean 'skye'"),
        (pd.concat([FRAME, FRAME], axis=1), "both named 'size'"),
        (FRAME.assign(size=pd.Timestamp(0)), "neither a number nor text"),
        (scipy.sparse.eye(4), "dense"),
    ],
)
def test_bad_input_is_refused(data, message):
    with pytest.raises(TreegenError, match=message):
        encode_rows(FEATURES, data)
