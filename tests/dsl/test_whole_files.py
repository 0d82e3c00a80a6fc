"""A file that was cut short, and the short cut through plain lines."""

import random
from dataclasses import replace

import numpy as np
import pytest

from support.random_models import random_model
from support.texts import FORMAT_1, parse_model, problems_of
from treegen.dsl import reader, trees
from treegen.dsl.grammar import token_spans
from treegen.dsl.problems import InvalidText
from treegen.dsl.source import Source
from treegen.dsl.writer import write

BOOSTED = parse_model(FORMAT_1[0].with_name("binary.tree").read_text())
HEADER = "format 1\nprecision float32\nfeature x: number\nfeature `a b`: number\n"
NUMBERS = f"""{HEADER}target y: number
tree:
    if x < 0.1 or x is missing:
        if `a b` <= -2.5e-07:
            return -1.5 weight 3
        return 2
        # below
    elif x <= 16777217:
        return 0.25 weight 0.5
    else:
        return 1238
"""
CLASSES = f"""{HEADER}target y: {{1, 12}}
tree:
    if x < 0:
        return 1 {{1: 4}}
    elif x < 1:
        return 1 {{1: 2, 12: 2}}
    else:
        return 12 {{1: 0.5, 12: 3}}
"""


@pytest.mark.parametrize("model", [BOOSTED, parse_model(NUMBERS), parse_model(CLASSES)])
def test_no_prefix_of_a_written_file_is_another_model(model):
    text = write(model).decode()
    outcomes = [reading_of(text[:length]) for length in range(len(text) + 1)]
    loaded = [each[0] for each in outcomes if isinstance(each, tuple)]
    assert loaded == [model] * 4  # with or without the last two lines, and their line ends


def test_a_cut_is_named_and_an_edit_is_not_taken_for_one():
    text = write(BOOSTED).decode()
    without_a_tree = text[: text.rindex("tree:")]
    [problem] = problems_of(without_a_tree)
    assert "cut short, since it has 1 of its 2 trees" in problem.message
    shorter = parse_model(without_a_tree + "# end of the model")
    assert shorter == replace(BOOSTED, trees=BOOSTED.trees[:1])
    longer = write(parse_model(text + "tree:\n    return 1")).decode()
    assert (longer.count("# 3 trees follow\n"), longer.count("#")) == (1, 2)


def reading_of(text):
    try:
        document = reader.read_document(Source.of_text(text, "m.tree"))
    except InvalidText as invalid:
        return str(invalid)
    return document.model, write(document.model), list(map(list, document.node_lines))


def test_the_short_cut_changes_no_model_and_no_message(monkeypatch):
    chance = random.Random(0)
    spares = ["", "if", "elif", "else", "x", "y", "0", "-1", "12", "1e39", "-1e39", "inf", "<", ">"]
    texts = [write(random_model(seed)).decode() for seed in range(20)]
    for text in (NUMBERS, CLASSES):
        body = text.index("tree:")
        for start, end in np.array(list(token_spans(text[body:]))) + body:
            texts += [text[:start] + new + text[end:] for new in chance.sample(spares, 6)]
        lines = text.splitlines(keepends=True)
        for at, line in list(enumerate(lines))[5:]:
            changes = (
                "",
                line * 2,
                f"    {line}",
                line[4:],
                f"{line}        # note\n",
                f"\n{line}",
            )
            texts += ["".join([*lines[:at], new, *lines[at + 1 :]]) for new in changes]
    quick = list(map(reading_of, texts))
    monkeypatch.setattr(trees.TreeReader, "add_plain_lines", lambda *_: None)
    assert list(map(reading_of, texts)) == quick
    assert {type(each) for each in quick} == {str, tuple}


def test_plain_lines_never_reach_the_parser(monkeypatch):
    monkeypatch.delattr(trees.TreeReader, "add")
    assert parse_model(NUMBERS.replace("        # below\n", "")).predict(
        [[0.1, 0], [0.09, 0]]
    ).tolist() == [0.25, 2]
