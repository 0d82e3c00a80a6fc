import re
from dataclasses import replace

import pandas as pd

import treegen
from support.texts import parse_model, tree_text
from treegen.analysis.simplify import simplify
from treegen.dsl.problems import misleading_characters
from treegen.dsl.source import Source
from treegen.dsl.writer import write
from treegen.ir import Comment
from treegen.lower.multiway import node_weights

COMMENTED = """\
# note 1
format 1  # note 2
feature x: number  # note 3
# note 4
feature `c c`: {
    "a#",  # note 5
    "b",
}
target y: {"no", "yes"}
scale 1  # note 6

# note 7
tree:  # note 8
    # note 9
    if x > 5:  # note 10
        if x < 2:  # note 11
            return "no"  # note 12
        return "yes"
        # note 13
    # note 14
    else:  # note 15
        if x > 1:  # note 16
            return "no"  # note 17
        elif x < 3 or x is missing:
            return "no"  # note 18
        return "yes"  # note 19
# note 20
"""


def notes_in(text):
    return sorted(map(int, re.findall(r"# note (\d+)", text)))


def test_every_comment_survives_export_and_simplifying(tmp_path):
    source, copy = tmp_path / "m.tree", tmp_path / "copy.tree"
    source.write_text(COMMENTED)
    for options in ({}, {"simplify": True}):
        copy.unlink(missing_ok=True)
        treegen.export(treegen.load(source), copy, **options)
        assert notes_in(copy.read_text()) == list(range(1, 21))
    assert len(treegen.load(copy).trees[0]) == 3


def test_comments_stay_with_their_statements_and_do_not_pile_up():
    model = parse_model(COMMENTED)
    (tree,) = model.trees
    assert model.comments["feature", "c c"] == Comment(("# note 4", "# note 5"))
    assert tree.heading == Comment(("# note 7",), "# note 8")
    assert tree.comments[0].text == "note 9 note 10"
    assert tree.comments[3] == Comment(below=("# note 13",))
    assert tree.comments[4] == Comment(("# note 14", "# note 15"), "# note 16")
    once = write(parse_model(write(simplify(model)).decode()))
    assert write(simplify(parse_model(once.decode()))) == once


def test_comments_do_not_make_models_differ():
    assert parse_model(COMMENTED) == parse_model(re.sub("# note.*", "", COMMENTED))


def test_class_weights_need_format_2_and_read_back():
    model = parse_model(tree_text('return "no"'))
    assert write(replace(model, class_factors=(1, 1))).startswith(b"format 1")
    text = write(replace(model, class_factors=(1 / 3, 5))).decode()
    assert text.startswith("format 2")
    assert parse_model(text).class_factors == (1 / 3, 5)


def test_an_else_leaf_that_happens_to_weigh_as_much_as_its_siblings_is_real():
    body = """
        if c == "red":
            return "no" {"no": 5}
        elif c == "green":
            return "yes" {"yes": 5}
        return "no" {"no": 5, "yes": 5}
    """
    assert node_weights(parse_model(tree_text(body)).trees[0])[0].tolist() == [10, 10]


def test_a_trained_default_is_still_one_after_saving():
    rows = ["pax", "pby", "qaz", "qbz", "qcz", "qcz", "raw", "rbw", "rcw"]
    model = treegen.train(pd.DataFrame(map(list, rows), columns=list("uvy")), algorithm="id3")
    text = write(model)
    again = parse_model(text.decode())
    assert text.count(b"# default") == 1  # under "p", where no row has "c"
    assert again.trees[0].defaults == model.trees[0].defaults
    assert node_weights(again.trees[0])[0].sum() == len(rows)
    assert write(again) == text


def test_characters_that_disguise_a_line_are_found():
    text = tree_text('return "no"  # a\u202eb\n# 色\u2028return "yes"\n# plain\ttab')
    found = list(misleading_characters(Source.of_text(text, "m.tree")))
    assert [place[:2] for place, _ in found] == [(7, 21), (8, 8)]
    assert "U+202E (right-to-left override)" in found[0][1]
