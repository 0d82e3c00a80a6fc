"""A `let` statement -> the IR's."""

from treegen.dsl.conditions import ConditionReader
from treegen.dsl.expressions import read_expression
from treegen.dsl.problems import Errors
from treegen.dsl.statements import Statement
from treegen.dsl.syntax import Branch, Entry, LookUp, Reference
from treegen.dsl.values import finite_at, unquoted_name
from treegen.ir import Compound, Let, Table, Test


class LetReader:
    """Each method reports a mistake, and then returns None."""

    def __init__(
        self, statement: Statement, column: int, columns: ConditionReader, errors: Errors
    ) -> None:
        self._statement, self._column = statement, column
        self._columns, self._errors = columns, errors

    def read(self) -> Let | None:
        statement = self._statement
        if isinstance(statement.syntax, LookUp):
            table = self._table(statement.syntax)
            return Let(unquoted_name(statement.tokens[1]), table) if table else None
        expression = read_expression(statement, self._operand, self._errors)
        return Let(unquoted_name(statement.tokens[1]), expression) if expression else None

    def _report(self, token: int, message: str) -> None:
        self._errors.add(self._statement.place(token), message)

    def _earlier_column(self, token: int) -> int | None:
        column = self._columns.column_at(self._statement, token)
        if column is None or column < self._column:
            return column
        name = self._statement.tokens[token]
        if column == self._column:
            self._report(token, f"{name} cannot be made from itself: give the result another name")
        else:
            self._report(token, f"{name} is defined further down: move its `let` above this one")
        return None

    def _operand(self, reference: Reference) -> int | None:
        column, name = self._earlier_column(reference.name), self._statement.tokens[reference.name]
        if reference.key is not None or column in self._columns.categories:
            example = f'`let NAME = table {name} {{"a": 1.5}} else 0`'
            self._report(reference.name, f"to get a number for each category, write {example}")
            return None
        return column

    def _table(self, look_up: LookUp) -> Table | None:
        read = [self._key(key) for key in look_up.keys]
        keys = tuple(key for key in read if key is not None)
        if len(keys) < len(read):
            return None
        entries: dict[tuple[int, ...], float] = {}
        for entry in look_up.entries:
            combination = self._combination(keys, entry)
            number = finite_at(self._statement, entry.number, self._errors)
            if combination in entries:
                self._report(entry.labels[0], "this entry is here twice: keep one")
            elif combination is not None and number is not None:
                entries[combination] = number
        default = finite_at(self._statement, look_up.default, self._errors)
        return None if default is None else Table(keys, tuple(entries.items()), default)

    def _key(self, key: int | Branch) -> int | Test | None:
        if isinstance(key, int):
            column, name = self._earlier_column(key), self._statement.tokens[key]
            if column is None or column in self._columns.categories:
                return column
            self._report(key, f"{name} is a number: as a key, test it, as in `({name} <= 30)`")
            return None
        first = key.tests[0].name
        condition = self._columns.read(self._statement, key)
        if isinstance(condition, Compound):
            self._report(first, "a key is one test, and on a number no == or !=: use several keys")
            return None
        return condition if condition and self._earlier_column(first) is not None else None

    def _combination(self, keys: tuple[int | Test, ...], entry: Entry) -> tuple[int, ...] | None:
        if len(entry.labels) != len(keys):
            message = f"the table has {len(keys)} key(s), and this entry has {len(entry.labels)}"
            self._report(entry.labels[0], f"{message}: give one value for each, in parentheses")
            return None
        read = [self._position(key, token) for key, token in zip(keys, entry.labels, strict=True)]
        positions = tuple(position for position in read if position is not None)
        return positions if len(positions) == len(read) else None

    def _position(self, key: int | Test, token: int) -> int | None:
        if isinstance(key, int):
            return self._columns.categories[key].find(self._statement, token, self._errors)
        written = self._statement.tokens[token]
        if written in ("false", "true"):
            return int(written == "true")
        self._report(token, "this key is a test: write true or false")
        return None
