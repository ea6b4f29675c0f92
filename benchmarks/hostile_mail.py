"""What a hostile message costs the filter: `python -m benchmarks.hostile_mail`. Needs Linux.

Each message goes through `tallybayes filter` under a 1 GB cap on address space, and the processor time of filtering an
ordinary message is subtracted. Growth is the cost of reading and classifying ten times the size, in a warm process.
"""

import base64
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import duration, header, row

CAP = 1 << 30
HTML = b"Content-Type: text/html\n\nreadable "
MIXED = b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nreadable\n"
BODY = b"\n\nreadable\n"


def numbered(pattern, count):
    return b"".join(pattern.replace(b"#", b"%d" % number) for number in range(count))


def nested(count):
    return numbered(b"Content-Type: multipart/mixed; boundary=#x\n\n--#x\n", count)


def noise(size):
    return random.Random(size).randbytes(size).translate(bytes(range(128, 256)) * 2)


# For each kind, the count at which it is measured, and a message of that many pieces that shows the word "readable".
MESSAGES = {
    "nested multiparts": (20_000, lambda n: MIXED + b"--b\n" + nested(n)),
    "nested around a large part": (600_000, lambda n: nested(40) + BODY + (b"\n--" * 33) * n),
    "nested attached messages": (40_000, lambda n: MIXED + b"--b\n" + b"Content-Type: message/rfc822\n\n" * n),
    "attached messages": (40_000, lambda n: MIXED + b"--b\nContent-Type: message/rfc822\n\nSubject: a\n\nb\n" * n),
    "empty parts": (400_000, lambda n: MIXED + b"--b\n" * n),
    "parts with no charset": (40_000, lambda n: MIXED + (b"--b\n\n" + noise(100) + b"\n") * n),
    "HTML parts": (40_000, lambda n: MIXED + (b"--b\n" + HTML + b"<p>x\n") * n),
    "unclosed fonts": (2_000, lambda n: HTML + numbered(b"<font size=#>", n) + b"<p>x" * n),
    "nested tags": (400_000, lambda n: HTML + b"<div>" * n),
    "attributes": (40_000, lambda n: HTML + b"<a" + numbered(b" a#=b", n) + b">"),
    "unclosed comments": (400_000, lambda n: HTML + b"<!--<a " * n),
    "entities": (400_000, lambda n: HTML + b"&a&#1" * n + b"9" * n),
    "unknown entities": (120_000, lambda n: HTML + (b"&" + b"x" * 32) * n),
    "links": (400_000, lambda n: BODY + b"http://:" * n),
    "semicolons in a parameter": (40_000, lambda n: b'Content-Type: text/plain; charset="' + b";" * n + b'"' + BODY),
    "parameter sections": (40_000, lambda n: b"Content-Type: text/plain" + numbered(b";charset*#*=%41", n) + BODY),
    "unclosed encoded words": (40_000, lambda n: b"Subject: " + b"=?a " * n + BODY),
    "encoded words": (40_000, lambda n: b"Subject: " + b"=?utf-8?B?w6k=?= " * n + BODY),
    "unknown charsets": (40_000, lambda n: b"Subject: " + numbered(b"=?c#?Q?=FF?=x", n) + BODY),
    "headers": (400_000, lambda n: b"To: a\n" * n + BODY),
    "forged verdicts": (400_000, lambda n: b"X-Tallybayes: ham\n \n" * n + b"To: a" + BODY),
    "folded lines": (4_000_000, lambda n: b" \n" * n + BODY),
    "padded base64": (1_000_000, lambda n: b"Content-Transfer-Encoding: base64\n\ncmVhZGFibGUg" + b"YQ=" * n),
    "distinct words": (400_000, lambda n: BODY + numbered(b"w# ", n)),
    "a large attachment": (
        45_000_000,
        lambda n: MIXED + b"--b\nContent-Type: image/png\n\n" + base64.encodebytes(bytes(n)),
    ),
}


def all_at_once(share):
    """The costliest kinds as the parts of one message, each at `share` thousandths of its count."""
    kinds = ["encoded words", "entities", "padded base64", "links", "nested around a large part", "attached messages"]
    parts = [MESSAGES[kind][1](MESSAGES[kind][0] * share // 1000) for kind in kinds]
    return b"Content-Type: multipart/mixed; boundary=all\n" + b"".join(b"\n--all\n" + part for part in parts)


MESSAGES["all at once"] = (800, all_at_once)


def filtered(model, message, folder):
    """The processor seconds of one `filter`."""
    (folder / "in").write_bytes(message)
    with (folder / "in").open("rb") as source, (folder / "out").open("wb") as target:
        command = [sys.executable, "-m", "tallybayes", "filter", model]
        process = subprocess.Popen(
            ["sh", "-c", f'ulimit -v {CAP >> 10} && exec "$@"', "sh", *command], stdin=source, stdout=target
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode or b"X-Tallybayes: " not in (folder / "out").read_bytes():
        sys.exit("The filter gave no verdict.")
    return usage.ru_utime + usage.ru_stime


def cost(model, message):
    from tallybayes.mail.message import read_message

    def once():
        start = time.process_time()
        model.predict_proba([read_message(message).text])
        return time.process_time() - start

    return min(once() for _ in range(5))


def main():
    from tallybayes.registry import open_model

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for label in ("ham", "spam"):
            (folder / f"{label}.eml").write_bytes(HTML + label.encode())
        classes = [f"--class={label}={folder / label}.eml" for label in ("ham", "spam")]
        path = folder / "mail.tally"
        subprocess.run(
            [sys.executable, "-m", "tallybayes", "train", *classes, "-o", path], check=True, capture_output=True
        )
        model, start_up = open_model(path), min(filtered(path, HTML, folder) for _ in range(3))
        header("message", "size", "filter, beyond start-up", "growth for ten times the size")
        for kind, (count, build) in MESSAGES.items():
            message = build(count)
            beyond = max(0.001, filtered(path, message, folder) - start_up)
            growth = cost(model, message) / cost(model, build(count // 10))
            row(kind, f"{len(message) / 1e6:.2f} MB", duration(beyond), f"{growth:.1f}")


if __name__ == "__main__":
    main()
