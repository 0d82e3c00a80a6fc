"""`prove`, and the proofs that stand between a model's requirements and its export."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Literal

from treegen.dsl.claims import monotonic_claim, parse_then, parse_when
from treegen.errors import TreegenError
from treegen.files import PathLike
from treegen.ir import Model, Monotonic, Requirement
from treegen.ir.conditions import tests_in
from treegen.ir.floats import Floats, format_number
from treegen.ir.lets import inputs_behind
from treegen.ir.requirements import LABEL, outcomes
from treegen.limits import PROOF_SECONDS
from treegen.loading import as_model
from treegen.lower.notation import (
    Cell,
    cells_of,
    label_text,
    outcome_text,
    requirement_text,
    row_text,
)
from treegen.proofs.conditional import ConditionalQuestion
from treegen.proofs.hunt import Clock, GaveUp, Refuted
from treegen.proofs.monotonic import MonotonicQuestion
from treegen.proofs.plain_rows import plainer
from treegen.runtime.cells import number_in

Row = dict[str, Cell]


@dataclass(frozen=True)
class Proof:
    """True only if the claim is proven. Print it for a report."""

    verdict: Literal["proven", "refuted", "undecided"]
    claim: str  # as it would follow `require`
    # A row that breaks it, with None for a blank; two for a monotonic claim, the smaller first.
    example: Row | tuple[Row, Row] | None = None
    bounds: tuple[float, float] | None = None  # if undecided: the range that is proven
    details: tuple[str, ...] = field(default=(), repr=False)

    def __bool__(self) -> bool:
        return self.verdict == "proven"

    def __str__(self) -> str:
        return "\n  ".join([f"{self.verdict}: {self.claim}", *self.details])


def prove(
    model: Model | PathLike,
    when: str | None = None,
    then: str | None = None,
    *,
    increasing: str | None = None,
    decreasing: str | None = None,
    seconds: float = PROOF_SECONDS,
) -> Proof:
    """Decide a claim for every input that meets `when`, missing values and unseen categories too.

    The claim is `then`, a condition on the label, a probability or a value; or that the output
    never falls (`increasing`) or never rises (`decreasing`) as one feature grows.
    """
    if sum(each is not None for each in (then, increasing, decreasing)) != 1:
        raise TreegenError("give one claim: then, increasing or decreasing")
    check_seconds(seconds)
    model = as_model(model)
    condition = None if when is None else parse_when(model, when)
    if then is not None:
        return decide(model, Requirement(condition, parse_then(model, then)), seconds)
    claim = monotonic_claim(model, increasing or decreasing or "", increasing=decreasing is None)
    return decide(model, Requirement(condition, claim), seconds)


def check_seconds(seconds: float) -> None:
    if not (isinstance(seconds, Real) and float(seconds) > 0):
        raise TreegenError(f"seconds must be a number above 0, not {seconds!r}")


def decide(model: Model, requirement: Requirement, seconds: float) -> Proof:
    when, claim, clock = requirement.when, requirement.claim, Clock(seconds)
    text = requirement_text(model, requirement)
    question = (
        MonotonicQuestion(model, when, claim, clock)
        if isinstance(claim, Monotonic)
        else ConditionalQuestion(model, when, claim, clock)
    )
    try:
        question.decide()
    except Refuted as refuted:
        numbers = _numbers_read(model, requirement)
        row = plainer(refuted.row, numbers, question.breaks, _markers(model))
        return _refutation(model, requirement, question.rows_of(row[None]))
    except GaveUp as reason:
        details = [str(reason)]
        if bounds := question.bounds():
            details.append(f"{question.subject} lies between {bounds[0]:.6g} and {bounds[1]:.6g}")
        return Proof("undecided", text, None, bounds, tuple(details))
    is_vacuous = isinstance(question, ConditionalQuestion) and question.is_vacuous
    return Proof("proven", text, details=("no input meets the condition",) * is_vacuous)


def _markers(model: Model) -> set[float]:
    return {number for number in map(number_in, model.na or ()) if number is not None}


def _inputs_read(model: Model, requirement: Requirement) -> list[list[int]]:
    """For each column that a tree or the condition tests: the features behind it."""
    asked = [] if requirement.when is None else tests_in(requirement.when)
    behind = inputs_behind(model)
    return [behind[n] for n in sorted({*model.used_columns, *(t.feature for t in asked)})]


def _numbers_read(model: Model, requirement: Requirement) -> list[list[int]]:
    groups = [
        [number for number in group if model.features[number].categories is None]
        for group in _inputs_read(model, requirement)
    ]
    if isinstance(claim := requirement.claim, Monotonic):  # whose larger value ends the row
        return [
            [*group, len(model.features)] if claim.feature in group else group for group in groups
        ]
    return groups


def _refutation(model: Model, requirement: Requirement, rows: Floats) -> Proof:
    claim = requirement.claim
    read = [claim.outcome] if isinstance(claim, Monotonic) else [t.feature for t in tests_in(claim)]
    examples = [cells_of(model.features, row) for row in rows.tolist()]
    tested = {model.features[n].name for group in _inputs_read(model, requirement) for n in group}
    details: list[str] = []
    for example, found in zip(examples, outcomes(model, rows).tolist(), strict=True):
        said = (
            f"{outcome_text(model, n)} = {_said(model, n, found[n])}" for n in dict.fromkeys(read)
        )
        shown = row_text({name: cell for name, cell in example.items() if name in tested})
        if details and isinstance(claim, Monotonic):
            name = model.features[claim.feature].name
            shown = f"the same row with {row_text({name: example[name]})}"
        details.append(f"{shown or 'any row'} gives {', '.join(said)}")
    markers = _markers(model)
    if marked := {n: x for row in examples for n, x in row.items() if n in tested and x in markers}:
        details.append(f"exported code takes {row_text(marked)} as it is; predict, as missing")
    if others := {name: cell for name, cell in examples[0].items() if name not in tested}:
        details.append(f"no test reads the rest, so any values will do: {row_text(others)}")
    given = (examples[0], examples[1]) if isinstance(claim, Monotonic) else examples[0]
    return Proof("refuted", requirement_text(model, requirement), given, None, tuple(details))


def _said(model: Model, outcome: int, value: float) -> str:
    if model.classes is not None and outcome == LABEL:
        return label_text(model.classes[int(value)])
    return format_number(value)


def insist_on_requirements(
    model: Model, seconds: float = PROOF_SECONDS, refusal: str = "the model is not exported"
) -> None:
    check_seconds(seconds)
    proofs = [decide(model, requirement, seconds) for requirement in model.requirements]
    if failures := [str(proof) for proof in proofs if not proof]:
        headline = f"{refusal}, because not every `require` line is proven"
        raise TreegenError("\n".join([headline, *failures]))
