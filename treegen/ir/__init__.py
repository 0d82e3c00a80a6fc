"""The model, its validation and the reference evaluator."""

from treegen.ir.comments import Comment
from treegen.ir.conditions import Compound, Condition, Cut, Member, Test
from treegen.ir.features import Feature, Label
from treegen.ir.lets import Let, Table
from treegen.ir.model import Model
from treegen.ir.output import Formula, Link, Output, Sum
from treegen.ir.requirements import Monotonic, Requirement
from treegen.ir.tree import Leaves, Tree

__all__ = [
    "Comment",
    "Compound",
    "Condition",
    "Cut",
    "Feature",
    "Formula",
    "Label",
    "Leaves",
    "Let",
    "Link",
    "Member",
    "Model",
    "Monotonic",
    "Output",
    "Requirement",
    "Sum",
    "Table",
    "Test",
    "Tree",
]
