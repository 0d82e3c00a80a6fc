"""The model, its validation, the reference evaluator, and the views that targets share."""

from treegen.ir.conditions import Compound, Condition, Cut, Member, Test
from treegen.ir.errors import TreegenError, TreegenWarning
from treegen.ir.features import Feature, Label
from treegen.ir.leaves import Leaves
from treegen.ir.model import Model
from treegen.ir.tree import Tree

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
    "TreegenError",
    "TreegenWarning",
]
