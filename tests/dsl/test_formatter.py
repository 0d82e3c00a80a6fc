import random

import pytest

import treegen
from support.commands import run
from support.hazards import HAZARDS
from support.random_models import random_model
from support.texts import HEADER, parse_model, tree_file, tree_text
from treegen.dsl.formatter import formatted
from treegen.dsl.grammar import split_line
from treegen.dsl.source import Source
from treegen.exporters.text.file import render

UNTIDY = """\ufeff

#about
format   1
feature x:number   #one\t
feature c : { "a#b","c" }
target y:{
"no",  # first
        # then
  "yes" }
scale 1.0
tree :

\t\t# above
\tif(x>=1.50)and c not   in{"c"} :
\t\treturn"no"{"no":2}
\t\t# ends the block
\t# starts the next


\tif (x<0 or
x>9
  ):
\t\treturn "no"
\treturn "yes"
\t# last in the tree
# about the next tree
tree:
 return "no"


# end"""

TIDY = """\
#about
format 1

feature x: number  #one
feature c: {"a#b", "c"}
target y: {
    "no",  # first
    # then
    "yes"}

scale 1.0

tree:
    # above
    if (x >= 1.50) and c not in {"c"}:
        return "no" {"no": 2}
        # ends the block
    # starts the next

    if (x < 0 or
        x > 9
    ):
        return "no"
    return "yes"
    # last in the tree

# about the next tree
tree:
    return "no"

# end
"""


def tidied(text):
    return formatted(Source.of_text(text, "m.tree")).decode()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_the_layout(ending):
    assert tidied(UNTIDY.replace("\n", ending)) == TIDY
    assert tidied(TIDY) == TIDY


def roughened(text, chance):
    """The same model with other spacing, line breaks and numbered comments; and the comments."""
    comments = []

    def comment():
        comments.append(f'# {len(comments)}: "it\'s" {{( `')
        return comments[-1]

    def space():
        return chance.choice([" ", "  ", "\t"])

    unit, lines = chance.choice([" ", "   ", "\t"]), []
    for line in text.splitlines():
        while chance.random() < 0.2:
            lines.append(unit * chance.randrange(6) + (comment() if chance.random() < 0.6 else ""))
        new = unit * ((len(line) - len(line.lstrip())) // 4)
        for token in split_line(line)[0]:
            breaks = token in "({," and chance.random() < 0.1
            new += token + (f" {comment()}\n" if breaks else "") + space()
        lines.append(new + (comment() if chance.random() < 0.2 else ""))
    return "\n".join(lines), comments


def test_meaning_tokens_and_comments_stay_and_a_second_run_changes_nothing():
    for seed in range(150):
        model = random_model(seed, max_leaves=6)
        clean = render(model).content.decode()
        rough, comments = roughened(clean, random.Random(seed))
        tidy = tidied(rough)
        assert parse_model(tidy) == parse_model(rough) == model
        parts = [split_line(line) for line in tidy.splitlines()]
        assert [comment for _, comment in parts if comment] == comments
        assert [token for tokens, _ in parts for token in tokens] == [
            token for line in clean.splitlines() for token in split_line(line)[0]
        ]
        assert tidied(tidy) == tidy
        assert tidied(clean) == clean


@pytest.mark.parametrize("name", ["nasty_names", "clashing_names", "deep_nesting"])
def test_what_treegen_writes_is_already_formatted(name):
    text = render(HAZARDS[name]()).content.decode()
    assert tidied(text) == text


def test_check_changes_nothing_and_fmt_rewrites(tmp_path):
    path = tmp_path / "m.tree"
    path.write_bytes(UNTIDY.encode())
    assert "would be reformatted" in run("fmt", "--check", path, status=1).output
    assert path.read_bytes() == UNTIDY.encode()
    run("fmt", path)
    assert path.read_bytes() == TIDY.encode()
    run("fmt", "--check", path)
    assert treegen.fmt(path) is False


def test_an_invalid_file_stays_and_the_others_are_done(tmp_path):
    bad, good = tree_file(tmp_path, 'return   "maybe"'), tmp_path / "good.tree"
    good.write_bytes(UNTIDY.encode())
    assert "m.tree:7:14: " in run("fmt", bad, good, status=2).stderr
    assert bad.read_text() == tree_text('return   "maybe"', HEADER)
    assert good.read_bytes() == TIDY.encode()


def test_only_text_models_are_formatted(tmp_path):
    assert "only a .tree" in run("fmt", tmp_path / "m.json", status=2).stderr
    assert "No such file" in run("fmt", tmp_path / "m.tree", status=2).stderr
