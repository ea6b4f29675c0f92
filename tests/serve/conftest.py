"""Real servers, each on a port of 127.0.0.1 that the system chose or on a Unix socket of its own."""

import http.client
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import tallybayes

HAM = ["lunch at noon", "minutes of the meeting", "see you on friday", "the report is attached"]
SPAM = ["claim your free prize", "cheap pills now", "you are a winner", "free money fast"]
# Limits are set before the command is imported, so that no test has to wait for one.
START = "import json, sys; from tallybayes.serve import limits; vars(limits).update(json.loads(sys.argv.pop(1))); "
START += "from tallybayes.cli import main; main()"


def make_message(body, number=0):
    sender = "prizes@example.com" if body in SPAM else "kim@example.org"
    return f"From: {sender}\nMessage-ID: <{number}@example.org>\nSubject: {body}\n\n{body}\n".encode()


class Server:
    def __init__(self, model, *options, limits=None, **popen):
        self.model, self.log = model, Path(tempfile.mkstemp(".log", dir=model.parent)[1])
        command = [sys.executable, "-c", START, json.dumps(limits or {}), "serve", model, *map(str, options)]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(command, stderr=log, **popen)
        deadline = time.monotonic() + 220
        while "Ready on" not in (said := self.log.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                pytest.fail(self.log.read_text())
            time.sleep(0.02)
        self.port, self.spamd_port = (
            (found := re.search(rf"{before}127\.0\.0\.1:(\d+)", said)) and int(found[1]) for before in ("//", "spamd ")
        )

    def call(self, path, body=None, status=200, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, data, headers)
        reply = connection.getresponse()
        content = reply.read()
        connection.close()
        assert reply.status == status, content
        return json.loads(content)

    def predict(self, *rows, **options):
        return self.call("/predict", {"rows": rows, **options})["predictions"]

    def rows(self):
        return {one["label"]: one["rows"] for one in self.call("/model")["classes"]}

    def connect(self, port=None):
        return socket.create_connection(("127.0.0.1", port or self.port), timeout=60)

    def spamd(self, request):
        with self.connect(self.spamd_port) as connection:
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()

    def wait_until(self, is_so):
        deadline = time.monotonic() + 60
        while not is_so():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module")
def start():
    """Start a server, which is killed after the module's tests if it is still running."""
    servers = []

    def start(*arguments, **settings):
        servers.append(Server(*arguments, **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture(scope="session")
def message():
    return make_message


@pytest.fixture(scope="session")
def mail_model(tmp_path_factory):
    """Make a file with a model of 40 ham and 40 spam, in a folder of its own."""
    folder = tmp_path_factory.mktemp("mail")
    for name, bodies in ("ham", HAM), ("spam", SPAM):
        messages = [b"From a Thu Jan  1 00:00:00 1970\n%b\n" % make_message(b, n) for n, b in enumerate(bodies * 10)]
        (folder / f"{name}.mbox").write_bytes(b"".join(messages))
    model = tallybayes.train(classes={name: folder / f"{name}.mbox" for name in ("ham", "spam")})

    def make():
        model.save(path := tmp_path_factory.mktemp("served") / "mail.tally")
        return path

    return make
