"""The query on tables as users have them: any column type, collation and name."""

import sqlite3

import pytest

import treegen
from support.cells import BOOLEANS, MISSING, NUMBER, UNSEEN, model_of, outcomes_of
from support.commands import run
from support.hazards import HAZARDS, NASTY, chain, regression, stump, votes
from support.servers import run_options
from treegen.ir import Cut, Feature, Member, Model, Tree


def query_of(model, folder, **options):
    treegen.export(model, folder / "m.sql", **options)
    return (folder / "m.sql").read_bytes().decode()


def table_of(dialect, kind, cells):
    """Statements that make `input`, with a row number `n` and a column `x` of these literals."""
    rows = ", ".join(f"({n}, {cell})" for n, cell in enumerate(cells))
    if dialect == "spark":
        values = f"SELECT n, CAST(x AS {kind}) AS x FROM VALUES {rows} AS v(n, x)"
        return [f"CREATE OR REPLACE TEMPORARY VIEW input AS {values}"]
    creation = f"CREATE TEMPORARY TABLE input (n INTEGER, x {kind})"
    return [creation, f"INSERT INTO input VALUES {rows}"]


@pytest.fixture
def read(dialect, execute, tmp_path):
    """What the query takes each cell for."""

    def outcomes(categories, kind, cells, before=()):
        query = query_of(model_of(categories), tmp_path, dialect=dialect, id="n")
        _, rows = execute(*before, *table_of(dialect, kind, cells), query)
        return [outcomes_of(categories)[int(leaf)] for leaf, _ in sorted(rows, key=lambda r: r[1])]

    return outcomes


def test_categories_match_by_their_bytes_under_a_case_blind_collation(dialect, read):
    before, kind = {
        "sqlite": ([], "TEXT COLLATE NOCASE"),
        "duckdb": (["SET default_collation = 'nocase.noaccent'"], "TEXT COLLATE NOCASE.NOACCENT"),
        "postgres": (
            [
                "CREATE COLLATION pg_temp.blind "
                "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
            ],
            "TEXT COLLATE pg_temp.blind",
        ),
        "spark": ([], "STRING COLLATE UNICODE_CI_AI"),
    }[dialect]
    wanted = {
        "Paris": "Paris",
        "PARIS": UNSEEN,
        " Paris\t\r\n": "Paris",
        "tParisn": UNSEEN,
        "Zurich": UNSEEN,
        "Zu\u0308rich": "Zürich",
        "New York": "New York ",
        "NEW YORK ": UNSEEN,
        " ": MISSING,
    }
    cells = [*(f"'{text}'" for text in wanted), "NULL"]
    assert read(("Paris", "Zürich", "New York ", *"abcd"), kind, cells, before) == [
        *wanted.values(),
        MISSING,
    ]
    assert read(("a", "A"), kind, ["'A'", "'a'", "'á'"], before) == ["A", "a", UNSEEN]
    accented = tuple(f"é{n}" for n in range(20))
    cells = ["'é3'", "' é4'", "'e\u03015'", "'E\u03015'", "'e5'", "' '", "NULL"]
    assert read(accented, kind, cells, before) == ["é3", "é4", "é5", *[UNSEEN] * 2, *[MISSING] * 2]


def test_any_space_around_a_category_is_ignored_as_in_python(dialect, read):
    spaces = "".join(filter(str.isspace, map(chr, range(0x10000))))
    wanted = {
        "\u00a0Paris\u3000": "Paris",
        f"{spaces}Zu\u0308rich{spaces}": "Zürich",
        "voilà\u202f": "voilà",
        "Paris\u200b": UNSEEN,
        "New\u00a0York": UNSEEN,
        "PARIS": UNSEEN,
        spaces: MISSING,
    }
    kind = "STRING" if dialect == "spark" else "TEXT"
    categories = ("Paris", "Zürich", "voilà", "New York", *"abcd")
    assert read(categories, kind, [f"'{text}'" for text in wanted]) == list(wanted.values())
    truths = ["'\u00a0tRUE'", "'false\u2009'", "'no'", "'\u00a0'", "NULL"]
    assert read(BOOLEANS, kind, truths) == [True, False, UNSEEN, MISSING, MISSING]
    assert read(("False", "True"), kind, truths) == ["True", "False", UNSEEN, MISSING, MISSING]


def test_columns_of_other_types_hold_categories_and_numbers(dialect, read):
    text, double = ("STRING", "DOUBLE") if dialect == "spark" else ("TEXT", "DOUBLE PRECISION")
    truths = ["TRUE", "FALSE", "NULL"]
    assert read(("False", "True"), "BOOLEAN", truths) == ["True", "False", MISSING]
    assert read(BOOLEANS, "BOOLEAN", truths) == [True, False, MISSING]
    assert read(BOOLEANS, text, ["'TRUE'", "'0'", "'maybe'", "''"]) == [
        True,
        False,
        UNSEEN,
        MISSING,
    ]
    assert read(("007", "2", "x"), double, ["7", "2", "3", "NULL"]) == ["007", "2", UNSEEN, MISSING]
    assert read(("007", "2", "x"), text, ["'007'", "'7'", "'x'"]) == ["007", UNSEEN, "x"]
    assert read(("2024-01-02 00:00:00",), "DATE", ["'2024-01-02'"]) == ["2024-01-02 00:00:00"]
    assert read(NUMBER, text, ["'1.5'", "' -2e0 '", "'NaN'"]) == [1.5, -2, MISSING]
    assert read(NUMBER, "DECIMAL(5, 2)", ["1.5", "0", "NULL"]) == [1.5, 0, MISSING]


def test_a_float32_column_is_not_compared_in_float32(dialect, execute, tmp_path):
    """The float32 nearest to 0.1 is above it. SQLite's REAL is a double."""
    query = query_of(stump(Cut(0, 0.1)), tmp_path, dialect=dialect)
    _, rows = execute(*table_of(dialect, "REAL", ["0.1"]), query)
    assert rows[0][0] == ("no" if dialect == "sqlite" else "yes")


def test_sqlite_takes_neither_a_word_for_0_nor_an_absent_column_for_a_text(tmp_path):
    database, query = sqlite3.connect(":memory:"), query_of(stump(Cut(0, 0.5)), tmp_path)
    database.execute("CREATE TABLE input AS SELECT '12 kg' AS x")
    with pytest.raises(sqlite3.OperationalError, match="not a number: 12 kg"):
        database.execute(query).fetchall()
    database.execute("UPDATE input SET x = ''")  # as its shell imports an empty cell
    assert database.execute(query).fetchone()[0] == "yes"
    database.execute("ALTER TABLE input RENAME x TO z")
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.execute(query)


def test_the_columns_are_those_of_predict_and_then_the_carried_ones(dialect, execute, tmp_path):
    treegen.export(stump(Cut(0, 0.5), (False, True)), tmp_path / "m.tree")
    carried = ["--id", "n", "--id", "x"]
    run("export", tmp_path / "m.tree", "-o", tmp_path / "m.sql", "--dialect", dialect, *carried)
    printed = run("predict", tmp_path / "m.tree", "-", "--proba", *carried, stdin="n,x\n0,3\n")
    query = f"SELECT * FROM ({(tmp_path / 'm.sql').read_text()}) AS scored"
    names, rows = execute(*table_of(dialect, "INTEGER", ["3"]), query)
    assert names == printed.stdout.splitlines()[0].split(",")
    assert rows == [(True, 0.2, 0.8, 0, 3)]


def test_names_and_categories_stay_text(dialect, tmp_path):
    words = ("it's", "a\\'b", "x; -- y", "${env:HOME}", "$$ :name ?", "true", "raw_0", "prediction")
    words += ("inputs", "t", "select", "é" * 20, "\\u0041", "\U0001f333\u00a0")
    features = (Feature("kind", words), *map(Feature, words))
    conditions = [Member(0, (n,)) for n in range(len(words))]
    conditions += [Cut(n + 1, -1.0) for n in range(len(words))]
    winners = [n % len(words) for n in range(len(conditions) + 1)]
    tree = Tree.from_preorder(chain(conditions), votes(winners, len(words)))
    model = Model(features, ("${env:HOME}\\",), words, (tree,))
    query_of(model, tmp_path, dialect=dialect, table='my schema."a.`b""; --"', id=NASTY[:4])
    assert_verifies(model, tmp_path / "m.sql", dialect)


def assert_verifies(model, path, dialect):
    report = treegen.verify(model, path, max_rows=100, **run_options({"dialect": dialect}))
    assert report, str(report)


def test_a_backslash_is_text_under_the_old_setting_of_postgres_too(dialect, execute, tmp_path):
    model = regression(chain([Member(0, (0,))]), (Feature("x", ("a\\", "b")),))
    before = ["SET standard_conforming_strings = off"] if dialect == "postgres" else []
    cell = {"postgres": "E'a\\\\'", "spark": "'a\\\\'"}.get(dialect, "'a\\'")
    table = table_of(dialect, "VARCHAR(9)", [cell, "'b'"])
    assert execute(*before, *table, query_of(model, tmp_path, dialect=dialect))[1] == [(0,), (0.1,)]


def test_the_table_may_have_the_name_of_a_stage(tmp_path):
    query_of(HAZARDS["weather"](), tmp_path, table="Inputs")
    assert_verifies(HAZARDS["weather"](), tmp_path / "m.sql", "sqlite")
