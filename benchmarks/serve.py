"""The server beside its peers, on loopback: `python -m benchmarks.serve [http] [fairness] [mail] [soak] [--small]`.

By default the first three run. They need Debian's `wrk`, `spamc`, `spamd` and `bogofilter`, and the `bench` extra.
Every server is started here, on 127.0.0.1 or a Unix socket, and is stopped at the end. `--small` is a quick trial.
"""

import http.client
import json
import os
import pickle
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import tallybayes
from benchmarks.mail import CLASSES, command, split_mailboxes
from benchmarks.timing import DATA, duration, header, row, timed
from tallybayes.mail.mbox import split_messages

SMALL = "--small" in sys.argv
SECONDS = 1 if SMALL else 3
PROGRAM = [sys.executable, "-m", "tallybayes"]
# wrk sends each line of a file in turn as a request's body, and prints its figures in microseconds.
WRK_SCRIPT = """
local requests, at = {}, 0
function init(args)
  for line in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format(args[2], nil, {["Content-Type"] = "application/json"}, line)
  end
end
function request() at = at % #requests + 1; return requests[at] end
function done(all, latency)
  local failed = all.errors.status + all.errors.read + all.errors.write + all.errors.timeout + all.errors.connect
  print(all.requests, all.duration, latency:percentile(99), failed)
end
"""


@contextmanager
def running(arguments, address, **settings):
    """A server's process, once it accepts connections at a port of 127.0.0.1 or a socket's path."""
    with subprocess.Popen(list(map(str, arguments)), **settings) as process:
        try:
            deadline = time.monotonic() + 300
            while not connects(address):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{arguments} did not start.")
                time.sleep(0.1)
            yield process
        finally:
            process.terminate()


def connects(address):
    with socket.socket(socket.AF_INET if isinstance(address, int) else socket.AF_UNIX) as probe:
        return not probe.connect_ex(("127.0.0.1", address) if isinstance(address, int) else str(address))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(model, *options):
    port = free_port()
    with running([*PROGRAM, "serve", model, "--http", f"127.0.0.1:{port}", *options], port) as process:
        yield port, process


def post(connection, path, body):
    connection.request("POST", path, body if isinstance(body, bytes) else json.dumps(body).encode())
    reply = connection.getresponse()
    return reply.status, reply.read()


def load(folder, port, path, connections):
    """Requests a second, and the 99th percentile in seconds."""
    (folder / "load.lua").write_text(WRK_SCRIPT)
    (folder / "nothing").write_text("\n")
    bodies = [folder / "nothing", "GET"] if path == "/health" else [folder / "bodies", "POST"]
    options = "-t1", f"-c{connections}", f"-d{SECONDS}s", "-s", folder / "load.lua"
    printed = command("wrk", *options, f"http://127.0.0.1:{port}{path}", "--", *bodies)
    requests, microseconds, slow, failed = map(float, printed.splitlines()[-1].split())
    assert not failed, printed
    return requests / microseconds * 1e6, slow / 1e6


def text_model(folder, name):
    """Save our model of a set's training rows, and a request for each test row. Returns the training rows."""
    rows = pq.read_table(DATA / "text" / f"{name}.parquet").to_pylist()
    texts, labels = zip(*[(one["text"], one["label"]) for one in rows if one["split"] == "train"], strict=True)
    tallybayes.TextNB().fit(texts, labels).save(folder / "text.tally")
    bodies = [json.dumps({"rows": [one["text"]]}) + "\n" for one in rows if one["split"] == "test"]
    (folder / "bodies").write_text("".join(bodies))
    return texts, labels


def peer_app():
    """FastAPI at its best: no thread for a request, no checks in scikit-learn, and no log."""
    import sklearn
    from fastapi import FastAPI
    from pydantic import BaseModel

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    app, pipeline = FastAPI(), pickle.loads(Path(os.environ["PIPELINE"]).read_bytes())

    class Rows(BaseModel):
        rows: list[str]

    @app.post("/predict")
    async def predict(asked: Rows) -> dict:
        chances = pipeline.predict_proba(asked.rows)
        pairs = zip(pipeline.classes_[chances.argmax(axis=1)].tolist(), chances.max(axis=1).tolist(), strict=True)
        return {"predictions": [{"prediction": label, "probability": chance} for label, chance in pairs]}

    return app


@contextmanager
def peer(folder, texts, labels):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    pipeline, port = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels), free_port()
    # In their usual order, all the weights are copied for each request.
    pipeline[-1].feature_log_prob_ = np.asfortranarray(pipeline[-1].feature_log_prob_)
    (folder / "pipeline").write_bytes(pickle.dumps(pipeline))
    uvicorn = [sys.executable, "-m", "uvicorn", "--factory", "benchmarks.serve:peer_app", "--log-level", "warning"]
    options = "--host", "127.0.0.1", "--port", port, "--no-access-log", "--no-proxy-headers"
    with running([*uvicorn, *options], port, env=os.environ | {"PIPELINE": str(folder / "pipeline")}):
        yield port


def http_part(folder):
    names = "/predict", "/health", "FastAPI and scikit-learn"
    header("requests a second (99th percentile)", "connections", *names, "× FastAPI", "share of /health")
    for name in ("sms_spam", "banking77")[SMALL:]:
        with peer(folder, *text_model(folder, name)) as theirs, serving(folder / "text.tally") as (ours, _):
            for connections in 1, 32:
                targets = (ours, "/predict"), (ours, "/health"), (theirs, "/predict")
                results = [load(folder, *target, connections) for target in targets]
                cells = [f"{rate:,.0f} ({duration(slow)})" for rate, slow in results]
                predict, health, fastapi = (rate for rate, _ in results)
                row(name, connections, *cells, f"{predict / fastapi:.1f}×", f"{predict / health:.0%}")


def fairness_part(folder):
    texts, _ = text_model(folder, "banking77")
    batch, is_over = json.dumps({"rows": (texts * 2)[:10_000]}).encode(), threading.Event()
    header("one-message requests, 4 connections", "requests a second", "99th percentile")

    def measure(beside):
        rate, slow = load(folder, port, "/predict", 4)
        row(beside, f"{rate:,.0f}", duration(slow))

    def send_batches():
        connection, deadline = http.client.HTTPConnection("127.0.0.1", port, timeout=60), time.monotonic() + 60
        while not is_over.is_set() and time.monotonic() < deadline:
            assert post(connection, "/predict", batch)[0] == 200

    with serving(folder / "text.tally") as (port, _):
        measure("alone")
        with ExitStack() as stack:
            for _ in range(200):
                stalled = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
                stalled.sendall(b'POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\n{"rows": ["')
            measure("beside 200 clients that have stalled")
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(send_batches)
            try:
                measure("beside batches of 10,000 rows, sent without a pause")
            finally:
                is_over.set()
            sending.result()


def mail_model(folder):
    """Train on the corpus. Returns the model's file and the test messages."""
    split_mailboxes(folder)
    tallybayes.train(classes={label: folder / f"train-{label}" for label in CLASSES}).save(folder / "mail.tally")
    with (folder / "test").open("rb") as file:
        return folder / "mail.tally", [stored.raw for stored in split_messages(file)]


def mail_part(folder):
    model, messages = mail_model(folder)
    paths = [folder / f"{number}.eml" for number in range(len(messages))]
    for path, message in zip(paths, messages, strict=True):
        path.write_bytes(message)
    bogofilter = ["bogofilter", "-C", "-d", folder / "words"]
    for label, option in ("ham", "-n"), ("spam", "-s"):
        command(*bogofilter, "-M", option, stdin=folder / f"train-{label}")

    def seconds(program, path):
        spent, marked = timed(lambda: subprocess.run(program, input=path.read_bytes(), capture_output=True, check=True))
        assert re.search(rb"(?m)^X-(Spam-Status|Bogosity):", marked.stdout)
        return spent

    def spamc(address):
        return ["spamc", "-F", "/dev/null", "-x", "-U", address]

    folder.chmod(0o755)
    # --local turns SpamAssassin's network tests off. It refuses to read mail as root.
    spamd = ["spamd", "--local", "--nouser-config", "--syslog=null", "-m2", f"--socketpath={folder / 'theirs'}"]
    spamd += ["-u", "nobody"] * (os.geteuid() == 0)
    with running([*PROGRAM, "serve", model, "--spamd", folder / "ours"], folder / "ours"):
        programs = spamc(folder / "ours"), [*bogofilter, "-p", "-e"]
        ours, theirs = zip(
            *([seconds(one, path) for one in programs] for path in paths[:: 1 + 29 * SMALL]), strict=True
        )
        header(f"a process for each of {len(ours):,} messages", "spamc", "bogofilter", "spamc ÷ bogofilter")
        for name, summary in ("mean", statistics.mean), ("median", statistics.median):
            row(name, duration(summary(ours)), duration(summary(theirs)), f"{summary(ours) / summary(theirs):.2f}")
        print()
        with running(spamd, folder / "theirs", stderr=subprocess.DEVNULL), ThreadPoolExecutor(2) as pool:
            some, times = paths[:: 300 if SMALL else 10], []
            for program in spamc(folder / "ours"), spamc(folder / "theirs"):
                list(pool.map(seconds, [program] * 2, paths[:2]))
                times.append(timed(lambda program=program: list(pool.map(seconds, [program] * len(some), some)))[0])
        header("through spamc, two at a time", "tallybayes", "SpamAssassin's spamd --local", "faster")
        row(f"a mailbox of {len(some)} messages", *map(duration, times), f"{times[1] / times[0]:.0f}×")


def soak_part(folder):
    from benchmarks.serve_soak import soak

    soak(folder, 3_000 if SMALL else 100_000)


PARTS = {"http": http_part, "fairness": fairness_part, "mail": mail_part, "soak": soak_part}


def main():
    warnings.filterwarnings("ignore", ".*broken message")
    for name in [name for name in sys.argv[1:] if name != "--small"] or ["http", "fairness", "mail"]:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))
        print()


if __name__ == "__main__":
    main()
