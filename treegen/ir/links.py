"""The functions that turn scaled raw scores, [rows, scores], into outputs."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from treegen.ir.floats import Floats

Link = Literal["identity", "sigmoid", "softmax", "exp", "softplus", "signed_square", "step"]


def _softmax(scores: Floats) -> Floats:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


LINKS: dict[Link, Callable[[Floats], Floats]] = {
    "identity": lambda scores: scores,
    "sigmoid": lambda scores: 1 / (1 + np.exp(-scores)),
    "softmax": _softmax,
    "exp": np.exp,
    "softplus": lambda scores: np.logaddexp(scores, 0),
    "signed_square": lambda scores: scores * np.abs(scores),
    "step": lambda scores: (scores > 0).astype(np.float64),
}
