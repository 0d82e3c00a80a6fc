"""`treegen.compile`: native code for this process, from a model or from an exported library."""

import os
from pathlib import Path

from treegen.errors import TreegenError
from treegen.exporters.cpp.library import built_here
from treegen.exporters.drivers import content_of
from treegen.files import PathLike
from treegen.ir import Model
from treegen.ir.model import check_is_model
from treegen.loading import load
from treegen.runtime.native import CompiledModel, open_exported


def compile(model: Model | PathLike, *, n_jobs: int = 1) -> CompiledModel:
    """Build the model's `fast` C++ with the local compiler, or take it from the user's cache.

    As in `export`, each `require` line must be proven. A path may name a model's file, or a `.so`
    that treegen exported. That needs no compiler, and is native code: open only one that you trust.
    """
    if isinstance(model, str | os.PathLike) and Path(model).suffix.lower() == ".so":
        content = content_of(Path(model))
        try:
            return CompiledModel(content, n_jobs, open_exported)
        except TreegenError as error:
            raise TreegenError(f"{model}: {error}") from None
    loaded = load(model) if isinstance(model, str | os.PathLike) else model
    check_is_model(loaded)
    if loaded.requirements:
        from treegen.proofs.proving import insist_on_requirements

        insist_on_requirements(loaded, refusal="the model is not compiled")
    return CompiledModel(loaded, n_jobs, built_here)
