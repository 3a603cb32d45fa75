"""Give each client a thread, within limits on their number and on how long they may take."""

import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from selectors import EVENT_READ, DefaultSelector
from threading import BoundedSemaphore, Lock, Thread
from typing import NoReturn

from naively.mail.server.listeners import Listener
from naively.mail.server.protocol import RefusalError, read_request
from naively.mail.server.service import Service

MAX_CONNECTIONS = 64
PATIENCE = 30.0  # seconds for a client to send its whole request, and again to take the reply
CROWDED_PATIENCE = 2.0  # the same, for the slowest client, while others wait for a connection
_TICK = 0.25  # seconds between looks at the clock


class _Clients:
    """The connections in use, and since when the server has been waiting for each."""

    def __init__(self) -> None:
        self._room = BoundedSemaphore(MAX_CONNECTIONS)
        self._since: dict[socket.socket, float] = {}  # oldest first
        self._lock = Lock()

    @contextmanager
    def awaiting(self, connection: socket.socket) -> Iterator[None]:
        with self._lock:
            self._since[connection] = time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                self._since.pop(connection, None)

    def drop_slowest(self, patience: float) -> bool:
        """Hang up on the slowest client if it is late, which wakes and ends its thread."""
        with self._lock:
            slowest = next(iter(self._since), None)
            if slowest is None or time.monotonic() - self._since[slowest] < patience:
                return False
            del self._since[slowest]
            with suppress(OSError):
                slowest.shutdown(socket.SHUT_RDWR)
            return True

    def take_room(self) -> None:
        while not self._room.acquire(blocking=False):
            self.drop_slowest(CROWDED_PATIENCE)
            if self._room.acquire(timeout=_TICK):
                return

    def give_back_room(self) -> None:
        self._room.release()

    def wait_for_all(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        for _ in range(MAX_CONNECTIONS):
            self._room.acquire(timeout=max(deadline - time.monotonic(), 0))


def serve_forever(listeners: Sequence[Listener], service: Service) -> NoReturn:
    """When a signal ends this, the requests in progress get a moment to finish."""
    clients = _Clients()
    try:
        _accept(listeners, service, clients)
    finally:
        clients.wait_for_all(CROWDED_PATIENCE)


def _accept(listeners: Sequence[Listener], service: Service, clients: _Clients) -> NoReturn:
    with DefaultSelector() as selector:
        for listener in listeners:
            listener.socket.setblocking(False)
            selector.register(listener.socket, EVENT_READ, listener)
        while True:
            for key, _ in selector.select(_TICK):
                with suppress(BlockingIOError, ConnectionError):  # the client has left already
                    connection, _ = key.data.socket.accept()
                    clients.take_room()
                    task = connection, key.data.may_teach, service, clients
                    Thread(target=_attend, args=task, daemon=True).start()
            while clients.drop_slowest(PATIENCE):
                pass


def _attend(
    connection: socket.socket, may_teach: bool, service: Service, clients: _Clients
) -> None:
    try:
        with connection, suppress(ConnectionError):
            connection.setblocking(True)
            try:
                with clients.awaiting(connection), connection.makefile("rb") as stream:
                    if not stream.peek(1):  # a monitor that only connects is no error
                        return
                    request = read_request(stream)
                answer = service.answer(request, may_teach)
            except RefusalError as refusal:
                service.complain(refusal)
                answer = refusal.reply
            with clients.awaiting(connection):
                connection.sendall(answer)
    except Exception as error:
        service.complain(error)
    finally:
        clients.give_back_room()
