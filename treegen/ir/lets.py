"""Columns that a model derives from its inputs. They decide branches, so they are bit-exact."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from treegen.ir.conditions import Test
from treegen.ir.expressions import Expression, reads_of

if TYPE_CHECKING:
    from treegen.ir.model import Model


@dataclass(frozen=True)
class Table:
    """A number for each listed combination of categories and of tests' answers.

    Other combinations get the default, unseen categories among them. A missing category gives a
    missing value.
    """

    keys: tuple[int | Test, ...]  # a categorical column, or a test
    # For each key, a category's position or a test's answer as 0 or 1; then the number.
    entries: tuple[tuple[tuple[int, ...], float], ...]
    default: float


@dataclass(frozen=True)
class Let:
    """A numeric column. Like an input, it is rounded to the model's precision."""

    name: str
    value: Expression | Table  # of the inputs and earlier lets

    @property
    def operands(self) -> list[int]:
        """The columns that it reads."""
        if isinstance(self.value, Table):
            return [key if isinstance(key, int) else key.feature for key in self.value.keys]
        return reads_of(self.value)


def sources_of(model: "Model") -> list[frozenset[int]]:
    """By column: itself, and every column that it is derived from."""
    found = [frozenset([column]) for column in range(len(model.features))]
    for let in model.lets:
        found.append(frozenset([len(found)]).union(*(found[each] for each in let.operands)))
    return found


def inputs_behind(model: "Model") -> list[list[int]]:
    """By column: the features that it is, or is derived from."""
    return [sorted(n for n in each if n < len(model.features)) for each in sources_of(model)]
