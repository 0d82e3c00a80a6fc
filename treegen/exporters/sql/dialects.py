"""What differs between the engines, as data. A spelling is a `str.format` pattern."""

import math
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from treegen.exporters.language import float_literal
from treegen.exporters.sql import literals

# What Python takes for space around a cell: as codes, and as two engines' regular expressions.
_SPACES = [code for code in range(0x3001) if chr(code).isspace()]
_SPACE_CODES = textwrap.fill(", ".join(map(str, _SPACES)), 80, subsequent_indent=" " * 7)
_SPACE_ESCAPES = "".join(f"\\u{code:04x}" for code in _SPACES)
_DUCKDB_SPACE = r"[\pZ\t-\r\x1c-\x1f\x85]"
_POSTGRES_SPACE = (
    r"[\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000]"
)


@dataclass(frozen=True, kw_only=True)
class Dialect:
    title: str
    name: Callable[[str], str] = literals.standard_name
    cell: Callable[[str], str] = lambda name: f"t.{literals.standard_name(name)}"
    name_key: Callable[[str], object] = lambda name: name.encode().lower()  # equal for one column
    text: Callable[[str], str]
    finite: Callable[[float], str]  # a double
    compared: Callable[[float], str] | None = None  # shorter, where it stands beside a double
    infinity: str = "CAST('Infinity' AS DOUBLE)"
    without_nan: str = "NULLIF({0}, CAST('NaN' AS DOUBLE))"
    greatest: str = "GREATEST"

    # Of a column of the user's table, whatever its type and collation.
    as_number: str = "CAST({0} AS DOUBLE)"
    as_text: str
    is_number: str
    any_as_number: str | None = None  # where `as_number` does not compile for every type
    truth_as_text: str | None = None  # where a boolean does not become 'true' or 'false'
    trimmed: str
    bytewise: str = "{0}"  # a text that compares by its bytes
    looked_up: str | None = None  # {0} among {keys}, where CASE would work it out for each of them

    # Ends a stage, so that the planner does not copy its expressions into each of their uses.
    fence: str = ""
    ordered_sum: str | None = None  # of {terms}, from {base}; without it each tree is a column
    around_trees: str = "{0}"
    raises_out_of_range: bool = False  # where IEEE arithmetic gives an infinity or rounds to 0

    when_large: Mapping[str, Any] = field(default_factory=dict)  # fields that then change
    max_columns: int
    max_stages: int = 100
    max_nesting: int = 30  # of CASE in CASE

    def number(self, value: float) -> str:
        if math.isinf(value):
            return self.infinity if value > 0 else f"-{self.infinity}"
        return self.finite(value + 0.0)

    def threshold(self, value: float) -> str:
        if value.is_integer() and abs(value) < 2**53:
            return str(int(value))
        return (
            self.compared(value) if self.compared and math.isfinite(value) else self.number(value)
        )


DIALECTS = {
    "sqlite": Dialect(
        title="SQLite",
        text=literals.joined_text("char"),
        finite=literals.sqlite_number,
        infinity="9e999",
        without_nan="{0}",
        greatest="MAX",
        # A cast makes 0 of any word. A bad JSON path is the one way to stop with a message.
        as_number=(
            "CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL)\n"
            "  WHEN LOWER(TRIM({0})) NOT IN ('', 'nan')\n"
            "  THEN json_extract('0', 'not a number: ' || {0}) END"
        ),
        as_text="CAST({0} AS TEXT) COLLATE BINARY",
        is_number="typeof({0}) IN ('integer', 'real')",
        any_as_number="CAST({0} AS REAL)",
        truth_as_text="CASE +{0} WHEN 1 THEN 'true' WHEN 0 THEN 'false' ELSE {0} END",
        trimmed=f"TRIM({{0}},\n  char({_SPACE_CODES}))",
        fence="LIMIT -1 OFFSET 0",
        when_large={
            "finite": literals.sqlite_unpooled_value,
            "compared": lambda value: literals.sqlite_unpooled(literals.sqlite_number(value)),
        },
        max_columns=2_000,
        max_nesting=12,  # its parser has a stack of 100
    ),
    "duckdb": Dialect(
        title="DuckDB",
        text=literals.joined_text("chr"),
        finite=literals.with_exponent,
        as_text='CAST({0} AS TEXT) COLLATE "binary"',
        is_number="regexp_matches(typeof({0}), '^(FLOAT|DOUBLE|DECIMAL.*|[A-Z]*INT(EGER)?)$')",
        trimmed=f"regexp_replace({{0}},\n  '^{_DUCKDB_SPACE}+|{_DUCKDB_SPACE}+$', '', 'g')",
        bytewise='{0} COLLATE "binary"',
        looked_up="[{values}][list_position(\n  [{keys}],\n  {0})]",
        max_columns=10_000,
    ),
    "postgres": Dialect(
        title="PostgreSQL",
        name_key=lambda name: name.encode()[:63].decode(errors="ignore"),
        text=literals.postgres_text,
        finite=lambda value: f"{float_literal(value)}::float8",
        compared=float_literal,
        infinity="'Infinity'::float8",
        without_nan="NULLIF({0}, 'NaN')",
        as_number="CAST({0} AS float8)",
        as_text='CAST({0} AS text) COLLATE "C"',
        is_number="pg_typeof({0}) IN ('int2', 'int4', 'int8', 'float4', 'float8', 'numeric')",
        any_as_number="CAST(CAST({0} AS text) AS float8)",
        # BTRIM would need the characters themselves, which not every database's encoding has.
        trimmed=(
            f"regexp_replace({{0}},\n  E'^{_POSTGRES_SPACE}+|'\n"
            f"  || E'{_POSTGRES_SPACE}+$', '', 'g')"
        ),
        fence="OFFSET 0",
        raises_out_of_range=True,
        # The planner prices every branch of a CASE, and would spend minutes on compiling them. It
        # takes an unknown limit for a tenth of the rows, which brings its price nearer the truth.
        when_large={"fence": "LIMIT (SELECT NULL::int8)"},
        max_columns=1_600,
    ),
    "spark": Dialect(
        title="Spark",
        name=literals.spark_name,
        cell=lambda name: literals.spark_name(name, "t."),
        name_key=str.lower,
        text=literals.spark_text,
        finite=lambda value: f"{float_literal(value)}D",
        without_nan="nanvl({0}, NULL)",
        as_text="CAST({0} AS STRING)",
        is_number="typeof({0}) RLIKE '^(float|double|decimal.*|[a-z]*int)$'",
        any_as_number="CAST(CAST({0} AS STRING) AS DOUBLE)",
        trimmed=f"BTRIM({{0}},\n  '{_SPACE_ESCAPES}')",
        # Spark overflows its stack on a long `a + b + ...`, and is slow to plan many columns.
        ordered_sum="aggregate(array(\n{terms}\n), {base}, (total, score) -> total + score)",
        when_large={
            # It would compile the trees to Java, which takes minutes. Within this call it does not.
            "around_trees": "transform_values(map(0, {0}), (k, v) -> v)[0]",
            "finite": literals.spark_without_point,
        },
        max_stages=25,  # its analyser makes 100 passes, and a stage can take several
        max_columns=10_000,
    ),
}
