"""The `main` of a `.cpp` file, beside `treegen predict`."""

import os
import pty
import subprocess

import pytest

import treegen
from support.commands import run
from support.hazards import chain, votes
from treegen.ir import Cut, Feature, Member, Model, Tree

FEATURES = (
    Feature("region", ("EU", "NA", 'the "far", east')),
    Feature("size"),
    Feature("open", ("False", "True")),
)
CLASSES = ("plain", "=1+1", "a,b", "-5", "色泽", "-x")
CLEAN = "region,size,open\nNA,1,True\nEU,1.5,False\nEU,3,True\nEU,,False\n"


@pytest.fixture(scope="module")
def program(tmp_path_factory, build, sanitizers):
    tests = [Member(0, (1,)), Member(0, (2,)), Cut(1, 2.0), Member(2, (1,)), Cut(1, 9.0)]
    tree = Tree.from_preorder(chain(tests), votes(range(6), 6))
    folder = tmp_path_factory.mktemp("program")
    model = Model(FEATURES, ("y",), CLASSES, (tree,))
    treegen.export(model, folder / "shop.cpp", folder / "shop.tree")
    return build(folder / "shop.cpp", flags=sanitizers)


def score(program, table, *arguments):
    data = table if isinstance(table, bytes) else table.encode()
    return subprocess.run([program, *arguments], input=data, capture_output=True)


def test_labels_stay_text_in_a_spreadsheet(program):
    table = CLEAN + '"the ""far"", east",1,True\nEU,5,False\n'
    expected = 'prediction\nplain\n"a,b"\n-5\n-x\n\'=1+1\n色泽\n'
    assert score(program, table).stdout.decode() == expected


@pytest.mark.parametrize(
    "table",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN,
        '\ufeff"region"' + CLEAN.removeprefix("region"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("True", "TRUE").replace("False", "FALSE"),
        CLEAN.replace(",,", ",NA,"),
        CLEAN.replace(",,", ",?,"),
        'id,open,size,region\n"a\nb",True,1,NA\n,False,1.5,EU\n,,,\n3,True,3,"EU"\n4,False,,EU\n',
    ],
)
def test_a_table_as_people_save_it_scores_as_in_treegen_predict(program, table):
    expected = run("predict", program.with_suffix(".tree"), "-", "--proba", stdin=CLEAN)
    done = score(program, table, "--proba")
    assert (done.stdout, done.stderr) == (expected.stdout_bytes, b"")


def test_unseen_categories_are_counted(program):
    done = score(program, "region,size,open\nMars,1,maybe\n")
    assert (done.returncode, done.stderr) == (0, b"warning: cells with an unseen category: 2\n")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "stdin:1: the table is empty"),
        ("region,open\n", 'stdin:1: the header has no column "size"'),
        ("region,size,size,open\n", 'stdin:1: more than one column is named "size"'),
        (
            "region;size;open\nEU;12.500;True\n",
            "stdin:2: a number may have a decimal mark or a thousands mark",
        ),
        (CLEAN + "EU,big,True\n", 'stdin:6: size: "big" is not a number'),
        (
            CLEAN + '\n"E\r\nU",1,True\nEU,1\n',
            "stdin:9: the header has 3 cells, but this row has 2",
        ),
        (CLEAN + '"EU,1,True\n', "stdin:6: a quote is never closed"),
        (CLEAN + '"E"U,1,True\n', "stdin:6: expected a separator after a closing quote"),
        (CLEAN.encode("utf-16"), "stdin:1: save the table as UTF-8"),
    ],
)
def test_bad_input_gets_a_message_with_its_line(program, table, message):
    done = score(program, table)
    assert (done.returncode, done.stderr.decode()) == (2, f"{message}\n")


def test_an_unknown_argument_gets_the_usage(program):
    done = score(program, CLEAN, "rows.csv")
    assert done.returncode == 2
    assert b"[--proba] < rows.csv" in done.stderr


def test_untested_columns_may_be_absent_and_a_terminal_gets_no_escapes(tmp_path, build):
    tree = Tree.from_preorder(chain([Cut(1, 2.0)]), votes(range(2), 2))
    treegen.export(Model(FEATURES, ("y",), ("\x1b[2J\u202e", "b"), (tree,)), tmp_path / "m.cpp")
    program = build(tmp_path / "m.cpp")
    done = score(program, "SIZE\n1\n")
    assert done.stdout.decode() == "prediction\n\x1b[2J\u202e\n"
    assert done.stderr == b'warning: took column 1 for "size"\n'
    screen, terminal = pty.openpty()
    subprocess.run([program], input=b"size\n1\n", stdout=terminal, check=True)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert shown.readline() + shown.readline() == b"prediction\r\n\\x1b[2J\\u202e\r\n"


def test_unseen_integer_categories_are_counted(tmp_path, build):
    tree = Tree.from_preorder(chain([Member(0, (0,))]), votes(range(2), 2))
    model = Model((Feature("doors", (4, -2)),), ("y",), ("a", "b"), (tree,))
    treegen.export(model, tmp_path / "m.cpp", style="branches")
    done = score(build(tmp_path / "m.cpp"), "doors\n4\n-2\n3\n4.5\nNA\n")
    assert done.stderr == b"warning: cells with an unseen category: 2\n"
