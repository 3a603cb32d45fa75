"""Replace a file so that it appears whole or not at all, and so that editors take turns."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from naively.files.scratch import naming_a_full_disk

OWNER_ONLY = 0o600


@contextmanager
def replacing(path: str | os.PathLike[str], private: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` if the block ends well.

    It keeps the old file's owner, and its mode too unless it is to be `private`.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device stays one
        with open(path, "wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    old = target.stat() if target.exists() else None
    mode = OWNER_ONLY if private or old else 0o666
    try:
        with (
            naming_a_full_disk(Path(path)),
            open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file,
        ):
            yield file
            file.flush()
            if old:
                _hand_over(file.fileno(), old, OWNER_ONLY if private else old.st_mode)
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (draft, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def taking_turns(
    path: str | os.PathLike[str], reads_it: bool = True, patience: float = -1
) -> Iterator[None]:
    """Wait for others that edit a file. Readers need not, since it is replaced in one step.

    A writer that does not read the file needs its turn only if the file has ever had an editor.
    With a `patience` in seconds, a longer wait raises TimeoutError.
    """
    lock = f"{os.path.realpath(path)}.lock"
    if not reads_it and not os.path.exists(lock):
        yield
        return
    from filelock import FileLock

    with FileLock(lock, timeout=patience):
        _share_lock(lock, path)
        try:
            yield
        finally:
            _share_lock(lock, path)  # the file may be new


def _share_lock(lock: str, path: str | os.PathLike[str]) -> None:
    """A lock that root made must not shut the file's owner out."""
    with suppress(OSError):
        descriptor = os.open(lock, os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0))
        with open(descriptor, "rb"):
            share_like(descriptor, path)


def share_like(descriptor: int, path: str | os.PathLike[str]) -> None:
    """Give a file that goes with `path` the same access, and let its owner write to it."""
    like = os.stat(path)
    _hand_over(descriptor, like, like.st_mode | OWNER_ONLY)


def sync_folder_of(path: str | os.PathLike[str]) -> None:
    """Make a file's new name, as well as its content, outlast a power cut."""
    if os.name == "posix":
        descriptor = os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _hand_over(descriptor: int, like: os.stat_result, mode: int) -> None:
    """Give an open file another's owner and group, as far as this user may, and a mode."""
    if os.name != "posix":
        return
    for owner, group in ((-1, like.st_gid), (like.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    if os.fstat(descriptor).st_gid != like.st_gid:  # this group gets only what everyone had
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    os.fchmod(descriptor, stat.S_IMODE(mode))
