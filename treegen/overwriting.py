"""Replacing files without losing anyone's work.

A changed threshold leaves no trace in a file, so treegen keeps a receipt for what it writes: an
empty file in the user's cache, named by a digest. A file without a receipt may hold work done by
hand, and is copied before it is replaced. Losing the cache therefore costs only a needless copy.

Text that treegen carries over from an edited file is still somebody's work. Its receipt names that
*origin*, and holds only when the file is written again from the same one.
"""

import hashlib
import mmap
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import platformdirs

from treegen.errors import TreegenError
from treegen.files import check_writable, drafting, naming_the_file, real_path, write_files

GENERATED = ""  # the origin of what holds nothing written by hand


class Replacement(NamedTuple):
    content: bytes
    origin: str = GENERATED
    is_edit: bool = False  # true if it is the old file with only the changes that were asked for


def origin_of_text_from(path: Path, destination: Path) -> str:
    """For a file that will hold the text of `path`."""
    with naming_the_file(path):
        if _is_unedited(path, _digest_of_file(path), GENERATED):
            return unknown_origin(destination)
    return f"from {real_path(path)}"


def unknown_origin(destination: Path) -> str:
    """Vouches for this file alone, and not for another with the same bytes, which may be edited."""
    return f"at {real_path(destination)}"


def check_replaceable(
    path: Path, signature: bytes, inputs: Iterable[Path] = (), *, force: bool = False
) -> None:
    """`signature` is a pattern that is found in whatever treegen writes in this format."""
    check_writable(path, force=force)
    if force or not path.exists():
        return
    remedy = "Name another file, or pass --force (force=True) to replace it and keep a copy"
    with naming_the_file(path):
        if _is_among(path, inputs):
            raise TreegenError(f"{path}: this file is also an input. {remedy}")
        is_foreign = _holds(path, rb"\S") and not _holds(path, signature)
        if is_foreign and not _is_unedited(path, _digest_of_file(path), GENERATED):
            raise TreegenError(f"{path}: treegen did not write this file. {remedy}")


def replace_files(
    files: Mapping[Path, Replacement], inputs: Collection[Path] = (), *, force: bool = False
) -> dict[Path, Path]:
    """Write all the files or none. Returns where the copy is, for each that needed one."""
    copies, changed = {}, []
    for path, new in files.items():
        check_writable(path, force=force)
        with naming_the_file(path):
            old = path.read_bytes() if path.exists() else b""
            if _digest(old) == _digest(new.content):
                continue
            changed.append(path)
            if new.is_edit or not old.strip():
                continue
            if _is_among(path, inputs) or not _is_unedited(path, _digest(old), new.origin):
                copies[path] = _copy(path, old)
    write_files({path: new.content for path, new in files.items()}, force=force)
    for path, new in files.items():
        if path in changed or new.origin == GENERATED:
            _keep_receipt(_digest(new.content), new.origin)
    return copies


def replace_by_writing(
    path: Path,
    write: Callable[[Path], None],
    signature: bytes,
    inputs: Collection[Path] = (),
    *,
    force: bool = False,
) -> Path | None:
    """The same rules for one file that is too large to hold. Returns where its copy is, if any."""
    check_replaceable(path, signature, inputs, force=force)
    copy = None
    with drafting(path) as draft:
        write(draft)
        new = _digest_of_file(draft)
        if path.exists() and _holds(path, rb"\S") and (old := _digest_of_file(path)) != new:
            is_precious = _is_among(path, inputs) or not _is_unedited(path, old, GENERATED)
            copy = _copy(path, path.read_bytes()) if is_precious else None
    _keep_receipt(new, GENERATED)
    return copy


def copy_note(copy: Path) -> str:
    return f"the old file may hold edits made by hand, so it was kept as {copy}"


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return any(other.exists() and path.samefile(other) for other in others)


def _copy(path: Path, content: bytes) -> Path:
    """An earlier copy is never replaced."""
    names = (f"{path.name}{f'.{number}' * (number > 1)}.bak" for number in count(1))
    for copy in map(path.with_name, names):
        if copy.is_file() and not copy.samefile(path) and copy.read_bytes() == content:
            break
        with suppress(FileExistsError), copy.open("xb") as file:
            shutil.copymode(path, copy)  # before the content, which may be private
            file.write(content)
            break
    return copy


def _holds(path: Path, pattern: bytes) -> bool:
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(re.search(pattern, content))


def _is_unedited(path: Path, digest: bytes, origin: str) -> bool:
    with suppress(OSError):
        origins = (GENERATED, unknown_origin(path), origin)
        return any(_receipt(digest, each).exists() for each in origins)
    return False


def _keep_receipt(digest: bytes, origin: str) -> None:
    receipt = _receipt(digest, origin)
    with suppress(OSError):  # a read-only home
        receipt.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        receipt.touch()


def _receipt(digest: bytes, origin: str) -> Path:
    name = hashlib.sha256(digest + origin.encode(errors="backslashreplace")).hexdigest()
    return platformdirs.user_cache_path("treegen-written") / name


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).digest()  # git may change line ends


def _digest_of_file(path: Path) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20) + file.readline():
            digest.update(piece.replace(b"\r\n", b"\n"))
    return digest.digest()
