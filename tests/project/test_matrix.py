"""Learner x data set x target, from the command line, with every export really run."""

import csv
import io

import pytest

from support.commands import run
from support.needs import ROOT, data_file, tool

CASES = [
    *((algorithm, "examples/weather.csv") for algorithm in ("id3", "c4.5", "cart")),
    *((algorithm, "tests/data/tables/soybean.csv") for algorithm in ("id3", "c4.5", "cart")),
    *((algorithm, "examples/credit_g.csv") for algorithm in ("c4.5", "cart")),
    ("c4.5", "examples/iris.csv"),
    ("cart", "examples/cpu.csv"),
    ("c4.5", "adult.csv"),
    ("cart", "california_housing.csv"),
]


@pytest.mark.parametrize(("algorithm", "table"), CASES)
@pytest.mark.thorough
def test_every_target_agrees(algorithm, table, tmp_path):
    tool("g++")
    data = ROOT / table if "/" in table else data_file(f"tables/{table}")
    files = [tmp_path / f"model{suffix}" for suffix in (".tree", ".hpp", ".h", ".py", ".onnx")]
    run("train", data, "--algorithm", algorithm, *(word for f in files for word in ("-o", f)))
    assert run("verify", *files, "--data", data).stdout.count(" agrees") == len(files) - 1


def test_the_weather_example(tmp_path):
    model = tmp_path / "weather.tree"
    run("train", ROOT / "examples/weather.csv", "--algorithm", "id3", "-o", model)
    day = "outlook,temperature,humidity,windy\nSunny,Cool,High,False\n"
    printed = run("predict", model, "-", stdin=day).stdout
    assert list(csv.reader(io.StringIO(printed)))[1] == ["No"]
