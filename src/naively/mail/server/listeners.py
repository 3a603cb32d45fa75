"""Open the sockets, for only those who should reach them."""

import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from naively.errors import InputError

_LOOPBACK = "127.0.0.1"
_BACKLOG = 1024  # a burst of deliveries waits here
_OWNER_AND_GROUP = 0o660


class Listener(NamedTuple):
    socket: socket.socket
    name: str
    may_teach: bool


@contextmanager
def listening(path: Path | None, group: str | None, port: int | None) -> Iterator[list[Listener]]:
    with ExitStack() as stack:
        listeners = []
        if port is not None:
            # Every local user can reach a port, and a lesson changes what mail gets through.
            tcp = stack.enter_context(_tcp_socket(port))
            listeners.append(Listener(tcp, f"{_LOOPBACK}:{tcp.getsockname()[1]}", False))
        if path is not None:
            unix = stack.enter_context(_unix_socket(path, group))
            listeners.append(Listener(unix, str(path), True))
        yield listeners


def _tcp_socket(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port), backlog=_BACKLOG)
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}."
        ) from None


@contextmanager
def _unix_socket(path: Path, group: str | None) -> Iterator[socket.socket]:
    if not hasattr(socket, "AF_UNIX"):
        raise InputError("This system has no Unix sockets. Use --port.")
    with socket.socket(socket.AF_UNIX) as listener:
        usual = os.umask(0o177)  # it is never open to others, even for a moment
        try:
            _clear(path)
            listener.bind(str(path))
        except OSError as error:
            raise InputError(f"Cannot listen on {path}: {error.strerror or error}.") from None
        finally:
            os.umask(usual)
        bound = path.stat()
        try:
            if group is not None:
                _share(path, group)
            listener.listen(_BACKLOG)
            yield listener
        finally:
            with suppress(OSError):
                if os.path.samestat(path.stat(), bound):  # and not a later server's
                    path.unlink()


def _clear(path: Path) -> None:
    """Remove the socket that a killed server left, and nothing else."""
    if not os.path.lexists(path):
        return
    if not path.is_socket():
        raise InputError(f"{path} exists and is not a socket. Choose another path.")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1.0)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink()
            return
    raise InputError(f"A server is already listening on {path}.")


def _share(path: Path, group: str) -> None:
    try:
        shutil.chown(path, group=int(group) if group.isdecimal() else group)
    except (LookupError, OverflowError):
        raise InputError(f"There is no group {group!r}.") from None
    except PermissionError:
        raise InputError(f"Only a member of {group!r} can give the socket to that group.") from None
    path.chmod(_OWNER_AND_GROUP)
