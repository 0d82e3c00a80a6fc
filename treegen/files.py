"""Reading model files, and writing files whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from treegen.errors import TreegenError
from treegen.limits import MAX_MODEL_FILE_BYTES, check_limit

PathLike = str | os.PathLike[str]


@contextmanager
def naming_the_file(path: PathLike) -> Iterator[None]:
    """Turn the system's complaint about a file into ours."""
    try:
        yield
    except OSError as error:
        raise TreegenError(f"{path}: {error.strerror or error}") from None


def read_model_file(path: PathLike) -> bytes:
    with naming_the_file(path):
        check_limit(Path(path).stat().st_size, MAX_MODEL_FILE_BYTES, f"{path}: the size in bytes")
        return Path(path).read_bytes()


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its place first, so that a failure leaves all the old ones."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            with naming_the_file(path):
                real = path.resolve()  # write through a link, not over it
                if real.exists() and not real.is_file():
                    raise TreegenError(f"{path}: this is not a regular file")
                staged[path] = real.with_name(f".treegen-{uuid.uuid4().hex}")
                staged[path].write_bytes(content)
                if real.exists():
                    shutil.copymode(real, staged[path])
        for path, copy in staged.items():
            with naming_the_file(path):
                copy.replace(path.resolve())
    finally:
        for copy in staged.values():
            if copy.exists():
                copy.unlink()
