"""Write a file so that it appears whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str], private: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` if the block ends well."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device stays one
        with open(path, "wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    kept_mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    mode = 0o600 if private or kept_mode is not None else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if kept_mode is not None and not private:
            draft.chmod(kept_mode)
        draft.replace(target)
    except OSError as error:
        if error.filename in (draft, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
