"""Expressions in C, for lets and for a formula's outputs. An interpolation's points go in flash."""

from collections.abc import Sequence
from typing import NamedTuple

from treegen.exporters.c99.arrays import Flash, Lookup
from treegen.exporters.c_syntax import comment_text, number_literal
from treegen.ir import Model
from treegen.ir.expressions import Expression, Interpolate, Number, Read, Step, fold_expression
from treegen.lower.formulas import expanded, formula_of, operation_of, steps_behind

_SIGNS = {"add": "+", "subtract": "-"}
_FROM_LIBM = ("exp", "log")
_HELPERS = ("multiply", "divide", "float32", "abs", "min", "max", "step")  # in arithmetic.h.j2
_SPELLED = {*_SIGNS, *_FROM_LIBM, *_HELPERS, "negate", "interpolate"}


class Curve(NamedTuple):
    length: int
    x: Lookup  # by `point`
    y: Lookup


class Computation(NamedTuple):
    """Statements that read `raw`."""

    steps: list[str]
    results: list[str]
    reads_raw: bool


class Arithmetic:
    """Prints expressions, and keeps what they need."""

    def __init__(self, flash: Flash) -> None:
        self._flash = flash
        self.operations: set[str] = set()
        self.curves: dict[Interpolate, Curve] = {}
        self.numbers: list[float] = []
        self.terms: list[str] = []  # each operation that was printed, in order

    @property
    def needs_libm(self) -> bool:
        return not self.operations.isdisjoint(_FROM_LIBM)

    @property
    def lookups(self) -> list[Lookup]:
        return [each for curve in self.curves.values() for each in (curve.x, curve.y)]

    def expression(self, expression: Expression, known: Sequence[str]) -> str:
        """`known` has a double for each value that it may read."""

        def of_step(step: Step, terms: list[tuple[str, bool]]) -> tuple[str, bool]:
            """The text, and whether it needs brackets beside a sign."""
            if isinstance(step, Read):
                return known[step.index], False
            if isinstance(step, Number):
                self.numbers.append(step.value)
                return number_literal(step.value), step.value <= 0
            operands = ", ".join(text for text, _ in terms)
            self.terms.append(str(operation_of(step)))
            if isinstance(step, Interpolate):
                return f"{self._curve(step)}({operands})", False
            self.operations.add(step.operation)
            last = f"({terms[-1][0]})" if terms[-1][1] else terms[-1][0]
            if step.operation in _SIGNS:
                return f"{terms[0][0]} {_SIGNS[step.operation]} {last}", True
            if step.operation == "negate":
                return f"-{last}", True
            if step.operation in _FROM_LIBM:
                return f"{self._flash.macro}_MATH({step.operation})({operands})", False
            return f"{self._flash.prefix}_{step.operation}({operands})", False

        return fold_expression(expanded(expression, _SPELLED, "C99"), of_step)[0]

    def computation(self, model: Model, *, of_ranks: bool) -> Computation:
        formula = formula_of(model)
        results = formula.ranks if of_ranks else formula.values
        known = [f"raw[{score}]" for score in range(model.n_scores)]
        known += [f"step_{number}" for number in range(len(formula.steps))]
        steps = []
        for number in steps_behind(formula, results, model.n_scores):
            name, expression = formula.steps[number]
            value = self.expression(expression, known)
            steps.append(f"const double step_{number} = {value}; /* {comment_text(name)} */")
        values = [self.expression(each, known) for each in results]
        return Computation(steps, values, any("raw[" in each for each in (*steps, *values)))

    def _curve(self, step: Interpolate) -> str:
        if step not in self.curves:
            name = f"curve_{len(self.curves)}"
            xs = self._flash.doubles(f"{name}_xs", step.xs, "point")
            ys = self._flash.doubles(f"{name}_ys", step.ys, "point")
            self.curves[step] = Curve(len(step.xs), xs, ys)
            self.numbers += (*step.xs, *step.ys)
        return f"{self._flash.prefix}_curve_{list(self.curves).index(step)}"
