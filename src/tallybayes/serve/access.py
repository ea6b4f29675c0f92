"""Where the server listens, and who may use it."""

import hmac
import ipaddress
import os
import re
import socket
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from tallybayes.errors import InputError, quoted

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_SHORTEST_TOKEN = 16


class Port(NamedTuple):
    host: str
    number: int

    @classmethod
    def parse(cls, text: str) -> "Port":
        """`HOST:PORT`, `[::1]:PORT`, or a bare port, which is on 127.0.0.1."""
        if not (found := re.fullmatch(r"(?:(?:\[([\w:.%]+)\]|([\w.-]*)):)?([0-9]{1,5})", text)) or int(found[3]) >> 16:
            raise InputError(f"{quoted(text)} is not of the form HOST:PORT, such as 127.0.0.1:8000.")
        host = found[1] or found[2] or "localhost"
        return cls("127.0.0.1" if host == "localhost" else host, int(found[3]))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.number}" if ":" in self.host else f"{self.host}:{self.number}"


def spamd_address(text: str) -> Port | Path:
    """A port, or the path of a Unix socket."""
    return Path(text) if "/" in text or not (":" in text or text.isdigit()) else Port.parse(text)


@dataclass(frozen=True)
class Access:
    """The rules on who may connect. With neither a token nor peers, only this machine may."""

    token: bytes | None = None
    peers: Sequence[Network] = ()

    @classmethod
    def of(cls, token_file: Path | None, peers: Sequence[str]) -> "Access":
        token = token_file.read_bytes().strip() if token_file else None
        if token is not None and not re.fullmatch(rb"[!-~]{%d,1000}" % _SHORTEST_TOKEN, token):
            raise InputError(
                f"{token_file} must hold one token of at least {_SHORTEST_TOKEN} ASCII characters, with no spaces. "
                "Make one with: openssl rand -hex 32"
            )
        try:
            return cls(token, [ipaddress.ip_network(peer, strict=False) for peer in peers])
        except ValueError as error:
            raise InputError(f"--allow-peer takes an address or a network, such as 10.1.0.0/16: {error}.") from None

    def check_addresses(self, http: Port | None, spamd: Port | Path | None) -> None:
        """Refuse to listen where anyone could connect."""
        if http and not is_loopback(http.host) and not self.token:
            raise InputError(f"Other machines can reach {http}, so HTTP there needs a token: give --token-file.")
        if isinstance(spamd, Port) and not is_loopback(spamd.host) and not self.peers:
            raise InputError(f"Other machines can reach {spamd}, so spamd there needs --allow-peer for each client.")

    def allows_peer(self, host: str) -> bool:
        return is_loopback(host) or any(_ip(host) in network for network in self.peers)

    def has_token(self, headers: Mapping[bytes, bytes]) -> bool:
        """Whether a request shows the token, or there is none to show."""
        if self.token is None:
            return True
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        return scheme.lower() == b"bearer" and hmac.compare_digest(given.strip(), self.token)

    def objection(self, headers: Mapping[bytes, bytes]) -> str | None:
        """Why a request may come from a page of another site, if it may."""
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
        if origin is not None and origin.partition(b"://")[2].lower() != host.lower():
            return "Requests from pages of other origins are refused."
        # A site can point its own name at 127.0.0.1, and its pages then count as of the same origin.
        if self.token is None and not _names_this_machine(host):
            return "Without --token-file, the server answers only to localhost or a loopback address."
        return None


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    """A name is not looked up, since what it stands for can change."""
    try:
        return _ip(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(maxsize=16)
def _names_this_machine(header: bytes) -> bool:
    return is_loopback(re.sub(r":[0-9]*$", "", header.decode("latin-1")).strip("[]"))


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ipaddress.ip_address(host)
    return getattr(address, "ipv4_mapped", None) or address


@contextmanager
def bound(address: Port | Path) -> Iterator[socket.socket]:
    """A socket that holds the address, but refuses connections until it listens."""
    family = socket.AF_UNIX if isinstance(address, Path) else socket.AF_INET6 if ":" in address.host else socket.AF_INET
    # Unless the protocol is named, asyncio leaves small replies to wait for Nagle's algorithm.
    with socket.socket(family, proto=0 if isinstance(address, Path) else socket.IPPROTO_TCP) as listener:
        try:
            if isinstance(address, Path):
                _remove_abandoned(address)
                listener.bind(os.fspath(address))
                address.chmod(0o660)
            else:
                listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
                listener.bind(address)
        except OSError as error:
            raise InputError(f"Cannot listen on {address}: {error.strerror or error}.") from None
        try:
            yield listener
        finally:
            if isinstance(address, Path):
                listener.close()
                _remove_abandoned(address)


def _remove_abandoned(path: Path) -> None:
    """Remove a socket on which nobody listens, as a killed server leaves."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        if stat.S_ISSOCK(path.lstat().st_mode):
            probe.settimeout(1)
            try:
                probe.connect(os.fspath(path))
            except ConnectionRefusedError:
                path.unlink()
