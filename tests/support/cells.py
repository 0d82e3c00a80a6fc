"""The one table of cells and what they mean, for the runtime and every generated row reader.

A reader gets a row by name (a mapping or an object), by position (a list), or as an array of
floats. The last holds codes already: it is taken as it is, with no error and no warning.

Text, for a feature of text categories
  1. The category that is written exactly so.
  2. Else, with both sides stripped of white space and in Unicode NFC, the only equal category.
  3. Else the only one that is equal once "true" and "false" are in lower case, and a moment
     `YYYY-MM-DD[ T]HH:MM[:SS][.000]` is `YYYY-MM-DD HH:MM:SS`, or the date alone at midnight.
  4. Else missing if it is blank, and unseen if not.
A number, for a feature of text categories (NaN is missing)
  It spells the categories that read as the same finite number. Spelling two is an error.
  By name: the one it spells; else unseen if some category is a numeral; else an error.
  By position: the one it spells, but an error if it is also another's position; else the category
  at that position; else unseen.
A boolean, for a feature of text categories
  The only category that spells it; else unseen if all categories are such words; else an error.
Text, for any other feature
  Blank is missing, and a numeral is its number. "true" and "false" in any case are 1 and 0, but
  for integer categories every word is an error. Other words are an error for a number, and unseen
  for a boolean.

An unseen category warns. A feature that no test reads may be absent by name, and takes any value.
A name matches exactly, or else the only key that is no feature's own name and is equal but for
case, NFKC and runs of spaces or underscores. That warns, unless spaces became underscores.
"""

import math
from typing import Any, NamedTuple

from support.texts import parse_model

MISSING, UNSEEN, ERROR = "<missing>", "<unseen>", "<error>"

NUMBER = None
WORDS = ("Paris", "Zürich", "New York ")
DOORS = ("2", "3", "4", "5more")
CODES = ("007", "7", "0.50")
DIGITS = ("0", "1", "9")
TWINS = ("a", "a ", "TRUE", "true")
TRUTHS = ("TRUE", "FALSE")
ONLY_TRUE = ("True",)
DATES = ("2024-01-01", "2024-01-02 00:00:00", "2024-01-02 09:30:00")
INTEGERS = (30, 10, -1)
BOOLEANS = (False, True)


class Case(NamedTuple):
    """An outcome is a category, a number, MISSING, UNSEEN or ERROR."""

    categories: tuple | None
    cell: Any  # one that JSON can hold, or NaN
    by_name: Any
    by_position: Any


def _same(categories, *pairs):
    return [Case(categories, cell, outcome, outcome) for cell, outcome in pairs]


KINDS = (NUMBER, WORDS, DOORS, CODES, DIGITS, TWINS, TRUTHS, ONLY_TRUE, DATES, INTEGERS, BOOLEANS)
CASES = [
    *(Case(kind, cell, MISSING, MISSING) for kind in KINDS for cell in (None, math.nan, "", " ")),
    *_same(NUMBER, (1.5, 1.5), (-2, -2), ("1.5", 1.5), (" -2e0 ", -2), ("nan", MISSING)),
    *_same(NUMBER, (True, 1), ("TRUE", 1), ("false", 0)),
    *_same(NUMBER, ("big", ERROR), ("1_0", ERROR), ("0x10", ERROR), ("١", ERROR)),
    *_same(WORDS, ("Paris", "Paris"), (" Paris\t", "Paris"), ("Zu\u0308rich", "Zürich")),
    *_same(WORDS, ("New York", "New York "), ("paris", UNSEEN), ("1", UNSEEN), (True, ERROR)),
    Case(WORDS, 1, ERROR, "Zürich"),
    Case(WORDS, 3, ERROR, UNSEEN),
    Case(WORDS, 0.5, ERROR, UNSEEN),
    *_same(DOORS, ("2", "2"), ("2.0", UNSEEN), (4, "4"), (7, UNSEEN), (-1, UNSEEN)),
    Case(DOORS, 2, "2", ERROR),
    Case(DOORS, 3.0, "3", ERROR),
    Case(DOORS, 0, UNSEEN, "2"),
    *_same(CODES, ("007", "007"), ("07", UNSEEN), (7, ERROR), (0.5, "0.50")),
    *_same(DIGITS, (0, "0"), (1, "1"), (9, "9"), (True, ERROR)),
    *_same(TWINS, ("a", "a"), ("a ", "a "), (" a", UNSEEN), ("true ", "true"), ("True", UNSEEN)),
    *_same(TWINS, (True, ERROR)),
    *_same(TRUTHS, ("true", "TRUE"), (" False", "FALSE"), (True, "TRUE"), (False, "FALSE")),
    *_same(ONLY_TRUE, (True, "True"), (False, UNSEEN), ("false", UNSEEN)),
    *_same(DATES, ("2024-01-01 00:00:00", DATES[0]), ("2024-01-01T00:00:00.000", DATES[0])),
    *_same(DATES, ("2024-01-02", DATES[1]), ("2024-01-02T09:30", DATES[2])),
    *_same(DATES, ("2024-01-01 00:00:01", UNSEEN), ("2024-01-03", UNSEEN)),
    *_same(INTEGERS, (10, 10), (-1.0, -1), ("30", 30), (" 10.0 ", 10), (1, UNSEEN), (10.5, UNSEEN)),
    *_same(INTEGERS, ("11", UNSEEN), ("radio", ERROR), ("true", ERROR)),
    *_same(BOOLEANS, (True, True), (0, False), ("TRUE", True), (" false ", False), ("1", True)),
    *_same(BOOLEANS, (2, UNSEEN), ("maybe", UNSEEN)),
]

_NUMBERS = (1.5, -2, 1, 0)


def outcomes_of(categories):
    """What each leaf of `model_of(categories)` stands for, by its number."""
    return [MISSING, *(categories or _NUMBERS), UNSEEN]


def model_of(categories):
    """A regression on the feature `x`, which predicts the number of the leaf that a row reaches."""
    spelt = [
        f'"{each}"' if isinstance(each, str) else str(each).lower()
        for each in categories or _NUMBERS
    ]
    tests = ["x is missing", *(f"x == {each}" for each in spelt)]
    kind = "{" + ", ".join(spelt) + "}" if categories else "number"
    body = "".join(f"    if {test}:\n        return {leaf}\n" for leaf, test in enumerate(tests))
    head = f"format 1\nfeature x: {kind}\ntarget y: number\ntree:\n"
    return parse_model(f"{head}{body}    return {len(tests)}\n")
