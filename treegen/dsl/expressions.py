"""The arithmetic after an `=` -> the IR's expression."""

from collections.abc import Callable

from treegen.dsl import syntax
from treegen.dsl.grammar import kind_of
from treegen.dsl.problems import Errors
from treegen.dsl.statements import Statement
from treegen.dsl.values import finite_at
from treegen.errors import TreegenError, closest
from treegen.ir.expressions import OPERATIONS, Apply, Expression, Interpolate, Number, Read, Step
from treegen.ir.validation import check_expression
from treegen.lower.notation import SIGNS

FUNCTIONS = [*(name for name in OPERATIONS if name not in (*SIGNS, "negate")), "interpolate"]
_OF_ANY_NUMBER = ("min", "max")


def read_expression(
    statement: Statement,
    position_of: Callable[[syntax.Reference], int | None],
    errors: Errors,
) -> Expression | None:
    """None if it has a mistake, which is then reported. `position_of` reports those of names."""
    assert isinstance(statement.syntax, syntax.Definition)
    steps: list[Step | None] = []
    for term in statement.syntax.terms:
        if isinstance(term, syntax.Reference):
            position = position_of(term)
            steps.append(None if position is None else Read(position))
        elif isinstance(term, syntax.Call):
            steps += _call(statement, term, errors) or [None]
        elif isinstance(term, syntax.Constant):
            number = finite_at(statement, term.token, errors)
            steps.append(None if number is None else Number(number))
        else:
            steps.append(term)
    expression = tuple(filter(None, steps))
    if len(expression) < len(steps):
        return None
    known = max((step.index for step in expression if isinstance(step, Read)), default=0) + 1
    try:
        check_expression(expression, known)
    except TreegenError as error:
        errors.add(statement.place(1), f"{error}; give a part of it a name of its own")
        return None
    return expression


def _call(statement: Statement, call: syntax.Call, errors: Errors) -> list[Step]:
    name = statement.tokens[call.name]
    if name not in FUNCTIONS:
        close = closest(name, FUNCTIONS)
        hint = f"Did you mean {close}?" if close else f"Choose from {', '.join(FUNCTIONS)}"
        message = f"{name} is not a function. {hint}"
    elif statement.tokens[0] == "let" and not (name in OPERATIONS and OPERATIONS[name].is_exact):
        message = (
            f"a `let` cannot use {name}: it decides branches, so it has only + - * / and "
            "float32(), which give the same bits on every machine"
        )
    elif name == "interpolate":
        return _interpolation(statement, call, errors)
    elif call.points is not None:
        message = "only interpolate takes points in braces"
    elif call.n_operands == (arity := OPERATIONS[name].arity):
        return [Apply(name)]
    elif name in _OF_ANY_NUMBER and call.n_operands > arity:
        return [Apply(name)] * (call.n_operands - 1)
    else:
        wanted = "one value" if arity == 1 else f"{arity} values"
        message = f"{name} takes {wanted}, and this gives it {call.n_operands}"
    errors.add(statement.place(call.name), message)
    return []


def _interpolation(statement: Statement, call: syntax.Call, errors: Errors) -> list[Step]:
    if call.n_operands != 1 or not call.points:
        message = "write a value and its points, as in `interpolate(x, {0: 0.1, 2: 0.9})`"
        errors.add(statement.place(call.name), message)
        return []
    xs: list[float] = []
    ys: list[float] = []
    for left, right in call.points:
        if kind_of(statement.tokens[left]) != "NUMBER":
            errors.add(statement.place(left), "a point is two numbers, as in `2: 0.9`")
            return []
        x, y = finite_at(statement, left, errors), finite_at(statement, right, errors)
        if x is None or y is None:
            return []
        if xs and x <= xs[-1]:
            errors.add(statement.place(left), "the points must ascend: move this one, or remove it")
            return []
        xs.append(x)
        ys.append(y)
    return [Interpolate(tuple(xs), tuple(ys))]
