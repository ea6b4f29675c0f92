"""Starting the listeners, and stopping them once their requests are done."""

import asyncio
import gc
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import uvicorn

from tallybayes.jit.memory import return_freed_arrays
from tallybayes.pipeline.answers import spam
from tallybayes.pipeline.log import note
from tallybayes.pipeline.stored.live import LiveModel
from tallybayes.serve import limits
from tallybayes.serve.access import Access, Port, bound
from tallybayes.serve.connections import HttpConnection
from tallybayes.serve.http import application
from tallybayes.serve.service import Service, keep_warnings_from_the_log
from tallybayes.serve.spamd import Spamd, SpamdConnection

_BACKLOG = 1024


def serve(
    model: Path, http: Port | None, spamd: Port | Path | None, access: Access, learns: bool, spam_class: str | None
) -> None:
    """Answer requests until SIGTERM or SIGINT. This takes over the process's signals and warnings."""
    access.check_addresses(http, spamd)
    keep_warnings_from_the_log()
    return_freed_arrays()
    with ExitStack() as stack:
        web, mail = (stack.enter_context(bound(address)) if address else None for address in (http, spamd))
        live = LiveModel(model, learns)
        if spamd:
            spam.check_model(live.model, spam_class)
        # Whenever the event loop makes a system call, it waits this long for a thread that is busy with a large batch.
        sys.setswitchinterval(0.0002)
        gc.collect()
        gc.freeze()  # Otherwise each full collection walks through all of Numba, and stalls every request.
        gc.set_threshold(20_000)  # A request's objects are freed by their counts.
        service = Service(live)
        try:
            _Server(service, access, web, mail, spam_class).run([web] if web else [])
        finally:
            service.close()
        with suppress(TimeoutError):  # The command that holds the file takes the journal in itself.
            live.save(limits.SECONDS_TO_WAIT)
    note("Stopped.")


class _Server(uvicorn.Server):
    """Uvicorn's server, with spamd's listener in the same event loop."""

    def __init__(
        self, service: Service, access: Access, web: socket.socket | None, mail: socket.socket | None,
        spam_class: str | None,
    ) -> None:  # fmt: skip
        config = uvicorn.Config(
            application(service, access), http=HttpConnection, ws="none", lifespan="off", backlog=_BACKLOG,
            proxy_headers=False, server_header=False, access_log=False, log_config=None, log_level="critical",
        )  # fmt: skip
        super().__init__(config)
        self._service, self._web, self._mail = service, web, mail
        self._spamd = Spamd(service, access, spam_class)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        places = [f"http://{_name(self._web)}"] if self._web else []
        if self._mail:
            create = asyncio.get_running_loop().create_server
            self.servers.append(await create(lambda: SpamdConnection(self._spamd), sock=self._mail, backlog=_BACKLOG))
            places.append(f"spamd {_name(self._mail)}")
        self._tasks = [asyncio.create_task(work) for work in (self._service.follow_file(), self._keep_time())]
        learning = "It learns." if self._service.live.learns else "It does not learn (see --allow-learn)."
        note(f"Ready on {' and '.join(places)} with {self._service.live.path}. {learning}")
        _tell_systemd(b"READY=1")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        _tell_systemd(b"STOPPING=1")
        for server in self.servers:
            server.close()
        await asyncio.sleep(0.05)  # Requests that were sent before the signal may not have been read yet.
        await super().shutdown(sockets)
        while self._spamd.connections and not self.force_exit:
            await asyncio.sleep(0.02)
        for task in self._tasks:
            task.cancel()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # Uvicorn would raise the signal again as it ends, before the model is saved.
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, self.handle_exit)
        yield

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(limits.SECONDS_TO_SEND / 30)
            connections: list[Any] = [*self.server_state.connections, *self._spamd.connections]
            for connection in connections:
                connection.check_time(time.monotonic())


def _name(listener: socket.socket) -> str:
    name = listener.getsockname()
    return str(Port(*name[:2]) if isinstance(name, tuple) else name)


def _tell_systemd(state: bytes) -> None:
    """For a unit with `Type=notify`."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(state, "\0" + address[1:] if address.startswith("@") else address)
