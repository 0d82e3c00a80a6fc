"""Damaged text gives a valid model or a located error, and never anything else."""

import json
import random
from pathlib import Path

import pytest

from support.texts import FORMAT_1, FORMAT_2, read_or_refuse
from treegen.dsl.grammar import token_spans

SPARE_TOKENS = [
    *["if", "elif", "else", "return", "tree", "feature", "target", "format", "for", "weight"],
    *["number", "base", "cutoff", "and", "or", "not", "in", "is", "missing", "true", "inf", "x"],
    *["0", "-1", "1e999", "9" * 5000, '""', '"a"', '"\\ud800"', "``", "<=", "==", "“", "\0"],
    *"(){}:,=\"`'#\\\n\t",
    *["let", "table", "score", "value", "output", "rank", "require", "implies", "cost", *"+-*/[]"],
]
PATHS = [*FORMAT_1, *(pytest.param(path, marks=pytest.mark.thorough) for path in FORMAT_2)]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_damage_to_any_one_token(path):
    text = path.read_text("utf-8")
    chance = random.Random(0)
    verdicts = set()
    for start, end in token_spans(text):
        token = text[start:end]
        spares = chance.sample(SPARE_TOKENS, 4)
        for new in ["", f"{token} {token}", token[:-1], f"{spares.pop()} {token}", *spares]:
            verdicts.add(read_or_refuse((text[:start] + new + text[end:]).encode()))
    assert verdicts == {True, False}


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_damage_to_any_one_line(path):
    lines = path.read_bytes().splitlines(keepends=True)
    verdicts = set()
    for at, line in enumerate(lines):
        for new in (b"", line * 2, b" " + line, line.lstrip(), line.rstrip()):
            verdicts.add(read_or_refuse(b"".join([*lines[:at], new, *lines[at + 1 :]])))
        verdicts.add(read_or_refuse(b"".join(lines[:at])))
    assert verdicts == {True, False}


def test_what_the_fuzzer_made():
    """From runs of fuzz.py: the shortest text for each kind of error, and some valid ones."""
    for is_valid, text in json.loads(Path(__file__).with_name("fuzzed.json").read_text()):
        assert read_or_refuse(text.encode(errors="surrogateescape")) == is_valid, text
