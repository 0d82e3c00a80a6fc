"""Any output as straight-line arithmetic, in the operations that a target has.

This is the one place that writes a link out, so a target needs no code for any of them.
"""

from collections.abc import Container, Sequence
from functools import reduce

from treegen.errors import TreegenError
from treegen.ir import Formula, Link, Model
from treegen.ir.expressions import (
    OPERATIONS,
    Apply,
    Expression,
    Interpolate,
    Number,
    Read,
    Step,
    apply,
    fold_expression,
    read,
    reads_of,
)
from treegen.limits import MAX_EXPANDED_STEPS, check_limit

_LONGEST_CHAIN = 16  # parsers recurse along `a + b + c`, so a longer one is bracketed in groups


def formula_of(model: Model) -> Formula:
    """The model's output. A classifier's has `ranks`, of which the first largest is the label."""
    output = model.output
    formula = output if isinstance(output, Formula) else _of_link(output, model.n_scores)
    ranks = (formula.ranks or formula.values) if model.classes else ()
    return Formula(formula.steps, formula.values, ranks)


def _of_link(link: Link, n_scores: int) -> Formula:
    raw = tuple(map(read, range(n_scores)))
    steps: list[tuple[str, Expression]] = []

    def named(name: str, expression: Expression) -> Expression:
        steps.append((name, expression))
        return read(n_scores + len(steps) - 1)

    values = [each if link.scale == 1 else apply("multiply", link.scale, each) for each in raw]
    if link.name == "softmax":
        largest = named("largest", _reduced("max", values))
        powers = [
            named(f"power_{number}", apply("exp", apply("subtract", each, largest)))
            for number, each in enumerate(values)
        ]
        total = named("total", _reduced("add", powers))
        values = [apply("divide", power, total) for power in powers]
    elif link.name != "identity":
        values = [apply(link.name, each) for each in values]
    if link.cutoff is None:
        return Formula(tuple(steps), tuple(values), raw)
    second = named("second", values[0])
    ranks = ((Number(float(link.cutoff)),), *raw)
    return Formula(tuple(steps), (apply("subtract", 1, second), second), ranks)


def _reduced(operation: str, terms: Sequence[Expression]) -> Expression:
    while len(terms) > 1:
        groups = (terms[n : n + _LONGEST_CHAIN] for n in range(0, len(terms), _LONGEST_CHAIN))
        terms = [reduce(lambda a, b: (*a, *b, Apply(operation)), group) for group in groups]
    return terms[0]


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
