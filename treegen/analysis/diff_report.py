"""What `diff` found, for people and for machines."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Literal

from treegen.ir import Label
from treegen.ir.floats import format_number
from treegen.lower.notation import Cell, label_text, row_text
from treegen.metrics import Scores, class_changes


@dataclass(frozen=True)
class Answer:
    """A classifier's label and its probabilities that are not zero, or a regression's values."""

    label: Label | None = None
    probabilities: tuple[tuple[Label, float], ...] | None = None
    values: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Change:
    """A region of input in which the old model gives one answer and the new model another."""

    rule: str | None  # in the text format; None for an ensemble, where only the example is known
    old: Answer
    new: Answer
    label_changes: bool
    example: dict[str, Cell]
    rows: int | None = None  # how many of the user's rows fall in it
    features: tuple[str, ...] = ()  # those that the rule reads


@dataclass(frozen=True)
class Move:
    old: Label
    new: Label
    rows: int


@dataclass(frozen=True)
class DataDifference:
    rows: int
    predictions_changed: int  # labels, or a regression's values
    outputs_changed: int  # probabilities count too
    moves: tuple[Move, ...]  # the most frequent first
    largest_change: float  # in a probability or a value
    old_scores: Scores | None  # None if the data has no target column
    new_scores: Scores | None


@dataclass(frozen=True)
class Difference:
    """Print it for a report. `changes` has the label changes first."""

    verdict: Literal["equivalent", "different", "undecided"]
    changes: tuple[Change, ...] = ()
    regions_found: int = 0
    complete: bool = True  # the search ended, so `regions_found` counts every region
    notes: tuple[str, ...] = ()
    data: DataDifference | None = None

    @property
    def equivalent(self) -> bool:
        return self.verdict == "equivalent"

    def to_json(self) -> str:
        # JSON has no infinities, so they become text.
        plain = json.loads(json.dumps(asdict(self)), parse_constant=lambda word: str(float(word)))
        return json.dumps({"equivalent": self.equivalent, **plain}, indent=2, ensure_ascii=False)

    def __str__(self) -> str:
        paragraphs = [[self._headline(), *(f"note: {note}" for note in self.notes)]]
        paragraphs += map(_change_lines, self.changes)
        if self.data is not None:
            paragraphs.append(_data_lines(self.data))
        return "\n\n".join("\n".join(lines) for lines in paragraphs)

    def _headline(self) -> str:
        if self.verdict == "undecided":
            return "undecided: no difference was found, but the search could not cover every input"
        if not self.regions_found:
            return self.verdict
        count = f"{self.regions_found:,} region{'s' * (self.regions_found > 1)}"
        headline = f"different in {'' if self.complete else 'at least '}{count}"
        if len(self.changes) < self.regions_found:
            return f"{headline}: too many to list, so these are the first {len(self.changes):,}"
        return headline if self.complete else f"{headline}: the search could not cover every input"


def _change_lines(change: Change) -> list[str]:
    old, new = change.old, change.new
    if old.label is None or new.label is None:
        lines = [f"{_values_text(old)} -> {_values_text(new)}"]
    else:
        before, after = label_text(old.label), label_text(new.label)
        lines = [f"{before} -> {after}" if change.label_changes else f"still {after}"]
    if change.rule is not None:
        lines.append(f"  where {change.rule}")
    if old.probabilities is not None:
        lines.append(f"  probabilities {_probabilities_text(old, new)}")
    lines.append(f"  example: {_example_text(change)}")
    if change.rows is not None:
        lines.append(f"  rows of the data here: {change.rows:,}")
    return lines


def _example_text(change: Change) -> str:
    cells = {name: cell for name, cell in change.example.items() if name in change.features}
    if len(cells) in (0, len(change.example)):
        return row_text(change.example)
    return f"{row_text(cells)}; the other features do not matter"


def _values_text(answer: Answer) -> str:
    return ", ".join(map(format_number, answer.values or ()))


def _probabilities_text(old: Answer, new: Answer) -> str:
    for digits in (3, 17):  # as many as it takes to show the difference
        before, after = (
            ", ".join(
                f"{label_text(label)}: {p:.{digits}g}" for label, p in each.probabilities or ()
            )
            for each in (old, new)
        )
        if before != after:
            break
    return f"{{{before}}} -> {{{after}}}"


def _data_lines(data: DataDifference) -> list[str]:
    lines = [f"{data.predictions_changed:,} of {data.rows:,} rows changed their prediction"]
    lines += (f"  {label_text(m.old)} -> {label_text(m.new)}: {m.rows:,}" for m in data.moves)
    if only_probabilities := data.outputs_changed - data.predictions_changed:
        lines.append(f"  {only_probabilities:,} more changed only their probabilities")
    if data.outputs_changed and not data.moves:
        lines.append(f"  the largest change is {data.largest_change:.6g}")
    for name in ("accuracy", "cost", "AUC", "RMSE", "MAE", "R2"):
        before, after = (
            getattr(each, name.lower(), None) for each in (data.old_scores, data.new_scores)
        )
        if before is not None and after is not None and not math.isnan(before):
            lines.append(f"{name}: {before:.6g} -> {after:.6g}")
    if data.old_scores and data.new_scores:
        lines += class_changes(data.old_scores, data.new_scores)
    return lines
