"""What `verify` found."""

from dataclasses import dataclass
from typing import Literal

from treegen.lower.notation import Cell, row_text

Status = Literal["agrees", "disagrees", "did not run", "not checked"]


@dataclass(frozen=True)
class Disagreement:
    call: str
    what: str  # "label", "leaves", "raw scores" or "outputs"
    row: dict[str, Cell]
    expected: object
    found: object

    def __str__(self) -> str:
        return (
            f"first row that disagrees: {row_text(self.row)}\n"
            f"{self.call} gives {self.what} {self.found!r}, but the model {self.expected!r}"
        )


@dataclass(frozen=True)
class Check:
    """The result for one file."""

    target: str
    status: Status
    rows: int = 0
    leaves_covered: int = 0
    disagreements: int = 0  # rows, in the call that gets most of them wrong
    first: Disagreement | None = None
    remark: str = ""


@dataclass(frozen=True)
class Report:
    """True only if every file ran and agreed. Print it for a table."""

    checks: tuple[Check, ...]
    leaves: int
    remarks: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return all(check.status == "agrees" for check in self.checks)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        table = [("target", "rows", "leaves covered", "disagreements", "result")]
        for check in self.checks:
            counts = f"{check.rows:,}", f"{check.leaves_covered:,} of {self.leaves:,}"
            figures = (*counts, f"{check.disagreements:,}") if check.rows else ("-", "-", "-")
            table.append((check.target, *figures, check.status))
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = [
            "  ".join([target.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), status])
            for target, *figures, status in table
        ]
        lines += self.remarks
        for check in self.checks:
            if details := [*str(check.first or "").splitlines(), *check.remark.splitlines()]:
                lines += ["", f"{check.target}:", *(f"  {line}" for line in details)]
        return "\n".join(lines)
