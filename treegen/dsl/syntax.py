"""The syntax tree of a statement.

A node refers to tokens by their position in the statement, so all statements of one shape, such as
`if NAME <= NUMBER:`, share one tree.
"""

from typing import NamedTuple

from treegen.ir.conditions import Join

FORMATS = (1, 2)
INDENT = "    "  # as treegen writes it

Amounts = tuple[tuple[int, int], ...]  # `{key: number, ...}`


class Declaration(NamedTuple):
    """`feature` or `target`. The name is token 1."""

    labels: tuple[int, ...] | None  # None for `number`


class Setting(NamedTuple):
    """`format`, `precision`, or a rule of an ensemble. Without amounts, the value is token 1."""

    amounts: Amounts | None


class TreeStart(NamedTuple):
    output: int | None  # what follows `for`


class Test(NamedTuple):
    name: int
    operator: str
    labels: tuple[int, ...]


class Branch(NamedTuple):
    """`if`, `elif` or `else`."""

    condition: tuple[Test | Join, ...]  # in postfix order; empty for `else`


class Leaf(NamedTuple):
    value: int | None
    amounts: Amounts | None
    weight: int | None


class CommentLine(NamedTuple):
    """A blank line, or a comment on a line of its own."""


class Broken(NamedTuple):
    """Tokens that are no statement."""

    token: int  # the first that does not fit; one past the last if the statement ends early


Syntax = Declaration | Setting | TreeStart | Branch | Leaf | CommentLine | Broken
