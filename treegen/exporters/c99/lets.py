"""A model's lets in C. They follow a copy of the row in one array, which the trees then read.

A table's keys are the digits of one number, which is searched for among the listed ones.
"""

import math
from typing import NamedTuple

from treegen.errors import TreegenError
from treegen.exporters.c99.arithmetic import Arithmetic
from treegen.exporters.c99.arrays import Flash, Lookup
from treegen.exporters.c_syntax import comment_text
from treegen.exporters.input_types import INPUT_TYPES, InputType
from treegen.ir import Cut, Model, Table, Test
from treegen.ir.floats import round_nearest
from treegen.lower.notation import name_text

_MAX_COMBINATIONS = 1 << 32


class Search(NamedTuple):
    """An ascending list, to look through by halves."""

    length: int
    item: Lookup  # by `middle`


class PrintedTable(NamedTuple):
    column: int
    categorical: list[int]  # the columns among its keys
    digits: list[tuple[int, str]]  # for each key, how many values it has and which one the row has
    keys: Search | None  # None if nothing is listed
    value: Lookup  # by `middle`
    default: str


def column_type(model: Model, inputs: InputType) -> InputType:
    """The type in which the trees compare. With lets it must hold the inputs and the lets alike."""
    if not model.used_lets:
        return inputs
    is_wide = inputs.name in ("float64", "int32") or model.precision == "float64"
    return INPUT_TYPES["float64"] if is_wide else INPUT_TYPES["float32"]


class Lets:
    def __init__(self, model: Model, compared: InputType, arithmetic: Arithmetic, flash: Flash):
        self._model, self._compared, self._flash = model, compared, flash
        self.codes: dict[int, Search] = {}  # by categorical column that is a table's key
        self.tables: list[PrintedTable] = []
        self.statements: list[str] = []
        self.has_arithmetic = False
        # Doubles hold a float32 model's numbers unrounded, as their thresholds are widened.
        rounds = model.precision == "float32" and compared.precision == "float64"
        operand = f"{flash.prefix}_float32(columns[{{}}])" if rounds else "columns[{}]"
        operand = f"(double){operand}" if compared.precision == "float32" else operand
        known = [operand.format(column) for column in range(len(model.columns))]
        for column in model.used_lets:
            let = model.lets[column - len(model.features)]
            if isinstance(let.value, Table):
                self.tables.append(self._table(column, let.value))
                value = f"{flash.prefix}_table_{column}(columns)"
            else:
                self.has_arithmetic = True
                arithmetic.operations.update(["float32"] if rounds and let.operands else [])
                value = arithmetic.expression(let.value, known)
                value = f"(float)({value})" if compared.precision == "float32" else value
            comment = comment_text(name_text(let.name))
            self.statements.append(f"columns[{column}] = {value}; /* {comment} */")

    @property
    def lookups(self) -> list[Lookup]:
        found = [each.item for each in self.codes.values()]
        for table in self.tables:
            found += [table.keys.item, table.value] if table.keys else []
        return found

    def _table(self, column: int, table: Table) -> PrintedTable:
        model, flash = self._model, self._flash
        digits, digit_of = [], []
        for key in table.keys:
            if isinstance(key, int):
                codes = model.columns[key].codes
                ascending = flash.doubles(f"codes_{key}", sorted(codes.tolist()), "middle")
                self.codes[key] = Search(len(codes), ascending)
                digits.append((len(codes) + 1, f"{flash.prefix}_place_{key}(columns[{key}])"))
                digit_of.append(codes.argsort().argsort().tolist())
            else:
                digits.append((2, f"({self._test(key)} ? 1u : 0u)"))
                digit_of.append([0, 1])
        if (count := math.prod(size for size, _ in digits)) >= _MAX_COMBINATIONS:
            raise TreegenError(
                f"the keys of the table {model.columns[column].name!r} have {count:,} "
                "combinations, and firmware numbers them in 32 bits: export it to .hpp"
            )
        listed = {}
        for combination, value in table.entries:
            number = 0
            for (size, _), of, position in zip(digits, digit_of, combination, strict=True):
                number = number * size + of[position]
            listed[number] = value
        numbers = sorted(listed)
        *values, default = round_nearest(
            [*(listed[n] for n in numbers), table.default], model.precision
        )
        keys = None
        if numbers:
            keys = Search(
                len(numbers), flash.integers(f"keys_{column}", numbers, "middle", "uint32_t")
            )
        return PrintedTable(
            column,
            [key for key in table.keys if isinstance(key, int)],
            digits,
            keys,
            flash.doubles(f"values_{column}", values or [default], "middle"),
            self._literal(default),
        )

    def _test(self, test: Test) -> str:
        x = f"columns[{test.feature}]"
        if isinstance(test, Cut):
            threshold = self._compared.thresholds(test.threshold, self._model.precision)
            inside = f"{x} <= {self._literal(float(threshold))}"
        else:
            codes = self._model.columns[test.feature].codes[list(test.members)]
            inside = " || ".join(f"{x} == {self._literal(code)}" for code in codes) or "0"
        answer = f"{'!' if test.negated else ''}({inside})"
        if test.missing == test.negated:  # NaN is inside nothing
            return answer
        return f"({x} != {x} || {answer})" if test.missing else f"({x} == {x} && {answer})"

    def _literal(self, value: float) -> str:
        return self._flash.float_literal(value, self._compared.precision or "float64")
