"""Uvicorn's HTTP connection, with the limits on headers and on time that it lacks."""

import asyncio
import json
import time
from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tallybayes.serve import limits


class _WholeReplies:
    """A transport that sends a reply's head with its body. Uvicorn's two writes would wake the client twice."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._write, self._head = transport.write, b""
        self.close, self.is_closing = transport.close, transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/1.1 200 "):
            self._head = data
        else:
            self._write(self._head + data)
            self._head = b""


class HttpConnection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._began, self._is_receiving = time.monotonic(), True
        self._replies = _WholeReplies(transport)
        self._unparsed = 0
        """The bytes that have come since some last turned out to be a body, or ended a request."""
        if len(self.connections) > limits.MOST_CONNECTIONS:
            self._refuse(503, f"The server has its limit of {limits.MOST_CONNECTIONS} connections.")

    def data_received(self, data: bytes | memoryview) -> None:
        self._unparsed += len(data)
        super().data_received(data)
        if self._unparsed > limits.MOST_HEADER_BYTES:
            self._refuse(431, f"The headers are over the limit of {limits.MOST_HEADER_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._began, self._is_receiving = time.monotonic(), True

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        if self.scope["method"] != "HEAD":  # No body would follow its head.
            self.cycle.transport = self._replies  # type: ignore[assignment]

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._unparsed, self._is_receiving = 0, False
        super().on_message_complete()

    def check_time(self, now: float) -> None:
        """Close the connection if its request has taken too long. A timer for each request would cost more."""
        if now - self._began > limits.SECONDS_IN_ALL:
            self.transport.abort()
        elif self._is_receiving and now - self._began > limits.SECONDS_TO_SEND:
            self._refuse(408, f"The request took more than the limit of {limits.SECONDS_TO_SEND:g} seconds to arrive.")

    def _refuse(self, status: int, why: str) -> None:
        if not self.transport.is_closing():
            body = json.dumps({"error": why})
            head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: application/json\r\n"
            self.transport.write(f"{head}content-length: {len(body)}\r\nconnection: close\r\n\r\n{body}".encode())
            self.transport.close()
