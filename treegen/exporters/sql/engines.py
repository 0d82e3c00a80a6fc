"""Runs queries on each engine, against a table that lasts only as long as the job."""

import atexit
import os
import pickle
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from treegen.errors import TreegenError
from treegen.exporters.sql.literals import standard_name
from treegen.toolchain import DidNotRun, ToolMissing, find_tool

_TYPES = {"double": "DOUBLE PRECISION", "string": "TEXT", "bool": "BOOLEAN"}
_LONGEST_MESSAGE = 500  # an engine may quote the whole query
_SPARK_LOCK = threading.Lock()


class Column(NamedTuple):
    name: str
    type: Literal["double", "string", "bool"]  # Arrow's name for it
    cells: list[Any]


class Job(NamedTuple):
    table: str
    columns: list[Column]
    queries: list[str]

    @property
    def creation(self) -> str:
        columns = ", ".join(f"{standard_name(x.name)} {_TYPES[x.type]}" for x in self.columns)
        return f"CREATE TEMPORARY TABLE {standard_name(self.table)} ({columns})"

    @property
    def rows(self) -> list[tuple[Any, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def arrow_table(self) -> Any:
        import pyarrow

        arrays = (pyarrow.array(column.cells, column.type) for column in self.columns)
        return pyarrow.table({f"c{number}": array for number, array in enumerate(arrays)})


class Result(NamedTuple):
    names: list[str]
    rows: list[Any]


def run_job(engine: str, job: Job, postgres: str | None = None) -> list[Result]:
    if engine == "postgres":
        return _postgres(job, postgres)
    return {"sqlite": _sqlite, "duckdb": _duckdb, "spark": _spark}[engine](job)


def _sqlite(job: Job) -> list[Result]:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute(job.creation)
            marks = ", ".join("?" * len(job.columns))
            database.executemany(
                f"INSERT INTO {standard_name(job.table)} VALUES ({marks})", job.rows
            )
            return [_fetched(database.execute(query)) for query in job.queries]
        except sqlite3.Error as error:
            raise _failure("SQLite", error) from None


def _duckdb(job: Job) -> list[Result]:
    _need("duckdb", "duckdb")
    import duckdb

    with duckdb.connect(config={"enable_external_access": False, "threads": 1}) as database:
        try:
            database.execute("SET enable_progress_bar = false")
            database.execute(job.creation)
            database.register("treegen_rows", job.arrow_table())
            database.execute(f"INSERT INTO {standard_name(job.table)} SELECT * FROM treegen_rows")
            return [_fetched(database.execute(query)) for query in job.queries]
        except duckdb.Error as error:
            raise _failure("DuckDB", error) from None


def _postgres(job: Job, server: str | None) -> list[Result]:
    if server is None:
        raise ToolMissing("it needs a server: name one with --postgres")
    _need("psycopg", "'psycopg[binary]'")
    import psycopg

    with closing(connect_to_postgres(server)) as database:  # closing rolls everything back
        try:
            database.execute("SET LOCAL search_path = pg_temp; SET LOCAL jit = off")
            database.execute(job.creation)
            with database.cursor().copy(f"COPY {standard_name(job.table)} FROM STDIN") as copy:
                for row in job.rows:
                    copy.write_row(row)
            database.execute("SET TRANSACTION READ ONLY")
            # Binary results keep every bit, and allow only one statement.
            return [_fetched(database.execute(query, binary=True)) for query in job.queries]
        except psycopg.Error as error:
            raise _failure("PostgreSQL", error) from None


def connect_to_postgres(server: str) -> Any:
    """Only `server` says where to connect. A password may come from libpq's usual places."""
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    try:
        named = conninfo_to_dict(server)
    except psycopg.Error:
        named = {}  # its message would repeat a password
    if not (named.get("host") or named.get("hostaddr")):
        raise TreegenError("name the PostgreSQL server with its host: postgresql://USER@HOST/DB")
    # libpq would fill in each of these from the environment, unless it is given.
    settings: dict[str, Any] = {"host": "", "hostaddr": "", "port": 5432, "dbname": ""}
    settings |= {"connect_timeout": 10, **named, "client_encoding": "UTF8"}
    try:
        return psycopg.connect(**settings)
    except psycopg.Error as error:
        raise _failure("PostgreSQL", error) from None


def _spark(job: Job) -> list[Result]:
    _need("pyspark", "pyspark")
    if not os.environ.get("JAVA_HOME"):
        find_tool("java")
    from pyarrow import parquet

    with _SPARK_LOCK, TemporaryDirectory(prefix="treegen-") as folder:
        parquet.write_table(job.arrow_table(), path := Path(folder, "rows.parquet"))
        session = _spark_session()
        assert session.stdin is not None
        assert session.stdout is not None
        names = [column.name for column in job.columns]
        try:
            session.stdin.write(pickle.dumps((str(path), job.table, names, job.queries)))
            session.stdin.flush()
            reply = pickle.load(session.stdout)
        except BaseException as error:  # after an interruption too, its next reply would be stale
            _spark_session.cache_clear()
            session.kill()
            if not isinstance(error, EOFError | BrokenPipeError):
                raise
            raise DidNotRun("Spark stopped without an answer") from None
    if isinstance(reply, str):
        raise _failure("Spark", reply)
    return [Result(*each) for each in reply]


@cache
def _spark_session() -> subprocess.Popen[bytes]:
    """Spark is slow to start, so one session serves all jobs. It has a process of its own, apart
    from any session of the caller's, and without the settings that could lead it to a cluster.
    """
    folder = TemporaryDirectory(prefix="treegen-")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SPARK_", "PYSPARK_", "HADOOP_", "YARN_", "MASTER"))
    }
    session = subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("spark_session.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=folder.name,
        env=inherited | {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_DIRS": folder.name},
    )
    atexit.register(folder.cleanup)
    atexit.register(session.communicate)  # it ends when its input does
    return session


def _need(module: str, package: str) -> None:
    if find_spec(module) is None:
        raise ToolMissing(f"{module} is not installed (pip install {package})")


def _fetched(cursor: Any) -> Result:
    if cursor.description is None:
        raise DidNotRun("it is not a query")
    return Result([column[0] for column in cursor.description], cursor.fetchall())


def _failure(engine: str, error: object) -> DidNotRun:
    return DidNotRun(f"{engine} says: {str(error).strip()[:_LONGEST_MESSAGE]}")
