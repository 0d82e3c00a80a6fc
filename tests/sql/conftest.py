import sqlite3
from contextlib import closing

import pytest

from support.needs import absent
from support.servers import ON_SPARK, postgres_url
from treegen.exporters.sql.engines import Column, Job, run_job
from treegen.toolchain import ToolMissing

THOROUGH = pytest.mark.thorough


@pytest.fixture(
    params=[
        "sqlite",
        "duckdb",
        pytest.param("postgres", marks=THOROUGH),
        pytest.param("spark", marks=[THOROUGH, ON_SPARK]),
    ]
)
def dialect(request):
    return request.param


@pytest.fixture
def execute(dialect):
    """Runs statements as a user's own program would, and gives the last one's names and rows."""

    def on_spark(*statements):
        try:
            job = Job("unused", [Column("x", "double", [0.0])], list(statements))
            return run_job("spark", job)[-1]
        except ToolMissing as reason:
            absent(str(reason))

    def on_a_connection(*statements):
        with closing(_connect(dialect)) as database:
            for statement in statements:
                cursor = database.execute(statement)
            return [column[0] for column in cursor.description], cursor.fetchall()

    return on_spark if dialect == "spark" else on_a_connection


def _connect(dialect):
    if dialect == "sqlite":
        return sqlite3.connect(":memory:")
    if dialect == "duckdb":
        import duckdb

        return duckdb.connect()
    import psycopg

    return psycopg.connect(postgres_url())
