"""The training options, checked once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from treegen.errors import TreegenError, did_you_mean
from treegen.ir import Label

ALGORITHMS = ("id3", "c4.5", "cart")
CRITERIA = ("entropy", "gain-ratio", "gini", "variance")
PRUNINGS = ("none", "error-based", "cost-complexity", "reduced-error")
BINNINGS = ("width", "quantile")
IMPUTATIONS = ("mean", "mode")

_CHOICES = {
    "algorithm": ALGORITHMS,
    "criterion": CRITERIA,
    "prune": PRUNINGS,
    "binning": BINNINGS,
    "impute": IMPUTATIONS,
}
_LEAST_COUNT = {
    "max_depth": 0,
    "min_samples_split": 2,
    "min_samples_leaf": 1,
    "max_leaves": 1,
    "bins": 2,
    "seed": 0,
    "threads": 1,
}
_FOR_CLASSES = ("class_weight", "costs", "unseen_label")
_PRUNING_OF = {
    "confidence": "error-based",
    "ccp_alpha": "cost-complexity",
    "validation": "reduced-error",
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """None leaves the choice to the algorithm. docs/learners.md describes each."""

    algorithm: str = "cart"
    criterion: str | None = None
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int | None = None
    min_weight_fraction_leaf: float = 0.0
    min_gain: float = 0.0
    max_leaves: int | None = None
    prune: str | None = None
    confidence: float | None = None
    ccp_alpha: float | str | None = None
    validation: Any = None  # a share of the rows, or a table
    bins: int | None = None
    binning: str | None = None
    impute: str | None = None
    unseen_label: Label | None = None
    class_weight: str | Mapping[Label, float] | None = None
    costs: Mapping[tuple[Label, Label], float] | None = None
    trace: bool = False
    seed: int = 0
    threads: int | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """From a user's values, of which None means the default."""
        values = {name: value for name, value in given.items() if value is not None}
        if isinstance(values.get("impute"), bool):
            values["impute"] = "mean" if values["impute"] else None
        for name in _CHOICES.keys() & values.keys():
            if isinstance(values[name], str):
                values[name] = values[name].lower().replace("_", "-").replace("c45", "c4.5")
        return cls(**values)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        for name, least in _LEAST_COUNT.items():
            check_count(name, getattr(self, name), least)
        if not (is_number(self.min_gain) and self.min_gain >= 0):
            raise TreegenError(f"min_gain must be a number of at least 0, not {self.min_gain!r}")
        share = self.min_weight_fraction_leaf
        if not (is_number(share) and 0 <= share <= 0.5):
            raise TreegenError(f"min_weight_fraction_leaf must be from 0 to 0.5, not {share!r}")
        if self.binning and not self.bins:
            raise TreegenError("binning needs bins, the number of them")
        if self.algorithm == "c4.5" and self.criterion == "variance":
            raise TreegenError("C4.5 only classifies: for a regression use the algorithm cart")
        self._check_pruning()
        if self.criterion == "variance" and self._for_classes:
            raise TreegenError(f"{self._for_classes} needs classes, and variance is for regression")

    def _check_pruning(self) -> None:
        confidence, alpha = self.confidence, self.ccp_alpha
        if confidence is not None and not (is_number(confidence) and 0 < confidence <= 0.5):
            raise TreegenError(f"confidence must be above 0 and at most 0.5, not {confidence!r}")
        if alpha not in (None, "cv") and not (is_number(alpha) and float(alpha or 0) >= 0):
            raise TreegenError(f"ccp_alpha must be a number of at least 0, or cv, not {alpha!r}")
        if isinstance(self.validation, Real):
            check_share("validation", self.validation)
        for name, pruning in _PRUNING_OF.items():
            if getattr(self, name) is not None and pruning != self.pruning:
                raise TreegenError(
                    f"{name} belongs to {pruning} pruning, but the other options ask for "
                    f"prune={self.pruning}"
                )

    @property
    def pruning(self) -> str:
        implied = [way for name, way in _PRUNING_OF.items() if getattr(self, name) is not None]
        usual = "error-based" if self.algorithm == "c4.5" else "none"
        return self.prune or [*implied, usual][0]

    @property
    def task(self) -> str | None:
        """What the options leave of the choice between classification and regression."""
        if self.task_setter is None:
            return None
        return "regression" if self.criterion == "variance" else "classification"

    @property
    def task_setter(self) -> str | None:
        """The option that settles the task, for messages."""
        if self.criterion:
            return f"the criterion {self.criterion}"
        return f"the algorithm {self.algorithm}" if self.algorithm != "cart" else self._for_classes

    @property
    def _for_classes(self) -> str | None:
        if self.pruning == "error-based":
            return "error-based pruning"
        given = [name for name in _FOR_CLASSES if getattr(self, name) is not None]
        return given[0] if given else None

    def criterion_for(self, *, has_classes: bool) -> str:
        usual = {"id3": "entropy", "c4.5": "gain-ratio", "cart": "gini"}[self.algorithm]
        return self.criterion or (usual if has_classes else "variance")


OPTION_NAMES = tuple(field.name for field in fields(Options))


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        hint = did_you_mean(str(value), choices)
        raise TreegenError(f"{name} must be one of {', '.join(choices)}, not {value!r}.{hint}")


def check_count(name: str, value: Any, least: int) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if value is not None and not (whole and value >= least):
        raise TreegenError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_share(name: str, value: Any) -> None:
    if value is not None and not (is_number(value) and 0 < value < 1):
        raise TreegenError(f"{name} must be a share between 0 and 1, such as 0.25, not {value!r}")
