"""What cannot be read for sure gets a message with the place and the flag that settles it."""

import gzip

import pandas as pd
import pytest

import treegen
from support.tables import EXAMPLES, with_warnings
from treegen import TreegenError
from treegen.tables import lines
from treegen.tables.scoring import read_rows
from treegen.tables.training import read_dataset

WEATHER = (EXAMPLES / "weather.csv").read_text()
BODY = WEATHER.split("\n", 1)[1]


def table(cells, labels=("no", "yes")):
    return "x,y\n" + "".join(f"{x},{labels[n % len(labels)]}\n" for n, x in enumerate(cells))


def numbers(count):
    return [f"{n * 7 % 31}.5" for n in range(count)]


# The file, what the message holds, and the options with which it is then read.
SETTLED = [
    ("5.1,3.5,a\n4.9,3,b\n", ["t.csv:1:", "--no-header"], {"no_header": True}),
    ("1,0,2,0\n0,1,2,1\n", ["t.csv:1:", "--no-header"], {"no_header": True}),
    (
        "0,1,2\n0,1,1\n1,1,2\n",
        ["t.csv:1:", "--no-header"],
        {"no_header": True, "task": "regression"},
    ),
    (BODY, ["t.csv:1:", "'Sunny'", "--no-header"], {"no_header": True}),
    ("2019,2020\n1.5,1\n2.5,0\n", ["t.csv:1:", "--header"], {"header": True}),
    ("a,b,c,d,e\n" + WEATHER, ["t.csv:2:", "--skip-rows 1"], {"skip_rows": 1}),
    (
        table(["a"] * 9000 + ["好"]).encode("gbk"),
        ["t.csv:9002:", "--encoding"],
        {"encoding": "gbk"},
    ),
    (WEATHER.encode("utf-16-le"), ["t.csv:1:", "--encoding"], {"encoding": "utf-16-le"}),
    (table([1.5, "n/a", 3]), ["t.csv:3:1: 'n/a'", "'x'", "--na '?,NA,n/a'"], {"na": "n/a"}),
    (table([1, 2, "oops"]), ["t.csv:4:1: 'oops'", "--categorical x"], {"categorical": "x"}),
    (table([1, 0] * 9 + ["-"] * 30), ["t.csv:20:1: '-'"], {"na": "-"}),
    (table(numbers(20) + ["void"] * 40), ["t.csv:22:1: 'void'"], {"na": "void"}),
    (table([1.5, "1_000", 3]), ["t.csv:3:1: '1_000'"], {"categorical": "x"}),
    (table("abc", [1, 2, "l"]), ["t.csv:4:2: 'l'", "--task"], {"task": "classification"}),
    (table(['"1,234"', 987]), ["t.csv:2:1: '1,234'", "--decimal"], {"decimal": "."}),
    (table(['"1,234"', '"5,678"']), ["t.csv:2:1: '1,234'", "--decimal"], {"decimal": ","}),
    ("x;y\n987;a\n1.234;b\n", ["t.csv:3:1: '1.234'", "--decimal"], {"decimal": ","}),
    *(
        (table(map(form.format, numbers(8))), ["t.csv:2:1:", "sign or unit"], {"categorical": "x"})
        for form in ("({})", "{}-", "{} kg")
    ),
    (table(["$1", "€2", "$3", "€4", "$5", "€6"]), ["t.csv:2:1:", "unit"], {"categorical": "x"}),
    (
        table("ab" * 9, [f"{n} kg" for n in numbers(9)]),
        ["t.csv:2:2:", "'0.5 kg'", "--task classification"],
        {"task": "classification"},
    ),
    (table(["1E5", "10E4"]), ["t.csv:3:1: '10E4'", "--categorical x"], {"categorical": "x"}),
    (table(["1.1", "1.9", "1.10"]), ["t.csv:4:1: '1.10'", "--decimal ."], {"decimal": "."}),
    ("version,y\n2.2,u\n2.20,v\n", ["t.csv:3:1: '2.20'"], {"categorical": "version"}),
    ("part no,y\n12E3,u\n2E7,v\n", ["t.csv:2:1: '12E3'"], {"categorical": "part no"}),
    ("a,,y\n1,2,u\n3,4,v\n", ["t.csv:1:2:", "no name", "--ignore x1"], {"ignore": "x1"}),
    ("a,a,y\n1,2,u\n3,4,v\n", ["t.csv:1:", "1 and 2", "'a'"], {"no_header": True, "skip_rows": 1}),
]


@pytest.mark.parametrize(("content", "parts", "options"), SETTLED, ids=range(len(SETTLED)))
def test_a_refusal_names_the_place_and_its_flag_settles_it(saved, content, parts, options):
    with pytest.raises(TreegenError) as refusal:
        read_dataset(saved(content))
    assert [part for part in parts if part not in str(refusal.value)] == []
    assert len(read_dataset("t.csv", **options)) >= 2


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "t.csv: the table is empty"),
        ("a,y\n", {}, "t.csv: the table has no rows"),
        ("y\nu\nv\n", {}, "no column to learn from.*--separator"),
        ('a,y\n"u" w,v\n', {}, "t.csv:2: .* has text after it"),
        ('a,b,y\nu,1,p\n",2,q\nv,3,p\n",4,q\n', {}, "t.csv:3: .* on line 5 .* ditto mark"),
        ('a,b,y\nu,1,p\nv,2,"\nv,3,"\n', {}, "t.csv:3: .* on line 4 .* ditto mark"),
        (WEATHER, {"target": ["No", "Yes"]}, "a column's name, not its values"),
        ("a,b,y\n1,2,u\n1,v\n1,2,u\n", {}, "t.csv:3: this row has 2 cells, but the table has 3"),
        ('a,y\n"two\nlines",u\n\nb,c,v\nb,u\n', {}, "t.csv:5: this row has 3 cells"),
        ("a,y,\nb,u,\nb,c,v,\nb,u,\n", {}, "t.csv:3: this row has 4 cells"),
        ("a,y\n1,5,u\n2,5,v\n3,5,u\n", {}, "t.csv:2: this row has 3 cells"),
        ("a,b\n1,5,2,5\n2,5,3,5\n3,5,1,5\n", {}, "t.csv:2: this row has 4 cells"),
        ("a,b,c,y\n1,2,u\n3,4,v\n5,6,u\n", {}, "t.csv:2: this row has 3 cells"),
        ('a,y\n1,u\n2,"v\n3,u\n', {}, "t.csv:3: this row cannot be split"),
        ("a,y\n1,u\0\n", {}, "t.csv:2: this line holds a NUL"),
        ("a,y\n1,0.5\n2,inf\n", {}, "t.csv:3:2: the target 'y' is infinite"),
        ("a,y\n1,\n2,?\n", {}, "the target 'y' has no values"),
        ("a,y\n1,u\n", {"task": "regression"}, "t.csv:2:2: 'u' is not a number"),
        ("a,w,y\n1,1,u\n2,-1,v\n", {"weight": "w"}, "t.csv:3:2: a weight must be"),
        ("a,w,y\n1,,u\n2,1,v\n", {"weight": "w"}, "t.csv:2:2: a weight must be"),
        (WEATHER, {"target": "ply"}, "no column 'ply'. Did you mean 'play'"),
        (WEATHER, {"ignore": "windy,zzz"}, "no column 'zzz'. The columns are 'outlook'"),
        (WEATHER, {"target": "play", "ignore": ["play"]}, "cannot be ignored"),
        (WEATHER, {"task": "ranking"}, "classification or regression"),
        (WEATHER, {"encoding": "klingon"}, "not a known encoding"),
        (WEATHER, {"separator": ";;"}, "--separator takes one character"),
        (WEATHER, {"sheet": "Data"}, "--sheet applies to an .xlsx"),
        (WEATHER, {"encodng": "gbk"}, "Did you mean 'encoding'"),
    ],
)
def test_a_broken_table_or_request_is_refused(saved, content, options, message):
    with pytest.raises(TreegenError, match=message):
        read_dataset(saved(content), **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv.gz", b"a,y\n"),
        ("t.csv.gz", gzip.compress(WEATHER.encode())[:-20]),
        ("t.csv.xz", b"a,y\n1,2\n3,4\n5,6\n"),
        ("t.xlsx", b"a,y\n"),
        ("t.xls", b"a,y\n"),
        ("t.parquet", b"a,y\n1,2\n3,4\n"),
        ("t.arff", b"a,y\n"),
    ],
)
def test_a_file_that_is_not_what_its_suffix_says_is_named(saved, name, content):
    with pytest.raises(TreegenError, match=f"^{name}:"):
        read_dataset(saved(content, name))


def test_a_table_whose_only_feature_is_empty_names_it(saved):
    with pytest.warns(match="left out"), pytest.raises(TreegenError, match="no values in 'x'"):
        read_dataset(saved(table("??")))


def test_an_endless_line_is_refused(saved, monkeypatch):
    monkeypatch.setattr(lines, "MAX_TABLE_LINE", 1000)
    with pytest.raises(TreegenError, match=r"t\.csv:2: the length of the line"):
        read_dataset(saved("a,y\n" + "," * 5000))


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["2024-01-31", "2024-02-01"], "t.csv:2:1: column 'x' looks like dates"),
        (numbers(5) + ["tbd"] * 9, "t.csv:7:1: column 'x' holds both numbers and text"),
        (["31/01/2024 10:30", "1/2/2024 11:00"], "--ignore x"),
        (["31 Jan 2024", "1 Feb 2024"], "looks like dates"),
        ([f"D{n}" for n in range(60)] * 2, "looks like identifiers, such as 'D0'"),
        (range(1, 15), "looks like identifiers"),
        ([f"{n}th" for n in range(4, 12)], "numbers with a sign or unit"),
        ([f"{2**n} GB" for n in range(7)] * 3, "numbers with a sign or unit"),
        ([f"{n}:30" for n in range(8, 16)], "looks like times, such as '8:30'"),
        ([2, 4, "more"] * 4, "t.csv:4:1: column 'x' holds both numbers and text"),
        (["12", "007"], "t.csv:3:1: column 'x' is read as numbers, though '007'"),
    ],
)
def test_a_doubtful_column_gets_a_warning_until_its_type_is_named(saved, cells, warning):
    _, said = with_warnings(read_dataset, saved(table(cells)))
    assert warning in said
    assert read_dataset("t.csv", categorical=["x"]).features[0].categories


@pytest.mark.parametrize("odd", ["sunny", "Sunny.", "Ｓunny"])
def test_categories_that_nearly_match_stay_apart_with_a_warning(saved, odd):
    dataset, said = with_warnings(read_dataset, saved(table(["Sunny", odd, "Sunny"])))
    assert f"t.csv:3:1: {odd!r} and 'Sunny' in column 'x'" in said
    assert set(dataset.features[0].categories) == {"Sunny", odd}


@pytest.mark.parametrize(
    ("labels", "task", "classes", "warning"),
    [
        ([0, 1], None, (0, 1), ""),
        (["1.0", "0.0"], None, (0, 1), ""),
        ([3, 10, -5], None, (-5, 3, 10), "--task regression"),
        ([3, 10, -5], "regression", None, ""),
        ([0.5, 1.5], None, None, "--task classification"),
        (["0.50", "1.5"], "classification", ("0.50", "1.5"), ""),
        (["01", "02"], "classification", ("01", "02"), ""),
        (range(100, 130), None, None, ""),
        (["TRUE", "FALSE"], None, ("FALSE", "TRUE"), ""),
    ],
)
def test_the_task_follows_the_target(saved, labels, task, classes, warning):
    dataset, said = with_warnings(read_dataset, saved(table("ab" * 15, labels)), task=task)
    assert repr(dataset.classes) == repr(classes)
    assert warning in said if warning else not said


@pytest.mark.parametrize(
    ("cells", "options", "categories"),
    [
        (["10", "2", "2.0", "?"], {"categorical": "x"}, (2, 10)),
        (["1E5", "10E4"], {"categorical": "x"}, ("10E4", "1E5")),
        (["1.1", "1.10"], {"categorical": "x"}, ("1.1", "1.10")),
        (["$10", "$20"], {"categorical": "x"}, ("$10", "$20")),
        (["NA", "EU", "US"], {"na": ["?", "NA"]}, ("EU", "US")),
        (["NA", "TRUE", "FALSE"], {}, ("FALSE", "TRUE")),
        (["NA", "M", "F"], {}, ("F", "M")),
        (["NA", "POS", "NEG"], {}, ("NEG", "POS")),
        (["10%", "20%"], {}, ("10%", "20%")),
        (["007", "7"], {"categorical": "x"}, ("007", "7")),
        (["0.5", "2"], {"categorical": "x"}, ("0.5", "2")),
        (["9007199254740993", "2"], {"categorical": "x"}, ("2", "9007199254740993")),
        (["007", "A12", "B7"], {}, ("007", "A12", "B7")),
        (["None", "null", "NA"], {}, ("None", "null")),
        (["NA", "EU", "-"], {"na": "-"}, ("EU", "NA")),
    ],
)
def test_categories_are_as_written(saved, cells, options, categories):
    found = read_dataset(saved(table(cells)), **options).features[0].categories
    assert repr(found) == repr(categories)


@pytest.mark.parametrize(
    "cells",
    [
        ["1.1", "1.10", "2.5", "2.50", "1.9"],
        ["1.1", "1.10", "3.2"],
        ["10E4", "25E3", "100000"],
        [f"{n}.50" for n in range(12)],
    ],
)
def test_numbers_that_are_spelt_like_codes_are_numbers(saved, cells):
    dataset, said = with_warnings(read_dataset, saved(table(cells)))
    assert (dataset.columns[0].tolist(), said) == (list(map(float, cells)), "")


def test_percentages_are_the_numbers_that_a_spreadsheet_holds(saved):
    cells = ["3.5%", "0", "-7 %", "12.1%", "100%", "0.07%"]
    fractions = [0.035, 0, -0.07, 0.121, 1, 0.0007]
    path = saved(table(cells, cells))
    model, said = with_warnings(treegen.train, path)
    assert "t.csv:2:1: column 'x' holds percentages, so '3.5%' is the number 0.035" in said
    cases, _ = with_warnings(read_rows, model, path, answers="required")
    assert cases.rows[:, 0].tolist() == cases.answers.tolist() == fractions
    assert model.predict([[each] for each in fractions]).tolist() == fractions
    with pytest.raises(TreegenError, match="'5%' is not a number"):
        read_rows(model, saved(table(["5%", "7"])))


def test_a_target_of_many_small_classes_is_no_column_of_identifiers():
    letters = list("abcdefghijklmnopqrstuvwxyz" * 2)[:40]
    assert len(read_dataset({"x": range(40), "y": letters}).classes) == 26


def test_na_among_abbreviations_is_one_of_them(saved):
    regions = ["NA", "EU", "", "APAC"]
    dataset, said = with_warnings(read_dataset, saved(table(regions, ["NA", "EU"])))
    assert dataset.features[0].categories == ("APAC", "EU", "NA")
    assert dataset.columns[0].tolist() == [2, 1, -1, 0]
    assert dataset.classes == ("EU", "NA")
    assert "t.csv:2:1: 'NA' stands among abbreviations" in said


def test_a_marker_with_a_comma_is_not_offered_to_na(saved):
    with pytest.raises(TreegenError, match=r"'1,2,3' is not a number.* Fix the cell\.") as refusal:
        read_dataset(saved(table([1.5, '"1,2,3"', 3])))
    assert "--na" not in str(refusal.value)


def test_rows_between_two_stray_quotes_get_a_warning(saved):
    text = 'a,y\nu,p\n"v,q\nw,p\nx",q\n'
    assert (
        "t.csv:3: the quotes on this line and on line 5"
        in with_warnings(read_dataset, saved(text))[1]
    )


@pytest.mark.parametrize("above", [1, 20_000])
def test_a_cell_that_is_too_long_is_named_as_that(saved, above):
    with pytest.raises(TreegenError, match=rf"t.csv:{above + 2}: .* limit of 131,072 characters.$"):
        read_dataset(saved(table(["word"] * above + ["a" * 131_073])))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("patient", [f"Name {n}" for n in range(12)]),
        ("day", [f"2024-01-{n}" for n in range(10, 22)]),
        ("order_id", range(700, 760, 5)),
    ],
)
def test_identifiers_are_left_out_unless_named_as_categorical(saved, name, cells):
    frame = pd.DataFrame({name: cells, "age": [30, 40, 50] * 4, "y": ["a", "b"] * 6})
    for source in (frame, saved(frame.to_csv(index=False))):
        dataset, said = with_warnings(read_dataset, source)
        assert [feature.name for feature in dataset.features] == ["age"]
        assert f"left out column {name!r}" in said
        assert f"--categorical {name}" in said
        assert len(read_dataset(source, categorical=name).features[0].categories) == 12


@pytest.mark.parametrize(
    ("cells", "options", "remedy"),
    [
        ([f"P{n}" for n in range(30)], {}, {"categorical": "id"}),
        ([f"P{n}" for n in range(1500)], {"task": "classification"}, {"categorical": "id"}),
        (range(30), {}, {"task": "regression"}),
    ],
)
def test_identifiers_are_refused_as_the_target(cells, options, remedy):
    frame = pd.DataFrame({"x": 1.5, "id": cells})
    with pytest.raises(TreegenError, match=r"'id' looks like identifiers.*--target"):
        read_dataset(frame, **options)
    assert len(read_dataset(frame, **remedy)) == len(cells)
