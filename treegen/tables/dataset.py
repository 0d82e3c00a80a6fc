"""A table as the learners take it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Feature, Label
from treegen.ir.floats import Floats, Ints

# Numbers as they came, with NaN for missing; or positions in the feature's list, with -1.
Column = NDArray[np.float32] | Floats | Ints


@dataclass(frozen=True, eq=False)
class Dataset:
    """At least one row and one feature. Every row has a target."""

    features: tuple[Feature, ...]
    columns: tuple[Column, ...]  # one for each feature; may be strided views of the user's frame
    target: str
    classes: tuple[Label, ...] | None
    answers: Ints | Floats  # positions in `classes`, or finite values
    weights: Floats | None = None  # finite and not negative

    def __len__(self) -> int:
        return len(self.answers)
