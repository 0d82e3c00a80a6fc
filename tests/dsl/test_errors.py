import pickle

import pytest

from support.texts import HEADER, assert_one_error, parse_model, problems_of, tree_text
from treegen import TreegenError
from treegen.dsl.problems import MAX_ERRORS, InvalidText
from treegen.dsl.reader import read_model

REGRESSION = HEADER.replace('{"no", "yes"}', "number")
LEAF = 'return "no"'


@pytest.mark.parametrize(
    ("condition", "at", "words"),
    [
        ("X > 1", "X", "Did you mean x?"),
        ("zzz > 1", "zzz", "choose from x, c"),
        ('c == "gren"', '"gren"', 'Did you mean "green"?'),
        ('c in {"red", "Blue"}', '"Blue"', 'Did you mean "blue"?'),
        ("c == 1", "1", "not a category of c"),
        ('x > "1.5"', '"1.5"', "write 1.5 without quotes"),
        ("x == true", "true", "x is a number"),
        ("x in {1, 2}", "in", "no categories"),
        ('c < "red"', "<", "no order"),
        ('c = "red"', "=", "write `==`"),
        ("x => 1", "=>", "write `>=`"),
        ("x <> 1", ">", "write `!=`"),
        ("c == “red”", "“", "straight quote"),
        ('c == "red”', "”", "straight quote"),
        ("c == 'red'", "'", "double quotes"),
        ('c == "red" or "blue"', '"blue"', "each side of `or` is a whole test"),
        ('x > 1 and "c" == "red"', '"c"', "write c"),
        ("x > c", "c:", "never with a name"),
        ('c == ""', '""', "write `c is missing`"),
        ("c == red", "red", 'write "red"'),
        ('c == "red', '"red', "never closed"),
        ('c == "r\\ed"', '"r', "escape"),
        ('c in {"red"，"blue"}', "，", "full-width comma: type ,"),
        ("x ≥ 1", "≥", "type >="),
        ("x > −1", "−", "type -"),
        ("x > １", "１", "type 1"),
        ("x\xa0> 1", "\xa0", "ordinary space"),
        ("x\u200b > 1", "\u200b", "invisible"),
        ('c in ["red"]', "[", "write `{`"),
        ("x > 1 && x < 2", "&&", "write `and` instead of `&&`"),
        ("x > 1 AND x < 2", "AND", "write `and`"),
        ("x > 1 < 2", "< 2", "do not chain"),
        ("1 < x", "1", "starts with the feature"),
        ("not x > 1", "not", "no `not`"),
        ("x == None", "None", "is missing"),
        ("x == nan", "nan", "is missing"),
        ("x is null", "null", "is missing"),
        ("x > 1,5", ",", "write a number plainly"),
        ("(x > 1", "(", "never closed"),
        ("x > 1)", ")", "does not belong"),
        ('"x" > 1', '"x"', "write x"),
        ("missing > 1", "missing", "backticks"),
    ],
)
def test_a_mistake_in_a_condition(condition, at, words):
    assert_one_error(tree_text(f"if {condition}:\n    {LEAF}\n{LEAF}"), 7, at, words)


@pytest.mark.parametrize(
    ("header", "leaf", "at", "words"),
    [
        (HEADER, 'return "Yes"', '"Yes"', 'Did you mean "yes"?'),
        (HEADER, 'return "no" {"no": 1, "yes": 2}', '"no" {', "remove the braces"),
        (HEADER, 'return "yes" {"no": 2, "yes": 2}', '"yes" {', "tied"),
        (HEADER, 'return "no" {"no": 1, "no": 2}', '"no": 2', "twice"),
        (HEADER, 'return "no" {"no": -1}', "-1", "negative"),
        (HEADER, 'return "no" {"no": 0}', "{", "above 0"),
        (HEADER, 'return "no" {}', "{", "above 0"),
        (HEADER, 'return "no" {"no": 1e308, "yes": 1e308}', "{", "finite"),
        (HEADER, "return 1 weight 2", "weight", "braces"),
        (HEADER, 'retrun "no"', "retrun", "Did you mean `return`?"),
        (HEADER, 'return "no"; ', ";", "no end mark"),
        (HEADER, "return", "", "ends too soon"),
        (REGRESSION, 'return "no"', '"no"', "predicts a number"),
        (REGRESSION, "return 1e999", "1e999", "finite"),
        (REGRESSION, "return 1 weight -2", "-2", "negative"),
        (REGRESSION, "return 1 {y: 2}", "{", "remove the braces"),
        (HEADER[:-1] + "cutoff 0\n", LEAF, '"no"', "adds to one score"),
        (REGRESSION[:-1] + "target z: number\n", "return 1", "1", "{y: 0.5, z: 0.5}"),
    ],
)
def test_a_mistake_in_a_leaf(header, leaf, at, words):
    assert_one_error(tree_text(leaf, header), 7, at, words)


@pytest.mark.parametrize(
    ("statement", "at", "words"),
    [
        ("feature x: number", "x", "line 2 already"),
        ("feature z: text", "text", "write `number`"),
        ("feature wind speed: number", "speed", "backticks"),
        ("feature z: {}", "{", "at least one"),
        ('feature z: {"a", "a"}', "{", "2 times"),
        ('feature z: {"a", 1}', "{", "all must be"),
        ('feature z: {""}', "{", "missing value"),
        ('feature z: {"\\u0000"}', "{", "NUL"),
        ("feature z: {1.5}", "1.5", 'write "1.5"'),
        ("feature z: {9007199254740993}", "{", "too large"),
        ('feature z: {"a"', "{", "never closed"),
        ("feature ``: number", "``", "empty"),
        ("  feature z: number", "feature", "column 1"),
        ("target z: number", "target", "several targets"),
        ("precision double", "double", "float32 or float64"),
        ("link logistic", "logistic", "sigmoid"),
        ("combine vote", "vote", "sum or mean"),
        ("scale 0", "scale", "positive"),
        ('base {"maybe": 1}', '"maybe"', "not a class"),
        ("format 1", "format", "stands once"),
    ],
)
def test_a_mistake_in_the_header(statement, at, words):
    assert_one_error(tree_text(LEAF, f"{HEADER[:-1]}{statement}\n"), 5, at, words)


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("if x > 1:\n    R", 7, "a path returns nothing"),
        ("if x > 1:\n    if x > 2:\n        R\nR", 8, "a path returns nothing"),
        ("if x > 1:\n    R\nelif x > 0:\n    R", 9, "a path returns nothing"),
        ("if x > 1:\nelse:\n    R", 7, "`if` returns nothing"),
        ("if x > 1:\n    R\nelse:", 9, "`else` returns nothing"),
        ("# nothing", 6, "`tree` returns nothing"),
        ("R\nR", 8, "can never run"),
        ("if x > 1:\n    R\nelse:\n    R\nR", 11, "can never run"),
        ("if x > 1:\n    R\nelse:\n    R\nelse:\n    R", 11, "follows no `if`"),
        ("elif x > 1:\n    R\nR", 7, "follows no `if`"),
        ("if x > 1:\n    R\nelse if x > 0:\n    R\nR", 9, "`elif`"),
        ("if x > 1: R\nR", 7, "one statement a line"),
    ],
)
def test_a_mistake_in_the_blocks(body, line, words):
    assert_one_error(tree_text(body.replace("R", LEAF)), line, "", words)


NESTED = """
    if x > 1:
        if x > 2:
            return "no"
        elif c == "red":
            return "yes"
        else:
            return "no"
    if x > 0:
        return "yes"
    else:
        return "no"
"""


@pytest.mark.parametrize("shift", [-8, -4, -3, -2, -1, 1, 2, 3, 4, 8])
def test_a_bad_indent_is_laid_at_its_own_line(shift):
    lines = tree_text(NESTED).split("\n")
    for number, line in enumerate(lines[6:-1], 7):
        indent = len(line) - len(line.lstrip())
        moved = " " * (indent + shift) + line.lstrip()
        text = "\n".join([*lines[: number - 1], moved, *lines[number:]])
        if "return" in line and shift > -4:  # alone in its block, and still inside it
            assert parse_model(text) == parse_model(tree_text(NESTED))
        else:
            assert_one_error(text, number, line.lstrip(), f"Indent it by {indent} spaces")


def test_a_tab_among_spaces():
    assert_one_error(tree_text(NESTED).replace("    if x > 0", "\tif x > 0"), 14, "if", "1 tab")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "holds no model"),
        ("a,b,c\n1,2,3\n", 1, "starts with `format 1`"),
        ("format 3\nwhatever @ comes later\n", 1, "newer than this treegen"),
        ("# new\nformat 3 with extras\n", 2, "newer than this treegen"),
        (tree_text(LEAF).replace("format 1\n", ""), 1, "starts with `format 1`"),
        (tree_text(LEAF).replace("format 1", "format 0"), 1, "no format 0"),
        (HEADER, 4, "without a tree"),
        (HEADER + LEAF, 6, "add `tree:`"),
        (tree_text(LEAF, "format 1\nfeature x: number\n"), 3, "no target"),
        (tree_text(LEAF, 'format 1\ntarget y: {"no"}\n'), 3, "no feature"),
        (tree_text(LEAF) + "scale 2\n", 8, "above the first tree"),
        (tree_text(LEAF, HEADER + "scale 2\nscale 3\n"), 7, "line 6 already"),
        (tree_text(LEAF, HEADER + "combine mean\nbase 1\n"), 7, "has no base"),
        (tree_text("return 1", REGRESSION + "cutoff 0\nscale 2\n"), 6, "two classes"),
        (HEADER + 'combine mean\ntree for "no":\n return 1\n', 6, "same number of trees"),
        (HEADER + 'cutoff 0\ntree for "no":\n return 1\n', 7, "write `tree:`"),
        (tree_text(f'if x > 1:\n    {LEAF}\nreturn {{"no": 1}}'), 9, "return a class"),
        (tree_text(f"if (x > 1 and\n    z > 2):\n    {LEAF}\n{LEAF}"), 8, "z is not a feature"),
    ],
)
def test_a_mistake_in_the_file(text, line, words):
    assert_one_error(text, line, "", words)


def test_one_run_reports_every_error_in_order():
    body = """
        if z > 1 or c in {"rde", "blu"}:
            return "No"
        elif c = "red":
            if x > 1:
                return "no" {"yes": 1}
        else
            return "yes"
    """
    places = [(problem.line, problem.column) for problem in problems_of(tree_text(body))]
    assert places == [(7, 8), (7, 23), (7, 30), (8, 16), (9, 12), (10, 9), (11, 20), (12, 9)]


def test_a_broken_declaration_does_not_blame_its_uses():
    text = tree_text(NESTED).replace("feature x: number", "feature x：number")
    assert_one_error(text, 2, "：", "full-width colon")


def test_the_caret_stands_under_the_mistake():
    [problem] = problems_of(tree_text(f'if c == "色泽" or\tx > 1:\n    {LEAF}\n{LEAF}'))
    assert str(problem).startswith("m.tree:7:13: ")
    assert problem.excerpt == '  |     if c == "色泽" or    x > 1:\n  |             ^^^^^^'


def test_a_message_is_short_and_has_no_control_characters():
    [problem] = problems_of(tree_text(f'return "\x1b[2J{"a" * 100_000}"'))
    assert len(str(problem)) < 1000
    assert str(problem).replace("\n", "").isprintable()


def test_the_errors_stop_somewhere():
    problems = problems_of(tree_text("???\n" * 10_000))
    assert len(problems) == MAX_ERRORS + 1
    assert "stopped" in problems[-1].message


@pytest.mark.parametrize(("encoding", "place"), [("cp1252", "8:6"), ("utf-16", "1:1")])
def test_another_encoding_is_named(tmp_path, encoding, place):
    (tmp_path / "m.tree").write_text(tree_text(LEAF) + "# café\n", encoding)
    with pytest.raises(TreegenError, match=f"m.tree:{place}: .*save the file as UTF-8"):
        read_model(tmp_path / "m.tree")


def test_the_error_crosses_processes():
    error = InvalidText(problems_of("format 2"))
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
