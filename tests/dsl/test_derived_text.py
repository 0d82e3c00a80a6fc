"""Lets, tables, scores and formulas: what the text means, and what it says about mistakes."""

from dataclasses import replace

import numpy as np
import pytest

from support.derived_models import DERIVED_HAZARDS, random_derived_model
from support.texts import assert_one_error, assert_round_trips, parse_model, tree_text
from treegen.dsl.formatter import formatted
from treegen.dsl.source import Source
from treegen.dsl.statements import FORMAT_2_WORDS
from treegen.dsl.writer import write
from treegen.ir import evaluate

# What follows it is line 6.
HEADER = """\
format 2
feature a: number
feature b: number
feature c: {"red", "green"}
target y: {"no", "yes"}
"""
OUTPUTS = 'output "no" = 1 - s\noutput "yes" = s\n'
NEW_WORDS = [*FORMAT_2_WORDS, "table", "probability", "implies", "increases", "with", "from", "as"]


def with_header(statements, body='return "no"'):
    return tree_text(body, f"{HEADER}{statements}\n")


@pytest.mark.parametrize("name", DERIVED_HAZARDS)
def test_hazards_lose_nothing(name):
    model = DERIVED_HAZARDS[name]()
    assert_round_trips(model)
    text = write(model)
    assert text.startswith(b"format 2\n")
    assert formatted(Source("m.tree", text)) == text


def test_random_models_lose_nothing():
    for seed in range(120):
        assert_round_trips(random_derived_model(seed))


@pytest.mark.parametrize(
    ("written", "tidy", "value"),
    [
        ("a-1", "a - 1", 5),
        ("a -1", "a - 1", 5),
        ("a+1e1", "a + 1e1", 16),
        ("a--1", "a - -1", 7),
        ("1-a-b", "1 - a - b", -7),
        ("a-1*b", "a - 1 * b", 4),
        ("a/b/2", "a / b / 2", 1.5),
        ("a/(b/2)", "a / (b / 2)", 6),
        ("- a*-b", "-a * -b", 12),
        ("-(a-b)-2", "-(a - b) - 2", -6),
        ("- 1+a", "- 1 + a", 5),
        ("(a\n-1)", "(a\n    - 1)", 5),
        ("float32 (16777217)-1", "float32(16777217) - 1", 16777215),
        ('table c{"red":-1}else-2', 'table c {"red": -1} else -2', -1),
        ('table(a>7),c{(true,"red"):1}else 3', 'table (a > 7), c {(true, "red"): 1} else 3', 3),
    ],
)
def test_what_a_let_means_and_how_it_is_laid_out(written, tidy, value):
    text = with_header(f"let d={written}")
    model = parse_model(text)
    assert evaluate.as_compared(model, np.array([[6.0, 2, 0]]))[0, 3] == value
    laid_out = formatted(Source.of_text(text, "m.tree")).decode()
    assert f"\nlet d = {tidy}\n" in laid_out
    assert parse_model(laid_out) == model
    assert_round_trips(model)


@pytest.mark.parametrize("word", NEW_WORDS)
def test_no_new_word_is_reserved(word):
    old = f"format 1\nfeature {word}: number\ntarget y: number\n"
    body = f"if ({word} > 1 and\n{word} < 3):\n    return 1\nreturn 0"
    assert parse_model(tree_text(body, old)).predict([[2], [4]]).tolist() == [1, 0]
    new = f"""format 2
feature {word}: number
target {word}: number
let d = {word}-1
let e = (1 +
{word} * 2)
let f = {word}
let g = table {word} > 1 {{true: 1}} else 0
require {word} > 1 implies {word} increases with {word}
score {word}: sum from 1
output {word} = {word} * 2
"""
    model = parse_model(tree_text(body, new))
    assert model.predict([[2], [4]]).tolist() == [4, 2]
    assert_round_trips(model)


@pytest.mark.parametrize(
    ("statements", "at", "words"),
    [
        ("let d = a-1+B", "B", "Did you mean b?"),
        ("let d = d + 1", "d + 1", "from itself"),
        ("let d = e\nlet e = a", "e", "further down"),
        ("let a = 1", "a", "line 2 already"),
        ("let d = c * 2", "c", "table c"),
        ("let d = log(a)", "log", "same bits"),
        ("let d = flaot32(a)", "flaot32", "Did you mean float32?"),
        ("let d = float32(a, b)", "float32", "takes one value"),
        ("let d = a ** 2", "* 2", "no powers"),
        ("let d = a > 2", ">", "use a table"),
        ("let d = 2 a", "a", "one of + - * /"),
        ("let d = a * 1e999", "1e999", "finite"),
        ("let d: a", ":", "write `=`"),
        ("let d = (a + b\nlet e = d", "(", "never closed"),
        ("dti = a / b", "dti", "begin with `let`"),
        ("let d = " + " + ".join("a" * 60), "d", "limit of 50"),
        ('let d = table c {"red": 1}', "", "add `else 0`"),
        ('let d = table c {"rde": 1} else 0', '"rde"', 'Did you mean "red"?'),
        ('let d = table c {"red": 1, "red": 2} else 0', '"red": 2', "twice"),
        ("let d = table a {1: 1} else 0", "a {", "test it"),
        ("let d = table a == 1 {true: 1} else 0", "a ==", "several keys"),
        ("let d = table a > 1 {1: 1} else 0", "1: 1", "true or false"),
        ('let d = table c, a > 1 {"red": 1} else 0', '"red"', "2 key(s)"),
    ],
)
def test_a_mistake_in_a_let(statements, at, words):
    assert_one_error(with_header(statements), 6, at, words)


@pytest.mark.parametrize(
    ("statements", "line", "at", "words"),
    [
        (f"score s: total\n{OUTPUTS}", 6, "total", "`sum` or the `mean`"),
        (f"score s: mean from 1\n{OUTPUTS}", 6, "mean", "no base"),
        (f'score s: sum from {{"no": 1}}\n{OUTPUTS}', 6, "{", "one number"),
        (f"score s: sum\nlink exp\n{OUTPUTS}", 7, "link", "take the place"),
        (f"score s: sum\nvalue s = 1\n{OUTPUTS}", 7, "s", "line 6 already"),
        (f"score s: sum\nvalue v = w\nvalue w = 1\n{OUTPUTS}", 7, "w", "defined above"),
        (f"score s: sum\nvalue v = a\n{OUTPUTS}", 7, "a", "not a score or a value"),
        (f'score s: sum\nvalue v = s["no"]\n{OUTPUTS}', 7, "s[", "remove the brackets"),
        (f"score s: sum\nvalue v = interpolate(s)\n{OUTPUTS}", 7, "inter", "its points"),
        (f"score s: sum\nvalue v = interpolate(s, {{1: 0, 0: 1}})\n{OUTPUTS}", 7, "0: 1", "ascend"),
        (f'score s: sum\n{OUTPUTS}rank "no" = 0', 9, "rank", 'add `rank "yes" = ...`'),
        (f"score s: sum\nscore t: sum\n{OUTPUTS}", 11, "tree", "`tree for s:`"),
        ('score s: sum\noutput "no" = s', 7, "output", '"yes" has no output'),
        (OUTPUTS, 6, "output", "needs a score"),
    ],
)
def test_a_mistake_in_a_formula(statements, line, at, words):
    assert_one_error(with_header(statements, "return 1"), line, at, words)


def test_arithmetic_in_a_test_is_sent_to_a_let():
    body = 'if a / b > 1:\n    return "no"\nreturn "yes"'
    assert_one_error(with_header("", body), 8, "/", "`let NAME = ...`")


@pytest.mark.parametrize("statement", ["let d = a", 'require y == "no"', "row_weight w"])
def test_format_1_says_how_to_get_a_new_statement(statement):
    text = with_header(statement).replace("format 2", "format 1")
    assert_one_error(text, 6, statement, "change `format 1` to `format 2`")


def test_how_the_table_was_read_is_kept():
    model = parse_model(with_header('read_as_missing {-999, "n/a"}\nrow_weight `w 1`'))
    assert (model.na, model.row_weight) == (("-999", "n/a"), "w 1")
    for na in (model.na, (), ("",), None):
        assert_round_trips(replace(model, na=na))


def test_every_new_statement_keeps_its_comment():
    statements = [
        *["row_weight w", 'cost "no" predicted as "yes": 2', "let d = a", 'require y == "no"'],
        *["score s: sum", "value v = s", *OUTPUTS.splitlines(), 'rank "no" = 0', 'rank "yes" = v'],
    ]
    lines = [f"# above {n}\n{each}  # beside {n}\n" for n, each in enumerate(statements)]
    written = write(parse_model(with_header("".join(lines), "return 1"))).decode()
    assert [each for each in lines if each not in written] == []
