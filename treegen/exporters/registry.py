"""The list of targets."""

from importlib import import_module
from pathlib import Path

from treegen.errors import TreegenError
from treegen.exporters.target import Target

# Each is a folder here whose `__init__` has `TARGETS`.
_FOLDERS = (
    "text",
    "cpp",
    "c99",
    "python",
    "javascript",
    "java",
    "go",
    "rust",
    "sql",
    "onnx",
    "picture",
    "html",
)

TARGETS: dict[str, Target] = {
    target.suffix: target
    for folder in _FOLDERS
    for target in import_module(f"treegen.exporters.{folder}").TARGETS
}
RUN_OPTIONS = {option.name: option for target in TARGETS.values() for option in target.run_options}


def target_of(path: Path) -> Target:
    if path.suffix.lower() not in TARGETS:
        raise TreegenError(
            f"{path}: the suffix picks the format, and must be one of {', '.join(TARGETS)}"
        )
    return TARGETS[path.suffix.lower()]
