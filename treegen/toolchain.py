"""Finding and running compilers and other outside programs."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from treegen.errors import TreegenError

_COMPILERS = {"CC": ("cc", "gcc", "clang"), "CXX": ("c++", "g++", "clang++")}
_SHOWN_LINES = 8


class ToolMissing(TreegenError):
    """A compiler or a runtime is not installed."""


class DidNotRun(TreegenError):
    """The file does not compile or load, crashes, or has another model's interface."""


def find_compiler(variable: str) -> list[str]:
    """The command that `CC` or `CXX` names, or else the first usual compiler on the PATH."""
    written = os.environ.get(variable, "")
    # On Windows a backslash parts folders, and escapes nothing.
    chosen = shlex.split(written.replace("\\", "\\\\") if os.sep == "\\" else written)
    for command in [chosen] if chosen else [[name] for name in _COMPILERS[variable]]:
        if shutil.which(command[0]):
            return command
    tried = chosen[0] if chosen else ", ".join(_COMPILERS[variable])
    raise ToolMissing(f"no compiler found (tried {tried}); install one or set {variable}")


def find_tool(name: str) -> str:
    """The path of a runtime or a compiler that has one usual name."""
    if (path := shutil.which(name)) is None:
        raise ToolMissing(f"{name} is not installed, or not on the PATH")
    return path


def run_program(
    command: Sequence[str | Path],
    failure: str,
    stdin: bytes = b"",
    *,
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
) -> bytes:
    """The program's output. If it fails, `failure` opens the message."""
    done = subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        check=False,
        cwd=folder,
        env={**os.environ, **(variables or {})},
    )
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()[:_SHOWN_LINES]
        raise DidNotRun("\n".join([f"{failure} (exit status {done.returncode})", *lines]))
    return done.stdout
