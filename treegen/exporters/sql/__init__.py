"""The SQL query, in four dialects."""

from treegen.exporters.target import Option, Target, deferred

_DIALECTS = ("sqlite", "duckdb", "postgres", "spark")

TARGETS = (
    Target(
        ".sql",
        deferred("sql.query:render"),
        deferred("sql.runner:run"),
        (
            Option("dialect", "The engine that runs the SQL.  [default: sqlite]", str, _DIALECTS),
            Option("table", "The table that the SQL reads.  [default: input]"),
            Option("id", "A column that the SQL carries through; repeatable.", is_repeatable=True),
        ),
        forms={
            "SQLite": {},
            "DuckDB": {"dialect": "duckdb"},
            "PostgreSQL": {"dialect": "postgres"},
            "Spark": {"dialect": "spark"},
        },
        run_options=(
            Option("postgres", "The server that checks PostgreSQL, as postgresql://USER@HOST/DB."),
        ),
    ),
)
