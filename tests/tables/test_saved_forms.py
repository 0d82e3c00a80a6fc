"""However a table was saved, training and scoring see what they see in the clean file."""

import bz2
import csv
import gzip
import io
import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treegen
from support import needs
from support.tables import EXAMPLES, contents, with_warnings
from treegen.tables.scoring import read_rows, stream_rows
from treegen.tables.training import read_dataset

ROWS = [
    ["wind speed", "city", "income", "cover", "play"],
    ["1.5", "São Paulo", "1250.75", "none", "yes"],
    ["-0.25", "Oslo", "", "None of it", "no"],
    ["3", "", "98000", "full", "no"],
    ["1.125", "Oslo", "512.5", "none", "yes"],
    ["", "São Paulo", "2000000", "full", "yes"],
]


def written(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def respelt(change):
    return [ROWS[0], *([change(cell) for cell in row] for row in ROWS[1:])]


def grouped(marks):
    def change(cell):
        is_number = cell[-1:].isdigit()
        return f"{float(cell):,}".translate(str.maketrans(",.", marks)) if is_number else cell

    return respelt(change)


def numbered(name, first):
    return [[*name, *ROWS[0]], *([str(n), *row] for n, row in enumerate(ROWS[1:], first))]


CLEAN = written(ROWS)
FORMS = {
    "semicolons": written(ROWS, ";"),
    "tabs": written(ROWS, "\t"),
    "bars": written(ROWS, "|"),
    "spaces": written(respelt(lambda cell: cell or "?"), " "),
    "aligned": written(respelt(lambda cell: cell or "?"), " ").replace('" ', '" \t  '),
    "decimal commas": written(respelt(lambda cell: cell.replace(".", ",")), ";"),
    "decimal commas in quotes": written(respelt(lambda cell: cell.replace(".", ","))),
    "thousands commas": written(grouped(",.")),
    "thousands points": written(grouped(".,"), ";"),
    "thousands spaces": written(grouped("\u00a0,"), ";"),
    "typographic minus": CLEAN.replace("-", "−"),
    "padding": CLEAN.replace(",", ", "),
    "padding on both sides": CLEAN.replace(",", " , "),
    "padding after quotes": written(ROWS, quoting=csv.QUOTE_ALL).replace('",', '"  ,'),
    "names in a comment": "# Games\n# " + written(respelt(lambda cell: cell or "?"), " "),
    "UTF-16": written(ROWS, "\t").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "all in quotes": written(ROWS, quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + written(ROWS, quoting=csv.QUOTE_ALL),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("no\n", "no\n,,,,\n  \n") + ",,,,\n\n",
    "title": "Games played, by city\n\n" + CLEAN,
    "title of as many words as columns": "Games of the last year\n" + CLEAN,
    "title with commas": "Games, played, in May\n" + CLEAN,
    "padded title": "Games;;;;\n;;;;\nExported;2024;;;\n" + written(ROWS, ";"),
    "comments": "# from: a, b, c\n# to: d\n" + CLEAN,
    "separator line": "sep=;\n" + written(ROWS, ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "pandas' index": written(numbered([""], 0)),
    "pandas' index, saved again": written(numbered(["Unnamed: 0"], 0)),
    "R's write.csv": written(numbered([""], 1), quoting=csv.QUOTE_ALL),
    "R's write.table": written(numbered([], 1), " ", quoting=csv.QUOTE_ALL),
    "question marks": written(respelt(lambda cell: cell or "?")),
    "NA": written(respelt(lambda cell: cell or "NA")),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
}
FORMS_WITH_OPTIONS = {
    "gzip": ("t.CSV.GZ", gzip.compress(CLEAN.encode()), {}),
    "bzip2": ("t.csv.bz2", bz2.compress(CLEAN.encode()), {}),
    "cp1252": ("t.csv", CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "UTF-16 with no mark": ("t.txt", CLEAN.encode("utf-16-le"), {"encoding": "utf-16-le"}),
    "own marker": ("t.csv", written(respelt(lambda cell: cell or "-")), {"na": ["-"]}),
    "number as marker": (
        "t.csv",
        written(respelt(lambda cell: cell or "-999")).replace("\n-999,", "\n-999.0,"),
        {"na": -999},
    ),
    "own separator": ("t.csv", written(ROWS, ":"), {"separator": ":"}),
    "two headers": ("t.csv", "a,b,c,d,e\n" + CLEAN, {"skip_rows": 1}),
}
ALL_FORMS = {name: ("t.csv", text, {}) for name, text in FORMS.items()} | FORMS_WITH_OPTIONS


def test_the_clean_file(saved):
    dataset = read_dataset(saved(CLEAN))
    assert [(each.name, each.categories) for each in dataset.features] == [
        ("wind speed", None),
        ("city", ("Oslo", "São Paulo")),
        ("income", None),
        ("cover", ("None of it", "full", "none")),
    ]
    np.testing.assert_array_equal(dataset.columns[0], [1.5, -0.25, 3, 1.125, np.nan])
    assert dataset.columns[1].tolist() == [1, 0, -1, 0, 1]
    assert (dataset.classes, dataset.answers.tolist()) == (("no", "yes"), [1, 0, 0, 1, 1])


def rows_of(dataset):
    return np.column_stack(
        [
            np.where(column < 0, np.nan, feature.codes[column]) if feature.categories else column
            for feature, column in zip(dataset.features, dataset.columns, strict=True)
        ]
    )


@pytest.mark.parametrize("form", ALL_FORMS)
def test_a_form_reads_as_the_clean_file(saved, form):
    name, content, options = ALL_FORMS[form]
    clean, path = saved(CLEAN, "clean.csv"), saved(content, name)
    assert contents(path, **options) == contents(clean)
    cases = read_rows(treegen.train(clean), path, answers="required", **options)
    np.testing.assert_array_equal(cases.rows, rows_of(read_dataset(clean)))
    assert cases.answers.tolist() == [row[-1] for row in ROWS[1:]]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (CLEAN + "Total,,2099763.25,,\n", "t.csv:7: left out the last row, which holds totals"),
        (CLEAN.replace("\n3,", f"\n{','.join(ROWS[0])}\n3,"), "t.csv:4: left out this repeat"),
        (CLEAN + "4,Rome,1,half,\n", "t.csv:7:5: left out 1 row with no value for the target"),
    ],
)
def test_a_row_is_left_out_only_with_a_warning(saved, text, warning):
    read, said = with_warnings(contents, saved(text))
    assert warning in said
    assert read == contents(saved(CLEAN))


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_without_a_header_columns_are_named_by_position(saved, separator):
    path = saved("1,0,2,0\n0,1,2,1\n2,2,0,1\n".replace(",", separator))
    dataset = read_dataset(path, no_header=True)
    assert [feature.name for feature in dataset.features] == ["x0", "x1", "x2"]
    assert (dataset.target, dataset.classes, len(dataset)) == ("x3", (0, 1), 3)
    assert read_dataset(path, no_header=True, target=0, task="regression").target == "x0"


@pytest.mark.parametrize("title", ["Weather, 1986, Quinlan\n", "a, b, c, d, e\n\n"])
def test_a_title_is_told_from_the_header_of_a_table_of_words(saved, title):
    weather = EXAMPLES / "weather.csv"
    assert contents(saved(title + weather.read_text())) == contents(weather)


def test_pandas_default_names_are_a_header(saved):
    assert read_dataset(saved("0,1,2,y\n1.5,2,3,0\n2.5,3,4,1\n")).target == "y"


def test_spaces_inside_cells_do_not_pass_for_the_separator(saved):
    path = saved("Wind report\nwind force,play\nvery high,no\nvery low,yes\n")
    assert read_dataset(path).features == (
        treegen.Feature("wind force", ("very high", "very low")),
    )
    model = treegen.train(saved("wind,play\nvery high,no\nvery low,yes\n"))
    assert read_rows(model, saved("wind\nvery low\nvery high\n")).rows.tolist() == [[1], [0]]


def test_blocks_read_as_the_whole_does(saved):
    """The first decimal comma comes long after the rows from which the layout is judged."""
    lines = [f"{n % 97};{'ab'[n % 2]};{'yn'[n % 97 > 50 and n % 2]}es" for n in range(40_000)]
    path = saved("\n".join(["size;kind;play", *lines, "2,5;c;yes"]))
    blocks = [cases.rows for cases in stream_rows(treegen.train(path), path)]
    assert len(blocks) > 1
    assert blocks[-1][-1].tolist() == [2.5, 2]
    np.testing.assert_array_equal(np.concatenate(blocks), rows_of(read_dataset(path)))


@settings(max_examples=40)
@given(st.lists(st.floats(), min_size=2, max_size=9), st.sampled_from([",.", ";.", ";,", "\t."]))
def test_every_float_reads_back_bit_for_bit(tmp_path_factory, values, marks):
    separator, decimal = marks
    values = [0.5, *values]
    rows = [[repr(value).replace(".", decimal), "a"] for value in values]
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    path.write_text(written([["x", "y"], *rows], separator))
    assert contents(path)[1] == [[repr(value) for value in values]]


def test_numbers_are_rounded_correctly(saved):
    halfway = "1.00000000000000011102230246251565404236316680908203125"
    dataset = read_dataset(saved(f"x,y\n{halfway},a\n{halfway}1,b\n"))
    assert dataset.columns[0].tolist() == [1.0, 1 + 2**-52]


@pytest.mark.parametrize("name", ["iris", "credit_g", "cpu"])
def test_a_file_and_pandas_reading_of_it_agree(name):
    path = EXAMPLES / f"{name}.csv"
    assert contents(path) == contents(pd.read_csv(path))


@pytest.mark.parametrize(
    ("name", "options", "row_numbers"),
    [
        ("horse-colic.data", {"no_header": True}, 0),
        ("wage1.csv", {}, 0),
        ("watermelon3_0_Ch.csv", {"encoding": "gbk"}, 1),
        ("lenses.txt", {}, 0),
        ("Heart.csv", {}, 1),
        ("breast-cancer.arff", {}, 0),
    ],
)
def test_files_from_the_wild(name, options, row_numbers):
    facts = json.loads(needs.data_file("wild/index.json").read_text("utf-8"))[name]
    path, target = needs.data_file(f"wild/{name}"), facts["target"] or facts["target_index"]
    dataset, _ = with_warnings(read_dataset, path, target=target, **options)
    rows = rows_of(dataset)
    assert rows.shape == (facts["rows"], facts["columns"] - 1 - row_numbers)
    assert np.isnan(rows).sum() == facts["missing_cells"]
    counts = {str(c): (dataset.answers == n).sum() for n, c in enumerate(dataset.classes or ())}
    assert counts == facts.get("class_counts", {})
    model, _ = with_warnings(treegen.train, path, target=target, **options)
    np.testing.assert_array_equal(read_rows(model, path, **options).rows, rows)
