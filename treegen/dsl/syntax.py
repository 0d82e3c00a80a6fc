"""The syntax tree of a statement.

A node refers to tokens by their position in the statement, so all statements of one shape, such as
`if NAME <= NUMBER:`, share one tree.
"""

from typing import NamedTuple

from treegen.ir.conditions import Join
from treegen.ir.expressions import Apply

FORMATS = (1, 2)
INDENT = "    "  # as treegen writes it

Amounts = tuple[tuple[int, int], ...]  # `{key: number, ...}`


class Declaration(NamedTuple):
    """`feature` or `target`, whose name is token 1; or `read_as_missing`."""

    labels: tuple[int, ...] | None  # None for `number`


class Setting(NamedTuple):
    """`format`, `precision`, or a rule of an ensemble. Without amounts, the value is token 1."""

    amounts: Amounts | None


class TreeStart(NamedTuple):
    output: int | None  # what follows `for`
    key: int | None  # what follows that, in square brackets


class Subject(NamedTuple):
    """A name, or `probability(label)`."""

    name: int
    of_class: int | None = None


class Test(NamedTuple):
    subject: Subject
    operator: str
    labels: tuple[int, ...]

    @property
    def name(self) -> int:
        return self.subject.name


class Branch(NamedTuple):
    """`if`, `elif` or `else`; or a condition within another statement."""

    condition: tuple[Test | Join, ...]  # in postfix order; empty for `else`

    @property
    def tests(self) -> list[Test]:
        return [step for step in self.condition if isinstance(step, Test)]


class Leaf(NamedTuple):
    value: int | None
    amounts: Amounts | None
    weight: int | None


class Cost(NamedTuple):
    truth: int
    predicted: int
    amount: int


class Trend(NamedTuple):
    subject: Subject
    increasing: bool
    feature: int


class Require(NamedTuple):
    when: Branch | None
    claim: Branch | Trend


class Constant(NamedTuple):
    token: int


class Reference(NamedTuple):
    name: int
    key: int | None  # in square brackets


class Call(NamedTuple):
    name: int
    n_operands: int
    points: Amounts | None


Terms = tuple[Constant | Reference | Call | Apply, ...]  # in postfix order


class Definition(NamedTuple):
    """`let`, `value`, `output` or `rank`. What it defines is token 1."""

    terms: Terms


class Entry(NamedTuple):
    labels: tuple[int, ...]
    number: int


class LookUp(NamedTuple):
    """A `let` that is a table."""

    keys: tuple[int | Branch, ...]
    entries: tuple[Entry, ...]
    default: int


class Score(NamedTuple):
    """The name is token 1, and token 3 is `sum` or `mean`."""

    each: int | None  # what follows `for each`
    base: int | Amounts | None


class CommentLine(NamedTuple):
    """A blank line, or a comment on a line of its own."""


class Broken(NamedTuple):
    """Tokens that are no statement."""

    token: int  # the first that does not fit; one past the last if the statement ends early


HeaderSyntax = Declaration | Setting | Cost | Require | Definition | LookUp | Score
Syntax = HeaderSyntax | TreeStart | Branch | Leaf | CommentLine | Broken
