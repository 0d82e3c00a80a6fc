"""IEEE arithmetic on doubles, in SQL. NULL is missing, and so is a NaN until it is made NULL.

Each term carries bounds on its size, so that a guard is written only where it could be needed.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from treegen.exporters.sql.stages import Stages
from treegen.ir.expressions import (
    OPERATIONS,
    Expression,
    Interpolate,
    Number,
    Read,
    Step,
    fold_expression,
)
from treegen.lower.formulas import expanded

_SUM, _PRODUCT, _CALL, _ATOM = range(4)  # how tightly a term binds
_INFIX = {
    "add": ("+", _SUM),
    "subtract": ("-", _SUM),
    "multiply": ("*", _PRODUCT),
    "divide": ("/", _PRODUCT),
}
_SPELLED = {*_INFIX, "negate", "abs", "min", "max", "exp", "log", "step", "float32", "interpolate"}
_TINIEST, _LARGEST = math.ulp(0), sys.float_info.max
_DEEPEST = 6  # brackets and CASEs in one term; SQLite's parser has a stack of 100
_MOST_ARGUMENTS = 100  # SQLite allows a function 127

# Veltkamp's splitting keeps 24 bits, and breaks a tie as a float32 does. Adding and taking away
# a larger number rounds to the even steps of the subnormal ones.
_FLOAT32 = """CASE
  WHEN ABS({0}) >= {overflow} THEN {0} * {infinity}
  WHEN ABS({0}) < {normal} THEN ({0} + {shift}) - {shift}
  ELSE {0} * 536870913 + ({0} - {0} * 536870913)
END"""

# PostgreSQL stops where a result overflows, or rounds to 0. These find those cases by scaling
# with powers of two, which is exact. A product that rounds to half the smallest double is
# above that tie if the product of the two 53-bit significands is above 2^105.
_SIGNIFICAND = (
    "(('x' || encode(float8send({} * 2::float8 ^ 537), 'hex'))::bit(64)::int8"
    " & 4503599627370495 | 4503599627370496)::numeric"
)
_GUARDED_SUM = """CASE
  WHEN ABS({0}) < 1 OR ABS({1}) < 1 THEN {0} ± {1}
  WHEN ABS({0} / 2 ± {1} / 2) >= 2::float8 ^ 1023 THEN ({0} / 2 ± {1} / 2) * {infinity}
  ELSE {0} ± {1}
END"""
_GUARDED = {
    "add": _GUARDED_SUM.replace("±", "+"),
    "subtract": _GUARDED_SUM.replace("±", "-"),
    "multiply": f"""CASE
  WHEN ABS({{0}}) > 1 AND ABS({{1}}) > 1 THEN CASE
    WHEN ABS(({{0}} / 2::float8 ^ 512) * ({{1}} / 2::float8 ^ 512)) >= 1
      THEN {{0}} * {{infinity}} * {{1}}
    ELSE {{0}} * {{1}}
  END
  WHEN ABS({{0}}) < 1 AND ABS({{1}}) < 1 AND LEAST(ABS({{0}}), ABS({{1}})) < 1e-150 THEN
    CASE SIGN(ABS(({{0}} * 2::float8 ^ 537) * ({{1}} * 2::float8 ^ 537)) - 0.5)
      WHEN -1 THEN 0
      WHEN 1 THEN {{0}} * {{1}}
      ELSE CASE
        WHEN {_SIGNIFICAND.format("{0}")}
          * {_SIGNIFICAND.format("{1}")}
          > {2**105} THEN {{0}} * {{1}}
        ELSE 0
      END
    END
  ELSE {{0}} * {{1}}
END""",
    "divide": """CASE
  WHEN {1} = 0 THEN NULL
  WHEN ABS({1}) < 1 THEN CASE
    WHEN ABS({0}) >= ABS({1}) * 2::float8 ^ 512 * 2::float8 ^ 512 THEN {0} * {infinity} / {1}
    ELSE {0} / {1}
  END
  WHEN ABS({0}) < 2::float8 ^ -51 THEN CASE
    WHEN ABS({0}) * 2::float8 ^ 537 * 2::float8 ^ 538 <= ABS({1}) THEN 0 / {1}
    ELSE {0} / {1}
  END
  ELSE {0} / {1}
END""",
}
_GUARDED_EXP = """CASE
  WHEN {0} < -745.1332191019411 THEN 0
  WHEN {0} > 709.782712893384 THEN {0} * {infinity}
  ELSE EXP({0})
END"""


@dataclass(frozen=True)
class Term:
    """The defaults are those of a column about which nothing is known."""

    text: str
    reads: frozenset[str] = frozenset()
    binding: int = _ATOM
    depth: int = 0
    smallest: float = _TINIEST  # in size, of its finite values other than 0
    largest: float = _LARGEST
    least: float = -math.inf  # no value is below it
    may_be_infinite: bool = True
    may_be_null: bool = True
    may_be_nan: bool = False
    constant: float | None = None
    candidates: tuple[str, ...] = ()  # if it is the greatest of these

    def as_sum(self) -> "Term":
        return replace(self, binding=_SUM, depth=1)

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class Arithmetic:
    def __init__(self, stages: Stages) -> None:
        self._stages, self._dialect = stages, stages.dialect

    def constant(self, value: float) -> Term:
        if math.isnan(value):
            return Term(f"NULLIF({self._dialect.number(0)}, 0)")
        text = self._dialect.number(value)
        size = abs(value) if value and math.isfinite(value) else 1.0
        return Term(
            f"({text})" if text[0] == "-" else text,
            smallest=size,
            largest=size,
            least=value,
            may_be_infinite=math.isinf(value),
            may_be_null=False,
            constant=value,
        )

    def stored(self, term: Term, column: str) -> Term:
        self._stages.define(column, term.text, term.reads)
        reads = frozenset([column])
        return replace(term, text=column, reads=reads, binding=_ATOM, depth=0, candidates=())

    def atom(self, term: Term, name: str = "part") -> Term:
        """The same value, in a form that may be written many times."""
        return term if term.binding == _ATOM else self.stored(term, self._stages.new_name(name))

    def without_nan(self, term: Term) -> Term:
        if not term.may_be_nan:
            return term
        text = self._dialect.without_nan.format(term.text)
        return replace(term, text=text, depth=term.depth + 1, may_be_nan=False, may_be_null=True)

    def expression(self, expression: Expression, known: Sequence[Term]) -> Term:
        def of_step(step: Step, operands: list[Term]) -> Term:
            if isinstance(step, Read):
                return known[step.index]
            if isinstance(step, Number):
                return self.constant(step.value)
            if isinstance(step, Interpolate):
                return self._interpolated(step, operands[0])
            return self.apply(step.operation, *operands)

        return self.without_nan(fold_expression(expanded(expression, _SPELLED, "SQL"), of_step))

    def apply(self, operation: str, *operands: Term) -> Term:
        if all(each.constant is not None for each in operands):
            with np.errstate(all="ignore"):
                values = (np.array(each.constant, np.float64) for each in operands)
                return self.constant(float(OPERATIONS[operation].evaluate(*values)))
        terms = [self.atom(each) if each.depth >= _DEEPEST else each for each in operands]
        if operation in _INFIX:
            return self._infix(operation, *terms)
        if operation in ("min", "max"):
            return self._extreme(operation, *map(self.without_nan, terms))
        (z,) = terms
        if operation in ("negate", "abs"):
            least = 0 if operation == "abs" else -math.inf
            return self._spelled(
                "ABS({0})" if least == 0 else "(-({0}))", [z], replace(z, least=least)
            )
        if operation == "float32":
            return self._float32(z)
        if operation == "exp":
            return self._exp(z)
        z = self.without_nan(z)
        if operation == "log":
            form = "CASE WHEN {0} > 0 THEN LN({0}) WHEN {0} = 0 THEN -{infinity} END"
            return self._spelled(form, [z], Term("", smallest=1e-17, largest=746))
        one, zero = self.constant(1), self.constant(0)
        form = f"CASE WHEN {{0}} > 0 THEN {one.text} ELSE {zero.text} END"
        return self._spelled(form, [z], replace(one, least=0))

    def _spelled(self, form: str, operands: Sequence[Term], like: Term, **numbers: float) -> Term:
        """`like` has the result's bounds."""
        operands = [
            self.atom(each) if form.count(f"{{{n}}}") > 1 else each
            for n, each in enumerate(operands)
        ]
        named = {name: self._dialect.number(value) for name, value in numbers.items()}
        return replace(
            like,
            text=form.format(*(x.text for x in operands), infinity=self._dialect.infinity, **named),
            reads=frozenset[str]().union(*(each.reads for each in operands)),
            binding=_CALL,
            depth=max(each.depth for each in operands) + 1,
            constant=None,
            candidates=(),
        )

    def _infix(self, operation: str, a: Term, b: Term) -> Term:
        sign, binding = _INFIX[operation]
        if binding == _SUM:
            # A sum is 0, or at least a unit in the last place of one of its terms.
            sizes = [each.smallest for each in (a, b) if each.constant] or [a.smallest, b.smallest]
            smallest, largest = max(min(sizes) * 2**-54, _TINIEST), a.largest + b.largest
        elif operation == "multiply":
            smallest, largest = a.smallest * b.smallest, a.largest * b.largest
        else:
            smallest, largest = a.smallest / b.largest, a.largest / b.smallest
        may_divide_by_zero = operation == "divide" and not b.constant and not b.least > 0
        has_infinity = a.may_be_infinite or b.may_be_infinite
        is_harmless = any(each.constant and not each.may_be_infinite for each in (a, b))
        like = Term(
            "",
            smallest=min(max(smallest, _TINIEST), _LARGEST),
            largest=min(max(largest, _TINIEST), _LARGEST),
            least=a.least + b.least if operation == "add" else -math.inf,
            may_be_infinite=has_infinity or largest > _LARGEST,
            may_be_null=a.may_be_null or b.may_be_null or may_divide_by_zero,
            may_be_nan=a.may_be_nan or b.may_be_nan or (has_infinity and not is_harmless),
        )
        if self._dialect.raises_out_of_range and (smallest == 0 or largest > _LARGEST):
            return self._spelled(_GUARDED[operation], [a, b], like)
        right = f"NULLIF({b.text}, 0)" if may_divide_by_zero else b.within(binding + 1)
        text = f"{a.within(binding)} {sign} {right}"
        depth = max(a.depth + (a.binding < binding), b.depth + 1)
        return replace(like, text=text, reads=a.reads | b.reads, binding=binding, depth=depth)

    def _extreme(self, operation: str, a: Term, b: Term) -> Term:
        like = Term(
            "",
            smallest=min(a.smallest, b.smallest),
            largest=max(a.largest, b.largest),
            may_be_infinite=a.may_be_infinite or b.may_be_infinite,
            may_be_null=a.may_be_null or b.may_be_null,
        )
        if operation == "min" or like.may_be_null:  # most engines' GREATEST passes over a NULL
            first, second = ("{0}", "{1}") if operation == "min" else ("{1}", "{0}")
            form = f"CASE WHEN {{0}} <= {{1}} THEN {first} WHEN {{0}} > {{1}} THEN {second} END"
            return self._spelled(form, [a, b], like)
        is_extended = 0 < len(a.candidates) < _MOST_ARGUMENTS
        candidates = (*(a.candidates if is_extended else [a.text]), b.text)
        return replace(
            like,
            text=f"{self._dialect.greatest}({', '.join(candidates)})",
            reads=a.reads | b.reads,
            binding=_CALL,
            depth=max(a.depth + (not is_extended), b.depth + 1),
            candidates=candidates,
        )

    def _float32(self, z: Term) -> Term:
        like = replace(z, smallest=2.0**-149, largest=2.0**128, least=-math.inf)
        like = replace(like, may_be_infinite=z.may_be_infinite or z.largest > 2.0**127)
        edges = {"overflow": 2.0**128 - 2.0**103, "normal": 2.0**-126, "shift": 1.5 * 2.0**-97}
        return self._spelled(_FLOAT32, [z], like, **edges)

    def _exp(self, z: Term) -> Term:
        like = replace(z, smallest=_TINIEST, largest=_LARGEST, least=0, may_be_infinite=True)
        if z.largest < 700 and not z.may_be_infinite:
            largest = 2 * math.exp(z.largest)
            like = replace(like, smallest=1 / largest, largest=largest, may_be_infinite=False)
        needs_guard = self._dialect.raises_out_of_range and like.may_be_infinite
        return self._spelled(_GUARDED_EXP if needs_guard else "EXP({0})", [z], like)

    def _interpolated(self, curve: Interpolate, z: Term) -> Term:
        z = self.atom(self.without_nan(z))
        points = list(zip(curve.xs, curve.ys, strict=True))
        arms = [("<", curve.xs[0], self.constant(curve.ys[0]))]
        for (x, y), (next_x, next_y) in pairwise(points):
            value = self.constant(y)
            if next_y != y:
                run = self.apply("subtract", z, self.constant(x))
                rise = self.apply("multiply", self.constant((next_y - y) / (next_x - x)), run)
                value = self.apply("add", rise, value)
            arms.append(("<", next_x, value))
        arms.append((">=", curve.xs[-1], self.constant(curve.ys[-1])))
        lines = [
            f"  WHEN {z.text} {operator} {self._dialect.threshold(x)} THEN {value.text}"
            for operator, x, value in arms
        ]
        return Term(
            "\n".join(["CASE", *lines, "END"]),
            z.reads.union(*(value.reads for _, _, value in arms)),
            _CALL,
            _DEEPEST,
            smallest=min(value.smallest for _, _, value in arms),
            largest=min(2 * max(map(abs, curve.ys)) or 1, _LARGEST),
            may_be_infinite=False,
            may_be_null=z.may_be_null,
        )


def column_term(column: str) -> Term:
    return Term(column, frozenset([column]))
