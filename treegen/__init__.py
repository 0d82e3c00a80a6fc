"""Decision trees as source code. What `__all__` lists, and `treegen.sklearn`, is the public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from treegen.errors import TreegenError, TreegenWarning

if TYPE_CHECKING:
    from treegen.analysis.check import check
    from treegen.analysis.diff import diff
    from treegen.analysis.evaluation import evaluate
    from treegen.analysis.explain import explain
    from treegen.analysis.refit import refit
    from treegen.analysis.rules import rules
    from treegen.analysis.simplify import simplify
    from treegen.compiling import compile
    from treegen.dsl.formatter import fmt
    from treegen.exporting import export
    from treegen.importers.objects import convert
    from treegen.ir import Feature, Model
    from treegen.learn.ranking import rank
    from treegen.learn.training import train
    from treegen.loading import load
    from treegen.proofs.proving import prove
    from treegen.verification.verify import verify

__version__ = "0.2.0"

__all__ = [
    "Feature",
    "Model",
    "TreegenError",
    "TreegenWarning",
    "check",
    "compile",
    "convert",
    "diff",
    "evaluate",
    "explain",
    "export",
    "fmt",
    "load",
    "prove",
    "rank",
    "refit",
    "rules",
    "simplify",
    "train",
    "verify",
]

# Each loads on first use, so that nobody waits for pandas, numba or onnx without needing them.
_HOME_OF = {
    "Feature": "ir",
    "Model": "ir",
    "check": "analysis.check",
    "compile": "compiling",
    "convert": "importers.objects",
    "diff": "analysis.diff",
    "evaluate": "analysis.evaluation",
    "explain": "analysis.explain",
    "export": "exporting",
    "fmt": "dsl.formatter",
    "load": "loading",
    "prove": "proofs.proving",
    "rank": "learn.ranking",
    "refit": "analysis.refit",
    "rules": "analysis.rules",
    "simplify": "analysis.simplify",
    "train": "learn.training",
    "verify": "verification.verify",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("measures", "sklearn"):
            return import_module(f"treegen.{name}")
        if name not in _HOME_OF:
            raise AttributeError(f"module 'treegen' has no attribute {name!r}")
        return getattr(import_module(f"treegen.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "measures", "sklearn"]
