"""The rules for other addresses. Nothing here is bound to one, or sent to one."""

import socket

import pytest

from tallybayes import InputError
from tallybayes.serve.access import Access, Port, bound, spamd_address


@pytest.mark.parametrize("text", ["0.0.0.0:80", "[::]:80", "192.0.2.1:80", "mail.example:80", "127.0.0.1.example:80"])
def test_another_address_needs_a_token_or_peers(text):
    port = Port.parse(text)
    with pytest.raises(InputError, match="--token-file"):
        Access.of(None, ["192.0.2.0/24"]).check_addresses(port, None)
    with pytest.raises(InputError, match="--allow-peer"):
        Access(b"token").check_addresses(None, port)
    Access(b"token", Access.of(None, ["192.0.2.7"]).peers).check_addresses(port, port)


@pytest.mark.parametrize("text", ["783", ":783", "localhost:783", "127.0.0.1:783", "[::1]:783"])
def test_this_machine_needs_neither(text):
    assert spamd_address(text).number == 783
    Access().check_addresses(Port.parse(text), spamd_address(text))


@pytest.mark.parametrize("text", ["", "localhost", "::1:80", "127.0.0.1:65536", "http://localhost:80"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(InputError, match="HOST:PORT"):
        Port.parse(text)


def test_peers_are_addresses_or_networks():
    access = Access.of(None, ["192.0.2.0/25", "2001:db8::1"])
    assert all(map(access.allows_peer, ["192.0.2.9", "::ffff:192.0.2.9", "2001:db8::1", "127.0.0.1", "::1"]))
    assert not any(map(access.allows_peer, ["192.0.2.200", "2001:db8::2", "::ffff:198.51.100.1"]))
    with pytest.raises(InputError, match="--allow-peer"):
        Access.of(None, ["mail.example"])


@pytest.mark.parametrize("token", ["", "\n", "short", "two words that are long enough"])
def test_a_weak_token_is_refused(tmp_path, token):
    (tmp_path / "token").write_text(token)
    with pytest.raises(InputError, match="at least 16"):
        Access.of(tmp_path / "token", [])


def test_only_an_abandoned_socket_is_replaced(tmp_path):
    (tmp_path / "file").write_text("kept")
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind(str(tmp_path / "s"))
    with bound(tmp_path / "s") as listener:
        listener.listen()
        for taken in "s", "file":
            with pytest.raises(InputError, match="in use"), bound(tmp_path / taken):
                pass
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
