"""Any output as straight-line arithmetic, in the operations that a target has.

Links and costs are written out, so a target needs no code for any of them.
"""

from collections.abc import Container, Sequence

from treegen.errors import TreegenError
from treegen.ir import Formula, Model
from treegen.ir.expressions import (
    OPERATIONS,
    Apply,
    Expression,
    Interpolate,
    Read,
    Step,
    fold_expression,
    reads_of,
)
from treegen.limits import MAX_EXPANDED_STEPS, check_limit


def formula_of(model: Model) -> Formula:
    """The model's output. A classifier's has `ranks`, of which the first largest is the label."""
    output = model.costed_output
    formula = output if isinstance(output, Formula) else output.as_formula(model.n_scores)
    ranks = (formula.ranks or formula.values) if model.classes else ()
    return Formula(formula.steps, formula.values, ranks)


def steps_behind(formula: Formula, results: Sequence[Expression], n_scores: int) -> list[int]:
    """The positions of the steps that these results need, ascending."""
    needed = {index for result in results for index in reads_of(result)}
    for number in reversed(range(len(formula.steps))):
        if n_scores + number in needed:
            needed.update(reads_of(formula.steps[number][1]))
    return sorted(index - n_scores for index in needed if index >= n_scores)


def operation_of(step: Step) -> str | None:
    if isinstance(step, Interpolate):
        return "interpolate"
    return step.operation if isinstance(step, Apply) else None


def expanded(expression: Expression, spelled: Container[str], language: str) -> Expression:
    """The same value by the `spelled` operations alone."""

    def is_lacking(step: Step) -> bool:
        return (operation := operation_of(step)) is not None and operation not in spelled

    def of_step(step: Step, operands: list[Expression]) -> Expression:
        if not is_lacking(step):
            parts = [*operands, (step,)]
        elif isinstance(step, Apply) and (expansion := OPERATIONS[step.operation].expansion):
            parts = [operands[at.index] if isinstance(at, Read) else (at,) for at in expansion]
        else:
            raise TreegenError(f"{language} has no way to compute `{operation_of(step)}`")
        check_limit(sum(map(len, parts)), MAX_EXPANDED_STEPS, f"the terms of a {language} formula")
        return tuple(each for part in parts for each in part)

    while any(map(is_lacking, expression)):
        expression = fold_expression(expression, of_step)
    return expression
