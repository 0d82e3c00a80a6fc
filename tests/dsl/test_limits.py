import tracemalloc

import pytest

from support.hazards import chain, regression, stump
from support.texts import HEADER, parse_model, tree_text
from treegen import TreegenError, limits
from treegen.dsl import writer
from treegen.dsl.reader import read_model
from treegen.ir import Cut, Feature, Member

LEAF = 'return "no"'


def nested(depth):
    down = [" " * level + "if x > 1:" for level in range(1, depth + 1)]
    up = [" " * level + LEAF for level in range(depth + 1, 0, -1)]
    return "\n".join([HEADER + "tree:", *down, *up])


def rule(condition):
    return tree_text(f"if {condition}:\n    {LEAF}\n{LEAF}")


def alternating(depth):
    return (
        "".join(f"x > {n} {('and', 'or')[n % 2]} (" for n in range(depth)) + "x > 0" + ")" * depth
    )


def test_what_is_at_a_limit_loads():
    assert parse_model(nested(limits.MAX_NESTING)).trees[0].depth == limits.MAX_NESTING
    for condition in (
        alternating(limits.MAX_CONDITION_DEPTH),
        " or ".join(["x > 1 or x is missing"] * limits.MAX_CONDITION_TESTS),
        " or ".join(["x == 1", "x != 2"] * (limits.MAX_CONDITION_TESTS // 2)),
    ):
        model = parse_model(rule(condition))
        assert parse_model(writer.write(model).decode()) == model


@pytest.mark.parametrize(
    "make",
    [
        lambda: nested(limits.MAX_NESTING + 1),
        lambda: rule(alternating(limits.MAX_CONDITION_DEPTH + 1)),
        lambda: rule("(" * 100_000 + "x > 1" + ")" * 100_000),
        lambda: rule("(\n" * 1000 + "x > 1" + ")" * 1000),
        lambda: rule(" or ".join(["x > 1"] * (limits.MAX_CONDITION_TESTS + 1))),
        lambda: HEADER + "#" * (limits.MAX_STATEMENT_CHARACTERS + 1),
    ],
)
def test_what_is_past_a_limit_is_refused_by_line(make):
    with pytest.raises(TreegenError, match=r"^<text>:\d+:\d+: .*past treegen's limit"):
        parse_model(make())


def test_an_equality_counts_as_one_test():
    with pytest.raises(TreegenError, match="5,001 is past"):
        parse_model(rule(" or ".join(["x == 1"] * (limits.MAX_CONDITION_TESTS + 1))))


def test_a_small_file_cannot_ask_for_a_huge_table_of_leaves():
    classes = ", ".join(map(str, range(20_000)))
    header = f"format 1\nfeature x: number\ntarget y: {{{classes}}}\n"
    with pytest.raises(TreegenError, match="leaf scores"):
        parse_model(header + "tree:\n return 0\n" * 13_000)


def test_the_writer_refuses_what_the_reader_would(monkeypatch):
    names = tuple(f"{n:01000}" for n in range(limits.MAX_STATEMENT_CHARACTERS // 1000))
    with pytest.raises(TreegenError, match="one statement"):
        writer.write(stump(Cut(0, 0.0), features=(Feature("x"), Feature("c", names))))
    monkeypatch.setattr(writer, "MAX_MODEL_FILE_BYTES", 100)
    with pytest.raises(TreegenError, match="size of the text"):
        writer.write(stump(Member(0, (0,)), features=(Feature("c", ("a",)),)))


def test_loading_keeps_no_syntax_tree_of_the_whole_file(tmp_path):
    path = tmp_path / "m.tree"
    path.write_bytes(writer.write(regression(chain(Cut(0, n / 7) for n in range(5000)))))
    read_model(path)  # fills the caches, which have a fixed size
    tracemalloc.start()
    read_model(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 7 * path.stat().st_size  # the tokens alone would be over ten times the text
