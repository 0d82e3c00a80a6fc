import pytest
from click.testing import CliRunner

import treegen
from support.commands import run
from support.hazards import HAZARDS
from support.random_models import random_model
from treegen.cli.main import main


@pytest.fixture
def saved(tmp_path):
    def save(model):
        treegen.export(HAZARDS[model]() if isinstance(model, str) else model, tmp_path / "m.tree")
        return tmp_path / "m.tree"

    return save


def test_the_top_of_the_weather_tree(saved):
    assert run("show", saved("weather"), "--max-depth", 1).output.splitlines() == [
        "A decision tree for play, with 8 leaves",
        '├── outlook == "Overcast" -> "Yes" (4 of 4)',
        '├── outlook == "Rainy" ... 3 leaves, mostly "Yes"',
        '├── outlook == "Sunny" ... 3 leaves, mostly "No"',
        '└── otherwise -> "Yes" (9 of 14)',
    ]


def test_a_branch_stands_under_its_parent(saved):
    assert '│   ├── windy == "True" -> "No" (2 of 2)\n' in run("show", saved("weather")).output


def test_the_side_of_missing_values_is_shown(saved):
    assert "└── x > 0.5 or missing -> 7 (4 of 5)" in run("show", saved("integer_labels")).output


def test_a_list_of_rules_stays_flat(saved):
    lines = run("show", saved("sixty_rules")).output.splitlines()
    assert [line[0] for line in lines[1:]] == ["├"] * 60 + ["└"]


@pytest.mark.parametrize("name", [*HAZARDS, *range(20)])
def test_each_leaf_is_one_visible_line(saved, name):
    model = HAZARDS[name]() if name in HAZARDS else random_model(name)
    lines = run("show", saved(model)).output.split("\n")
    assert sum(" -> " in line for line in lines) == sum(len(tree.leaves) for tree in model.trees)
    assert all(map(str.isprintable, lines))


def test_rules_are_those_of_the_api(saved):
    path = saved("weather")
    assert run("show", path, "--rules").output.splitlines() == list(map(str, treegen.rules(path)))
    assert "does not apply" in run("show", path, "--rules", "--max-depth", 1, status=2).output


def test_one_tree_of_an_ensemble(saved):
    path = saved("soft_votes")
    assert run("show", path, "--tree", 2).output.splitlines()[1:] == [
        "Probability: the mean of the trees",
        "",
        "tree 2",
        "always -> 0 (5 of 5)",
    ]
    assert "the last is 2" in run("show", path, "--tree", 3, status=2).output


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_no_color_is_heeded_in_a_terminal(saved, no_color, is_coloured):
    arguments = ["show", str(saved("weather"))]
    result = CliRunner().invoke(main, arguments, color=True, env={"NO_COLOR": no_color})
    assert ("\x1b[" in result.output) == is_coloured


def test_a_long_elif_chain_is_a_list(tmp_path):
    treegen.export(HAZARDS["deep_chain"](), tmp_path / "m.tree")
    lines = run("show", tmp_path / "m.tree").stdout.splitlines()
    assert lines[-2:] == ["├── x <= 1499 -> 149.9", "└── otherwise -> 150"]
    assert len(lines) == 1502
