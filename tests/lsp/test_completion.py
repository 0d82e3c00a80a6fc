"""`|` marks the cursor. No text here is a valid file."""

import pytest

from support.texts import FORMAT_1, FORMAT_2
from treegen.lsp.completion import completion_at

HEADER = """\
format 2
feature age: number
feature city: {"Oslo",  # a comment
    "Bergen"
feature `door count`: {2, 4}
target risk: {"good", "bad"}
let years = age - 18
score margin: sum for each class
"""
COLUMNS, CITIES, CLASSES = "age city `door count` years", '"Oslo" "Bergen"', '"good" "bad"'


def completed(marked, header=HEADER):
    above = (header + marked).partition("|")[0].split("\n")
    lines = (header + marked).replace("|", "").split("\n")
    return completion_at(lines, len(above) - 1, len(above[-1]))


def spellings(marked, header=HEADER):
    return " ".join(choice.spelling for choice in completed(marked, header).choices)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("tree:\n  |", "elif else if return"),
        ("tree:\n  if |", COLUMNS),
        ("tree:\n  if ???\n  elif age > 1 and (ci|", COLUMNS),
        ("tree:\n  if (age > 1 or\n    |", COLUMNS),
        ("tree:\n  if city |", "in is not"),
        ("tree:\n  if city is |", "missing not"),
        ("tree:\n  if city == |:", CITIES),
        ('tree:\n  if `city` != "O|', CITIES),
        ('tree:\n  if city not in {"Oslo",\n |}', '"Bergen"'),
        ('tree:\n  if city in {"Oslo"} or `door count` in {|', "2 4"),
        ("tree:\n  if age == |", ""),
        ("tree:\n  if age > 1:  # see |", ""),
        ("tree:\n  if age age |", ""),
        ("tree:\n  return |", CLASSES),
        ('tree:\n  return "bad" {"good": 1, |', '"bad"'),
        ('tree:\n  return "bad" {"good": |', ""),
        ("tree for |", "margin"),
        ("tree for margin[|", CLASSES),
        ('cost "bad" predicted as |', CLASSES),
        ("class_weight {|", CLASSES),
        ("precision |", "float32 float64"),
        ("feature |", ""),
        ("feature new: {|", ""),
        ("let b = 2 * |\nlet later = 1", "age years float32"),
        ("let b = table |", COLUMNS),
        ('let b = table city {"Oslo": 1, |', CITIES),
        ("let b = table city, (age > 1) {\n(|", CITIES),
        ('let b = table city, (age > 1) {("Oslo", true): 1,\n("Oslo", |', "true false"),
        ("require |", f"{COLUMNS} risk probability"),
        ("require city == |", CITIES),
        ("require age > 1 implies |", "risk probability"),
        ("require age > 1 implies risk == |", CLASSES),
        ("require probability(|", CLASSES),
        ('require probability("bad") increases with |', "age"),
        ("output |", CLASSES),
        ("value v = margin[|", CLASSES),
    ],
)
def test_it_offers_what_fits(marked, expected):
    assert spellings(marked) == expected


def test_a_regression_has_targets_for_classes():
    header = "target low: number\ntarget high: number\ntree:\n"
    assert (spellings("  return {|", header), spellings("  return |", header)) == ("low high", "")


@pytest.mark.parametrize(
    ("marked", "replaced"),
    [
        ("  if ci|ty == 1", "city"),
        ("  if `door |", "`door "),
        ('  if city == "|":', '""'),
        ('  if city == "Os|:', '"Os'),
        ('  if city in {"|, "Bergen"}:', '"'),
        ("  if city ==|:", ""),
        ("  if `door count` == 2|:", "2"),
    ],
)
def test_it_replaces_the_word_and_nothing_after_it(marked, replaced):
    start, end, choices = completed(f"tree:\n{marked}")
    assert choices
    assert marked.replace("|", "")[start:end] == replaced


@pytest.mark.thorough
@pytest.mark.parametrize("path", [*FORMAT_1[:3], *FORMAT_2], ids=lambda path: path.stem)
def test_it_answers_at_every_key_of_a_file(path):
    lines = path.read_text("utf-8").split("\n")
    for number, line in enumerate(lines):
        for column in range(len(line) + 1):
            typed = [*lines[:number], line[:column], *lines[number + 1 :]]
            start, end, _ = completion_at(typed, number, column)
            assert 0 <= start <= column == end
