"""Refusals at export, `verify`, and the example."""

import subprocess
import sys

import pandas as pd
import pytest

import treegen
from support.commands import run
from support.hazards import HAZARDS, chain, regression
from support.needs import ROOT, tool
from support.servers import postgres_url
from treegen.ir import Cut, Feature


@pytest.fixture(autouse=True)
def _weather(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    treegen.export(HAZARDS["weather"](), "m.tree")


def reading(names):
    return regression(chain(Cut(n, 0.0) for n in range(len(names))), tuple(map(Feature, names)))


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["age", "Age"], {}, "SQLite takes age and Age for one column"),
        (["é", "É"], {"dialect": "spark"}, "Spark takes é and É for one column"),
        (["a" * 63 + end for end in "bc"], {"dialect": "postgres"}, "PostgreSQL takes"),
        ([f"x{n}" for n in range(2001)], {}, "columns of one SELECT in SQLite: 2,001 is past"),
        (["x"], {"dialect": "oracle"}, "the dialect is one of sqlite, duckdb"),
        (["x"], {"table": ""}, "cannot name a table"),
        (["x"], {"table": "a..b"}, "a dot with no name"),
        (["x"], {"id": ["a\0"]}, "cannot name a table or a column"),
    ],
)
def test_what_an_engine_cannot_bear_is_refused(names, options, message):
    with pytest.raises(treegen.TreegenError, match=message):
        treegen.export(reading(names), "m.sql", **options)


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ("= 'High' THEN 'No'", "= 'High' THEN 'Yes'", "disagrees"),
        ("ELSE 0.6\n", "ELSE 0.61\n", "disagrees"),
        ("= 'Overcast' THEN 'Yes'", "IN ('Overcast', 'Foggy') THEN 'Yes'", "agrees"),
        (
            "WHEN \"windy\" = 'True' THEN 'No'",
            "WHEN \"windy\" IN ('True', 'Gale') THEN 'No'",
            "disagrees",
        ),
        ("FROM inputs", "FROM inputs LIMIT 3", "did not run"),
        ("SELECT", "SELEKT", "did not run"),
        ("-- Dialect", "-- ", "did not run"),
    ],
)
def test_verify_runs_the_file_itself(old, new, result, tmp_path):
    run("export", "m.tree", "-o", "m.sql")
    text = (tmp_path / "m.sql").read_text()
    assert old in text
    (tmp_path / "m.sql").write_text(text.replace(old, new, 1))
    assert treegen.verify("m.tree", "m.sql").checks[0].status == result


def test_verify_takes_no_server_from_the_environment(monkeypatch, tmp_path):
    monkeypatch.setattr("psycopg.connect", lambda **_: pytest.fail("it tried to connect"))
    monkeypatch.setenv("PGHOST", str(tmp_path))
    run("export", "m.tree", "-o", "m.sql", "--dialect", "postgres")
    assert "name one with --postgres" in run("verify", "m.tree", "m.sql", status=1).stdout
    for server in ("", "postgresql:///db", "dbname=db", "user:secret"):
        output = run("verify", "m.tree", "m.sql", "--postgres", server, status=2).output
        assert "with its host" in output
        assert "secret" not in output


@pytest.mark.thorough
def test_postgres_is_the_named_server_and_is_left_as_it_was(monkeypatch, tmp_path):
    import psycopg

    def relations():
        with psycopg.connect(postgres_url()) as database:
            lasting = "SELECT relname FROM pg_class WHERE relpersistence <> 't' ORDER BY 1"
            return database.execute(lasting).fetchall()

    before = relations()
    with monkeypatch.context() as patch:
        patch.setenv("PGHOSTADDR", "not an address")
        flags = ["--dialect", "postgres", "--table", "public.days", "--postgres", postgres_url()]
        assert "agrees" in run("export", "m.tree", "-o", "m.sql", "--verify", *flags).stdout
        learning = ["train", ROOT / "examples/weather.csv", "-o", "new.sql", "--verify"]
        assert "agrees" in run(*learning, *flags).stdout
    assert relations() == before


@pytest.mark.thorough
def test_the_spark_example_scores_every_row_as_the_model_does(tmp_path, monkeypatch):
    tool("java")
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")  # for a quicker start
    frame = pd.read_csv(ROOT / "examples/credit_g.csv")
    model = treegen.train(frame, max_depth=6)
    assert "purpose" in [model.features[used].name for used in model.used_features]
    treegen.export(model, "m.sql", dialect="spark", id=["row", "purpose"])
    frame.assign(row=range(len(frame))).to_parquet("in", partition_cols=["purpose"])
    script = ROOT / "examples/spark_scoring/score.py"
    subprocess.run([sys.executable, script, "m.sql", "in", "out", "--by", "purpose"], check=True)
    assert len(list((tmp_path / "out").glob("purpose=*"))) == frame["purpose"].nunique()
    scored = pd.read_parquet("out").sort_values("row")
    assert scored["prediction"].tolist() == model.predict(frame).tolist()
    assert (
        scored.filter(like="probability").to_numpy().tolist() == model.predict_proba(frame).tolist()
    )
