import numpy as np
import pandas as pd
import pytest

import treegen
from support.commands import run
from support.needs import ROOT
from support.random_models import random_model, random_rows
from support.texts import parse_model
from treegen.dsl.ending import END_MARK
from treegen.exporters.text.file import render

FORMAT_1 = ROOT / "tests/data/format1"
CLUB = FORMAT_1 / "club.tree"


@pytest.fixture
def days(tmp_path):
    path = tmp_path / "days.csv"
    path.write_text("humidity,outlook,wind speed\n96,Rainy,3.5\n,Sunny,10\n50,Foggy,0\n")
    return path


def test_a_row_is_shown_with_its_values_and_lines(days):
    assert run("explain", CLUB, days, "--row", 1).stdout.splitlines() == [
        'row 1: play = "Yes"  (probabilities: "Yes" 1)',
        '  line 11  no   `wind speed` >= 60 or (outlook == "Rainy" and humidity > 95)'
        '   [`wind speed` = 10, outlook = "Sunny", humidity = missing]',
        '  line 13  no   outlook == "Overcast"                   [outlook = "Sunny"]',
        '  line 15  yes  outlook == "Sunny"                      [outlook = "Sunny"]',
        "  line 16  yes  humidity <= 75 or humidity is missing   [humidity = missing]",
        '  line 17  return "Yes" {"Yes": 2}',
    ]


def test_every_row_by_default(days):
    with pytest.warns(treegen.TreegenWarning, match="Foggy"):
        storm, _, foggy = treegen.explain(CLUB, days)
    assert (storm.prediction, storm.routes[0].line) == ({"play": "No"}, 12)
    assert foggy.probabilities == {"No": 0.4, "Yes": 0.6}
    assert foggy.routes[0].steps[1].values == {"outlook": "(unseen)"}
    assert run("explain", CLUB, days).stdout.count("\nrow ") == 2


@pytest.mark.parametrize("row", [3, -1])
def test_a_row_that_is_not_there(days, row):
    assert "rows 0 to 2" in run("explain", CLUB, days, "--row", row, status=2).stderr


def test_an_ensemble_without_text_has_no_lines():
    model = treegen.load(FORMAT_1 / "binary.tree")
    assert str(treegen.explain(model, pd.DataFrame({"x": [0.5]}), row=0)).splitlines() == [
        'row 0: y = "no"  (probabilities: "no" 0.378, "yes" 0.622)',
        "  despite x = 0.5 (-0.0536)",
        " tree 0:",
        "  no   x < 0   [x = 0.5]",
        "  return 0.5 weight 4",
        " tree 1:",
        "  yes  x < 1   [x = 0.5]",
        "  return 0.25",
    ]


def test_rows_keep_their_numbers_across_blocks():
    found = treegen.explain(FORMAT_1 / "float32.tree", np.arange(1500.0)[:, None])
    assert all(each.row == each.routes[0].steps[0].values["x"] for each in found)
    assert len(found) == 1500


def test_each_step_is_what_its_own_line_says_of_the_row(tmp_path):
    for seed in range(15):
        model = random_model(seed, max_leaves=5)
        text, rows = render(model).content.decode(), random_rows(model, 3)
        (tmp_path / "m.tree").write_text(text, "utf-8")
        lines = [line.strip() for line in text.splitlines()]
        header = text[: text.index("\ntarget")] + "\ntarget holds: {false, true}\ntree:\n"
        for row, explanation in zip(rows, treegen.explain(tmp_path / "m.tree", rows), strict=True):
            for route in explanation.routes:
                assert lines[route.line - 1] == f"return {route.answer}"
                for step in route.steps:
                    assert lines[step.line - 1].endswith(f"if {step.condition}:")
                    asks = parse_model(
                        f"{header} if {step.condition}:\n  return true\n return false\n{END_MARK}\n"
                    )
                    assert asks.predict(row[None]).tolist() == [step.holds]
