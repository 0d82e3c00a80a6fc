"""All that there is to say about a target. Each target's folder declares one in its `__init__`."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from treegen.exporters.running import Outcome
from treegen.ir import Model
from treegen.ir.floats import Floats

Runner = Callable[[Model, Path, Floats], list[Outcome]]
Case = tuple[Model, Path, Floats]


class Rendered(NamedTuple):
    content: bytes
    notes: tuple[str, ...] = ()  # for the user: sizes, or the bound of a lossy option


@dataclass(frozen=True)
class Option:
    """A keyword of `treegen.export`, and with dashes a flag of the commands that write files."""

    name: str
    help: str
    kind: type[str | int | bool] = str
    choices: tuple[str, ...] = ()
    is_repeatable: bool = False


NAME = Option("name", "The namespace or prefix in the code.  [default: the file's stem]")


@dataclass(frozen=True)
class Target:
    suffix: str
    render: Callable[..., Rendered]  # of the model, with each option as a keyword
    run: Runner | None = None  # None for a file that makes no predictions
    options: tuple[Option, ...] = ()
    # What `verify` exports when it is given no files: the options of each form, by its name.
    forms: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    # True if the file is the model's source. Any other target is given an `UnreadFeature`, whose
    # categories are `()`, for each categorical feature that no test reads.
    is_source: bool = False
    shows_policy: bool = False  # true if it is given the whole model too, for costs and claims
    omits_zeros: bool = False  # true if a leaf's scores of 0 take no room in the file
    # What the file would change on the user's rows: of the model and the rows, and the options.
    notes_on_rows: Callable[..., list[str]] | None = None
    # A pattern that tells treegen's files from other people's, which are not replaced.
    signature: bytes = rb"\A(?:.*\n){0,2}.*(?:Generated|Code generated) by treegen"
    # `run` for several files of different names, where that saves compilations or processes.
    run_all: Callable[[Sequence[Case]], list[list[Outcome]]] | None = None
    run_options: tuple[Option, ...] = ()  # keywords of `verify` that `run` takes, such as a server


def deferred(name: str) -> Callable[..., Any]:
    """Calls `treegen.exporters.MODULE:FUNCTION`, which loads only then, so `--help` stays quick."""

    def call(*arguments: Any, **options: Any) -> Any:
        return pkgutil.resolve_name(f"treegen.exporters.{name}")(*arguments, **options)

    return call
