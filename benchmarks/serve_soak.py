"""Mixed requests against a mail model that learns and is replaced: `python -m benchmarks.serve soak`.

Three clients ask, and send bad requests, over both protocols. A fourth learns, moves and forgets messages, while
`tallybayes learn` replaces the file. Afterwards the changes are made again on a model in this process, and every
answer must be that of a state which the server could have been in while the request was open.
"""

import http.client
import json
import random
import re
import socket
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

import tallybayes
from benchmarks.mail import CLASSES, command
from benchmarks.serve import PROGRAM, mail_model, post, serving
from benchmarks.timing import header, row
from tallybayes.core.storage.modelfile import read_record
from tallybayes.mail.message import read_message

REQUESTS_A_CHANGE, ASKERS = 25, 3
BAD_BODIES = [b"", b'{"rows": [', b"\xff", b"[]", b'{"rows": [7]}', b'{"rows": [["a"]]}', b"[" * 5000]
BAD_SPAMD = [b"HELLO\r\n", b"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\na", b"TELL SPAMC/1.5\r\nSet: local\r\n\r\n"]


class Soak:
    def __init__(self, folder, requests):
        self.folder, self.requests, self.replacements = folder, requests, max(2, requests // 10_000)
        self.model, messages = mail_model(folder)
        # A few test messages repeat a training message, which the model already knows.
        known = set(tallybayes.read(*(folder / f"train-{label}" for label in CLASSES)).read_all()["text"].to_pylist())
        by_text = {read_message(raw).text: raw for raw in messages if raw.isascii() and re.match(rb"[\w-]+:", raw)}
        distinct = [raw for text, raw in by_text.items() if text not in known]
        self.messages = random.Random(0).sample(sorted(distinct), 500)
        self.texts = [read_message(raw).text for raw in self.messages]
        self.asked = [0] * ASKERS
        self.changes, self.acknowledged = [], 0  # Those that were sent, and how many of them have been answered.
        self.held = {}  # The class of each message that should now be learnt.
        self.answers = []  # The first and last state that each may be of, the message, its class, its probability.
        self.commands = defaultdict(list)  # By the number of changes before it, the message that a command learnt.
        self.retries, self.samples, self.memory = 0, [], []  # The last has the range of memory around each command.

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def spamd(self, request):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(60)
            connection.connect(str(self.folder / "spamd"))
            connection.sendall(request)
            connection.shutdown(socket.SHUT_WR)
            return connection.makefile("rb").read()

    def wait_for(self, share):
        while sum(self.asked) < share * ASKERS * self.each and not self.has_failed:
            time.sleep(0.002)

    def ask(self, client):
        rng, connection = random.Random(client), self.connect()
        for _ in range(self.each):
            first, draw, some = self.acknowledged, rng.random(), rng.sample(range(400), 8 if rng.random() < 0.02 else 1)
            rows, found = [self.messages[at].decode() for at in some], []
            if draw < 0.08:
                assert post(connection, rng.choice(["/predict", "/learn"]), rng.choice(BAD_BODIES))[0] in (400, 422)
            elif draw < 0.12:
                assert self.spamd(rng.choice(BAD_SPAMD)).startswith(b"SPAMD/1.0 76 ")
            elif draw < 0.32:
                reply = self.spamd(b"HEADERS SPAMC/1.5\r\n\r\n" + self.messages[some[0]])
                label, chance = re.search(rb"X-Tallybayes: (\w+); probability=([\d.]+)", reply).groups()
                found = [(label.decode(), float(chance), 5.1e-5)]
            elif draw < 0.325:
                [one] = json.loads(post(connection, "/explain", {"rows": rows[:1]})[1])["explanations"]
                found = [(one["prediction"], max(one["probabilities"]), 1e-6)]
            else:
                answers = json.loads(post(connection, "/predict", {"rows": rows})[1])["predictions"]
                found = [(one["prediction"], one["probability"], 1e-6) for one in answers]
            self.answers += [(first, len(self.changes), at, *one) for at, one in zip(some, found, strict=False)]
            self.asked[client] += 1

    def teach(self):
        rng = random.Random(-1)
        for step in range(self.steps):
            self.wait_for(step / self.steps)
            at, label = rng.randrange(200), rng.choice(CLASSES)
            verb = "forget" if rng.random() < 0.3 else "learn"
            matters = (self.held.get(at) == label) == (verb == "forget")
            if matters:
                self.changes.append((verb, at, label))
                self.held[at] = label if verb == "learn" else None
            for _ in range(10):
                if (reply := self.change(verb, at, label, over_spamd=verb == "learn" and step % 2)) != "busy":
                    break
                self.retries += 1
            assert reply == ("changed" if matters else "same" if verb == "learn" else "refused"), reply
            self.acknowledged = len(self.changes)
            self.samples.append(self.process.memory_info().rss >> 20)

    def change(self, verb, at, label, over_spamd):
        """Send one change. On a crowded machine, a command may hold the file for longer than the server waits."""
        if over_spamd:
            told = b"TELL SPAMC/1.5\r\nMessage-class: %b\r\nSet: local\r\n\r\n" % label.encode()
            reply = self.spamd(told + self.messages[at])
            known = {b" 75 ": "busy", b"DidSet": "changed", b"EX_OK": "same"}
        else:
            body = {"rows": [self.messages[at].decode()], "labels": [label]}
            reply = b"%d %b" % post(self.connect(), f"/{verb}", body)
            known = {b"503 {": "busy", b"422 {": "refused", b'"changed":true': "changed", b'"changed":false': "same"}
        return next((meaning for mark, meaning in known.items() if mark in reply), reply)

    def replace(self):
        folded = {}
        for number in range(self.replacements):
            self.wait_for((number + 0.5) / self.replacements)
            (self.folder / "one.eml").write_bytes(self.messages[400 + number])
            command(*PROGRAM, "learn", self.model, f"--class=spam={self.folder / 'one.eml'}")
            folded |= read_record(self.model)["journals"]
            self.commands[sum(folded.values())].append(400 + number)
            self.wait_for((number + 1) / self.replacements)
            self.memory.append(f"{min(self.samples)}–{max(self.samples)}")
            self.samples = self.samples[-1:]

    def guarded(self, work, *arguments):
        try:
            work(*arguments)
        except BaseException:
            self.has_failed = True
            raise

    def run(self):
        self.steps, self.has_failed = self.requests // REQUESTS_A_CHANGE, False
        self.each = (self.requests - self.steps) // ASKERS
        options = "--spamd", self.folder / "spamd", "--allow-learn"
        with serving(self.model, *options) as (self.port, process), ThreadPoolExecutor(ASKERS + 2) as pool:
            self.process = psutil.Process(process.pid)
            jobs = [(self.teach,), (self.replace,), *((self.ask, client) for client in range(ASKERS))]
            for job in [pool.submit(self.guarded, *job) for job in jobs]:
                job.result()
            process.kill()

    def states(self, model):
        """Each state of the model, after the number of changes that clients had made by then."""
        for made in range(len(self.changes) + 1):
            if made:
                verb, at, label = self.changes[made - 1]
                (model.partial_fit if verb == "learn" else model.forget)([self.texts[at]], [label])
            yield made, model
            for at in self.commands[made]:
                model.partial_fit([self.texts[at]], ["spam"]).save(self.folder / "reference")
                model = tallybayes.load(self.folder / "reference")
                yield made, model

    def wrong_answers(self, model):
        """How many answers fit no state, and the last state."""
        by_first, waiting = defaultdict(list), []
        for answer in self.answers:
            by_first[answer[0]].append(answer)
        wrong = 0
        for made, state in self.states(model):
            waiting += by_first.pop(made, [])
            wrong += sum(answer[1] < made for answer in waiting)
            waiting = [answer for answer in waiting if answer[1] >= made]
            chances = state.predict_proba([self.texts[answer[2]] for answer in waiting])
            waiting = [answer for answer, of in zip(waiting, chances, strict=True) if not fits(of, *answer[3:])]
        return wrong + len(waiting), state


def fits(chances, label, probability, tolerance):
    is_label = chances.max() < 0.95 + 1e-6 if label == "unsure" else chances[CLASSES.index(label)] > 0.5 - 1e-6
    return is_label and abs(chances.max() - probability) <= tolerance


def soak(folder, requests):
    test = Soak(folder, requests)
    first = tallybayes.load(test.model)
    rows = Counter(dict(zip(CLASSES, first.class_count_.tolist(), strict=True)))
    test.run()
    wrong, expected = test.wrong_answers(first)
    left = tallybayes.load(test.model)
    rows += Counter([*filter(None, test.held.values()), *["spam"] * test.replacements])
    lost = sum(abs(rows[label] - count) for label, count in zip(CLASSES, left.class_count_, strict=True))
    lost += not np.allclose(*(model.predict_joint_log_proba(test.texts) for model in (left, expected)), 0, 1e-9)
    header("requests", "answers checked", "wrong", "changes", "files replaced", "lost after kill -9", "memory, MB")
    counts = sum(test.asked) + test.steps, len(test.answers), wrong, len(test.changes), test.replacements, int(lost)
    row(*(f"{count:,}" for count in counts), ", ".join(map(str, test.memory)))
    print(f"{test.retries} changes were sent again after the server said that it was busy.")
    assert wrong + lost == 0
