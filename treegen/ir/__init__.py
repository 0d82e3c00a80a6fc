"""The model, its validation and the reference evaluator."""

from treegen.ir.conditions import Compound, Condition, Cut, Member, Test
from treegen.ir.features import Feature, Label
from treegen.ir.model import Model
from treegen.ir.tree import Leaves, Tree

__all__ = [
    "Compound",
    "Condition",
    "Cut",
    "Feature",
    "Label",
    "Leaves",
    "Member",
    "Model",
    "Test",
    "Tree",
]
