"""Small `.tree` texts, and what must hold for any text at all."""

import textwrap

import pytest

from support.needs import ROOT
from treegen.dsl.formatter import formatted
from treegen.dsl.problems import InvalidText
from treegen.dsl.reader import read_document
from treegen.dsl.source import Source
from treegen.exporters.text.file import render

FORMAT_1 = sorted((ROOT / "tests/data/format1").glob("*.tree"))
FORMAT_2 = sorted((ROOT / "tests/data/format2").glob("*.tree"))

# `tree:` is line 6, so a body starts on line 7.
HEADER = """\
format 1
feature x: number
feature c: {"red", "green", "blue"}
target y: {"no", "yes"}

"""


def tree_text(body, header=HEADER):
    return f"{header}tree:\n" + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n"


def tree_file(folder, body, header=HEADER):
    path = folder / "m.tree"
    path.write_text(tree_text(body, header), "utf-8")
    return path


def read_or_refuse(content):
    """True for a model that survives being written and formatted; False for located errors."""
    source = Source("m.tree", content)
    try:
        model = read_document(source).model
    except InvalidText as invalid:
        problems = invalid.problems
    else:
        tidy = Source("tidy.tree", formatted(source))
        assert formatted(tidy) == tidy.content
        assert read_document(tidy).model == model
        assert read_document(Source("written.tree", render(model).content)).model == model
        return True
    assert problems
    lines = list(source.lines()) or [""]
    for problem in problems:
        assert 1 <= problem.line <= len(lines)
        assert 1 <= problem.column <= len(lines[problem.line - 1]) + 1
        assert str(problem).replace("\n", "").isprintable()
    return False


def parse_model(text, filename="<text>"):
    return read_document(Source.of_text(text, filename)).model


def problems_of(text):
    with pytest.raises(InvalidText) as raised:
        parse_model(text, "m.tree")
    return raised.value.problems


def assert_one_error(text, line, at, words):
    """`at` is the source text that starts at the error's column."""
    [problem] = problems_of(text)
    assert problem.line == line
    assert text.split("\n")[line - 1][problem.column - 1 :].startswith(at)
    assert words in problem.message


def assert_round_trips(model):
    text = render(model).content
    again = parse_model(text.decode())
    assert again == model
    assert render(again).content == text
