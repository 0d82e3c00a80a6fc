"""What the tree operators of both generations are asked to add up."""

from typing import NamedTuple

import numpy as np

from treegen.ir import Tree
from treegen.ir.floats import Floats


class LeafWeights(NamedTuple):
    tree: int  # its number in the model
    first_target: int  # the operator's output column that the first weight adds to
    weights: Floats  # [leaves, width]


def leaf_numbers(tree: Tree) -> Floats:
    return np.arange(len(tree.leaves), dtype=np.float64)[:, None]
