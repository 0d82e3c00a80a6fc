"""Reading model files, and writing files whole or not at all."""

import os
import shutil
import signal
import stat
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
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


def real_path(path: PathLike) -> Path:
    """Where links lead, since a file is written through a link and not over it."""
    return Path(os.path.realpath(path))


def check_writable(path: Path, *, force: bool = False) -> None:
    """Refuse now what `write_files` would refuse after the work."""
    with naming_the_file(path):
        real = real_path(path)
        with suppress(FileNotFoundError):
            mode = real.stat().st_mode
            if not stat.S_ISREG(mode):
                raise TreegenError(f"{path}: this is not a regular file")
            # The system lets root write anything, but the mode still says what was meant.
            if not force and not (mode & 0o222 and os.access(real, os.W_OK)):
                raise TreegenError(f"{path}: the file is read-only, so it was left as it is")
        folder = next(parent for parent in real.parents if parent.exists())
        if not os.access(folder, os.W_OK | os.X_OK):
            raise TreegenError(f"{path}: there is no permission to write in {folder}")


def write_files(contents: Mapping[Path, bytes], *, force: bool = False) -> None:
    """Write every file beside its place first, so that a failure leaves all the old ones."""
    for path in contents:
        check_writable(path, force=force)
    drafts: dict[Path, Path] = {}
    with _uninterrupted():
        try:
            for path, content in contents.items():
                with naming_the_file(path):
                    drafts[path] = _draft_for(path)
                    drafts[path].write_bytes(content)
            for path, draft in drafts.items():
                with naming_the_file(path):
                    _put_in_place(draft, real_path(path))
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A file to write at leisure. It takes the place of `path` if the block ends well."""
    with naming_the_file(path):
        draft = _draft_for(path)
        try:
            draft.touch()
            if path.exists():  # before the content, which may be private
                draft.chmod(stat.S_IMODE(path.stat().st_mode) | stat.S_IRUSR | stat.S_IWUSR)
            yield draft
            with _uninterrupted():
                _put_in_place(draft, real_path(path))
        finally:
            draft.unlink(missing_ok=True)


def _draft_for(path: Path) -> Path:
    folder = real_path(path).parent
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f".treegen-{uuid.uuid4().hex}"


def _put_in_place(draft: Path, path: Path) -> None:
    """By renaming, which readers never see half done, unless that loses a link or the owner."""
    if path.exists():
        old = path.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):
                os.chown(draft, old.st_uid, old.st_gid)
        new = draft.stat()
        is_alike = old.st_nlink == 1 and (new.st_uid, new.st_gid) == (old.st_uid, old.st_gid)
        if not is_alike and os.access(path, os.W_OK):
            shutil.copyfile(draft, path)
            return
        shutil.copymode(path, draft)
    draft.replace(path)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and a request to stop take effect after the block."""
    held: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():  # only it is interrupted
        for stop in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(stop) is not None:  # one set outside Python cannot be put back
                handlers[stop] = signal.signal(stop, lambda number, _: held.append(number))
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in held:
            signal.raise_signal(number)
