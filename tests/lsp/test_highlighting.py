"""The TextMate grammar, under the engine of the babi editor, which runs on Oniguruma."""

import re
import shutil

import pytest
from babi.highlight import Grammars, highlight_line

from support.needs import ROOT
from support.texts import FORMAT_1, FORMAT_2
from treegen.dsl.expressions import FUNCTIONS
from treegen.dsl.grammar import kind_of, split_line, token_spans

SCOPE_OF_KIND = {
    "STRING": "string",
    "NUMBER": "constant.numeric",
    "BOOLEAN": "constant.language",
    "QUOTED_NAME": ("variable", "entity"),
}


@pytest.fixture(scope="module")
def scopes_of(tmp_path_factory):
    """Gives the outermost scope of each character of a line."""
    folder = tmp_path_factory.mktemp("grammars")
    shutil.copy(ROOT / "grammar/tree.tmLanguage.json", folder / "source.tree.json")
    compiler = Grammars(str(folder)).compiler_for_scope("source.tree")

    def scopes(line):
        state, regions = highlight_line(compiler, compiler.root_state, line + "\n", False)
        assert state == compiler.root_state, "no line colours the next"
        return [(*each.scope, "")[1] for each in regions for _ in range(each.start, each.end)]

    return scopes


# The language's own words are in capitals.
MARKED = [
    "FORMAT 2",
    "PRECISION FLOAT32",
    "FEATURE weight: NUMBER",
    'TARGET target: {"if", "a # b"}',
    'READ_AS_MISSING {"-999"}',
    "ROW_WEIGHT weight",
    'CLASS_WEIGHT {"a": 2}',
    'COST "a" PREDICTED AS "b": 5',
    "LET rate = TABLE città, (value > 1) {",
    "} ELSE 0",
    "LET let = table * FLOAT32(min1)",
    'REQUIRE implies IS NOT MISSING IMPLIES PROBABILITY("a") INCREASES WITH cost',
    "SCORE sum: MEAN FOR EACH CLASS FROM 0",
    "VALUE p = " + " + ".join(f"{name.upper()}({name})" for name in FUNCTIONS),
    "OUTPUT price = rank",
    'RANK "a" = output',
    "TREE FOR price:",
    "    ELIF weight <= 3 OR tree NOT IN {1} AND `if` == 2:  # or else",
    "        RETURN 1.5 WEIGHT 30",
    '    RETURN "left open',
]


@pytest.mark.parametrize("marked", MARKED)
def test_a_keyword_is_told_from_a_name_that_is_spelt_alike(scopes_of, marked):
    scopes = scopes_of(marked.lower())
    for word in re.finditer(r"[^\W\d]\w*", marked):
        is_plain = scopes[word.start()].startswith(("variable", "entity", "string", "comment"))
        assert is_plain != word[0].isupper(), word[0]


def test_it_finds_the_tokens_that_the_reader_finds(scopes_of):
    for path in [*FORMAT_1, *FORMAT_2]:
        for line in path.read_text("utf-8-sig").split("\n"):
            scopes = scopes_of(line)
            for start, end in token_spans(line):
                if scope := SCOPE_OF_KIND.get(kind_of(line[start:end])):
                    assert scopes[end - 1].startswith(scope), line
            commented = sum(each.startswith("comment") for each in scopes[: len(line.rstrip())])
            assert commented == len(split_line(line)[1]), line
