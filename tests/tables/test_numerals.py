"""A column of numbers has one reading, whatever else its file holds; where it has two, we ask."""

import warnings

import numpy as np
import pytest

import treegen
from treegen import TreegenError
from treegen.tables.scoring import read_rows
from treegen.tables.training import read_dataset

PRICE = """format 1
feature price: number
target y: number
tree:
    if price > 5000:
        return 1
    return 0
"""


def table(separator, prices, beside):
    rows = [["other", "price", "y"], *([f'"{beside}"', f'"{each}"', "a"] for each in prices)]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.fixture(params=["training", "scoring"])
def prices_in(request, saved):
    model = treegen.load(saved(PRICE, "m.tree"))

    def read(text, **options):
        if request.param == "scoring":
            return read_rows(model, saved(text), **options).rows[:, 0].tolist()
        return read_dataset(saved(text), ignore="other", **options).columns[0].tolist()

    return read


@pytest.mark.parametrize(
    ("separators", "cells", "values"),
    [
        (",;\t", ["12.500", "950,50"], [12500, 950.5]),
        (",;\t", ["950", "12.500", "1.048.000"], [950, 12500, 1048000]),
        (",;\t", ["12.500", "0.250"], [12.5, 0.25]),
        (",;\t", ["12,500", "0,25"], [12.5, 0.25]),
        (",;\t", ["28,000", "1,28,000"], [28000, 128000]),
        (", ", ["12.500", "950", "1.125"], [12.5, 950, 1.125]),
        (",;", ["$317.00", "-$2", "$1,200", "0"], [317, -2, 1200, 0]),
        (",;", ["R$ 31,00", "R$ 1.200"], [31, 1200]),
        (",;", ["CHF 31.00", "CHF 1'200.50"], [31, 1200.5]),
        (",;", ["USD 31", "USD -4"], [31, -4]),
        (",;", ["1 200,00 €", "3€"], [1200, 3]),
    ],
)
def test_a_column_is_read_by_its_own_cells(prices_in, separators, cells, values):
    for separator in separators:
        for beside in ("1.2", "1,2"):
            assert prices_in(table(separator, cells, beside)) == values


@pytest.mark.parametrize(
    ("separators", "cells", "mark", "first"),
    [
        (";\t|", ["12.500"], ",", 12500),
        (";\t|", ["12.500", "950"], ",", 12500),
        (";\t|", ["28.000", "31.500", "72.000"], ".", 28),
        (",;\t", ["28,000", "950"], ".", 28000),
        (",;", ["12.500 €", "950 €"], ",", 12500),
    ],
)
def test_a_column_of_two_readings_is_asked_about(prices_in, separators, cells, mark, first):
    for separator in separators:
        for beside in ("1.2", "1,2"):
            text = table(separator, cells, beside)
            with pytest.raises(TreegenError, match=f"t.csv:2:2: '{cells[0]}'.*--decimal"):
                prices_in(text)
            assert prices_in(text, decimal=mark)[0] == first


def test_cells_that_show_both_marks_settle_nothing(prices_in):
    with pytest.raises(TreegenError, match=r"t\.csv:4:2: '12\.500'.*--decimal"):
        prices_in(table(",", ["1.5", "2,5", "12.500"], 1))


def test_a_late_cell_that_overturns_a_reading_is_heeded(saved):
    path = saved(table(",", ["12.500", *["950"] * 40_000, "1.048.000"], 1))
    assert read_dataset(path).columns[1][[0, -1]].tolist() == [12500, 1048000]
    with pytest.raises(TreegenError, match=r"'12\.500' .* was read as 12\.5, but .*--decimal"):
        read_rows(treegen.load(saved(PRICE, "m.tree")), path)


def test_numbers_in_bulk_are_those_of_float(saved):
    random = np.random.default_rng(0)
    doubles = np.frombuffer(random.bytes(8 * 10_000), np.float64).tolist()
    digits = [f"{whole}.{part}{part}" for whole, part in random.integers(10**15, size=(10_000, 2))]
    edges = ["1e400", "-1e-400", "2.4703282292062328e-324", "9007199254740993", "-0", "+1.", ".5"]
    cells = [*map(repr, doubles), *digits, *edges, "Infinity"]
    column = read_dataset(saved("x,y\n" + "".join(f"{cell},a\n" for cell in cells))).columns[0]
    assert list(map(repr, column.tolist())) == [repr(float(cell)) for cell in cells]


@pytest.mark.parametrize("cell", ["nan(1)", "0x10", "1e", "1d5", "1f", "1_0", "--1", "+-1"])
def test_what_only_other_parsers_take_is_no_number(prices_in, cell):
    with pytest.raises(TreegenError, match=r"t\.csv:4:2: .* is not a number"):
        prices_in(table(",", ["1.5", "2.5", cell], 1))


@pytest.mark.parametrize(
    ("marker", "form", "values"),
    [
        ("$0", "${}", [1, 2]),
        ("-$999", "${}", [1, 2]),
        ("0 €", "{} €", [1, 2]),
        ("€0", "${}", [1, 2]),
        ("0%", "{}%", [0.01, 0.02]),
        ("-999%", "{}%", [0.01, 0.02]),
    ],
)
def test_a_marker_of_missing_may_have_a_currency_or_a_percent_sign(saved, marker, form, values):
    warnings.filterwarnings("ignore", ".*holds percentages")
    cells = [marker, *(form.format(1 + row % 7) for row in range(21))]
    path = saved("price,y\n" + "".join(f"{cell},{'ab'[cell == marker]}\n" for cell in cells))
    model = treegen.train(path, na=marker)
    for prices in (read_dataset(path, na=marker).columns[0], read_rows(model, path).rows[:, 0]):
        np.testing.assert_array_equal(prices[:3], [np.nan, *values])
