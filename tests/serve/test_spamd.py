import asyncio
import re
import shutil
import subprocess
import zlib
from unittest.mock import Mock

import pytest

import tallybayes
from tallybayes.mail.message import read_message
from tallybayes.pipeline.answers import spam
from tallybayes.pipeline.answers.decisions import decide_message
from tallybayes.serve.access import Access
from tallybayes.serve.spamd import Spamd, SpamdConnection

needs_spamc = pytest.mark.skipif(not shutil.which("spamc"), reason="needs Debian's spamc")
SPAM, HAM = "claim your free prize", "lunch at noon"


@pytest.fixture(scope="module")
def server(start, mail_model):
    options = "--spamd", "127.0.0.1:0", "--allow-learn"
    return start(mail_model(), *options, limits={"SECONDS_TO_SEND": 2.0, "MOST_MESSAGE_BYTES": 200_000})


@pytest.fixture(scope="module")
def spamc(server):
    def run(*options, stdin=b"", where=("-d", "127.0.0.1", "-p", str(server.spamd_port))):
        command = ["spamc", "-F", "/dev/null", *where, "-t", "60", *options]
        done = subprocess.run(command, input=stdin, capture_output=True, check=False)
        return done.returncode, done.stdout

    return run


@needs_spamc
def test_spamc_checks_and_reports(spamc, message):
    assert spamc("-K")[0] == 0
    for body, is_spam, symbol in (SPAM, True, b"TALLYBAYES_SPAM"), (HAM, False, b"TALLYBAYES_HAM"):
        status, score = spamc("-x", "-c", stdin=message(body))
        assert (status, float(score.removesuffix(b"/5.0\n")) >= 5) == (is_spam, is_spam)
        assert spamc("-x", "-y", stdin=message(body)) == (0, symbol)
        assert re.match(re.escape(score) + rb"Content analysis.*\n.*" + symbol, spamc("-R", stdin=message(body))[1])
        assert bool(spamc("-r", stdin=message(body))[1]) == is_spam


@needs_spamc
@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("options", [[], ["--headers"]])
def test_spamc_gets_the_message_back_with_one_verdict(spamc, server, message, options, ending):
    raw = (message(SPAM) + b"X-Spam-Flag: in the body \xff\n" + b"free\n" * 10_000).replace(b"\n", ending)
    forged = b"X-Spam-Status: No,\n score=-99\nx-spam-flag: NO\nX-Tallybayes: ham\n".replace(b"\n", ending)
    status, marked = spamc("-x", "-E", *options, stdin=forged + raw)
    answer, probability = decide_message(tallybayes.load(server.model), read_message(raw).text)
    added = re.fullmatch(
        rb"X-Tallybayes: (.*)\nX-Spam-Checker-Version: .*\nX-Spam-Flag: YES\nX-Spam-Level: (\*+)\n"
        rb"X-Spam-Status: Yes, score=(\d+)\.\d required=5.0 tests=TALLYBAYES_SPAM .*\n".replace(b"\\n", ending),
        marked.removesuffix(raw),
    )
    assert (status, added[1].decode()) == (1, f"{answer}; probability={probability:.4f}")
    assert len(added[2]) == int(added[3])


@needs_spamc
def test_spamc_teaches_moves_and_forgets(spamc, server, message):
    did, already = b"Message successfully un/learned\n", b"Message was already un/learned\n"
    steps = [("spam", did, [40, 41]), ("spam", already, [40, 41]), ("ham", did, [41, 40])]
    for verb, said, rows in [*steps, ("forget", did, [40, 40]), ("forget", already, [40, 40])]:
        assert spamc("-x", "-L", verb, stdin=message("a newsletter"))[1] == said
        assert tallybayes.load(server.model).class_count_.tolist() == rows


@needs_spamc
def test_a_unix_socket_that_does_not_learn(start, mail_model, spamc, message):
    path = mail_model()
    server, where = start(path, "--spamd", path.with_name("s")), ("-U", path.with_name("s"))
    assert server.port is None
    assert spamc("-x", "-c", stdin=message(SPAM), where=where)[0] == 1
    assert spamc("-x", "-L", "spam", stdin=message("new"), where=where)[0] > 64
    server.process.terminate()
    assert server.process.wait(60) == 0
    assert not path.with_name("s").exists()
    assert tallybayes.load(path).class_count_.tolist() == [40, 40]


def test_older_versions_get_one_header(server, message):
    raw = b"From kim Thu Jan  1 00:00:00 1970\n" + message(SPAM)
    rest = b" SPAMC/1.2\r\nUser: nobody\r\nContent-length: %d\r\n\r\n%b" % (len(raw), raw)
    status = rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; [\d.]+ / 5.0\r\n\r\n"
    assert re.match(status + rb"Content analysis", server.spamd(b"REPORT" + rest))  # As Exim sends and reads it.
    assert re.fullmatch(status + rb"TALLYBAYES_SPAM\r\n", server.spamd(b"SYMBOLS" + rest))
    assert re.match(rb"SPAMD/1.1 0 EX_OK\r\nContent-length: \d+\r\n\r\nFrom kim", server.spamd(b"PROCESS" + rest))
    assert re.fullmatch(status, server.spamd(b"CHECK SPAMC/1.0\r\n\r\n" + raw))
    assert re.fullmatch(status, server.spamd(b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + zlib.compress(raw)))
    assert server.spamd(b"PING SPAMC/1.2\r\n") == b"SPAMD/1.5 0 PONG\r\n"
    assert server.spamd(b"SKIP SPAMC/1.5\r\n\r\n") == b""


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (b"POST / HTTP/1.1\r\n\r\nTELL SPAMC/1.5\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: 99\r\n\r\nshort", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nUser: " + b"a" * 70_000, 76),
        (b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\nplain", 76),
        (b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + zlib.compress(bytes(1 << 20)), 65),
        (b"CHECK SPAMC/1.5\r\nContent-length: 200001\r\n\r\n" + bytes(200_001), 65),
        (b"TELL SPAMC/1.5\r\nSet: local\r\n\r\nSubject: no class\n\n", 76),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_gets_one_line(server, sent, code):
    assert re.fullmatch(rb"SPAMD/1.0 %d [ -~]+\r\n" % code, server.spamd(sent))


def test_a_slow_client_is_cut_off_and_holds_up_nobody(server):
    with server.connect(server.spamd_port) as slow:
        slow.sendall(b"CHECK SPAMC/1.5\r\nContent-length: 99\r\n\r\n")
        assert b"PONG" in server.spamd(b"PING SPAMC/1.5\r\n\r\n")
        assert slow.recv(12) == b"SPAMD/1.0 79"


@pytest.mark.parametrize(("peer", "reply"), [("192.0.2.1", b"SPAMD/1.5 0 "), ("198.51.100.1", b"SPAMD/1.0 77")])
def test_only_listed_peers_are_answered(peer, reply):
    transport = Mock(asyncio.Transport, get_extra_info=lambda name: (peer, 783), is_closing=lambda: False)
    connection = SpamdConnection(Spamd(Mock(bytes_held=0), Access.of(None, ["192.0.2.0/24"]), None))
    connection.connection_made(transport)
    connection.data_received(b"PING SPAMC/1.5\r\n\r\n")
    assert [call.args[0][:12] for call in transport.write.call_args_list] == [reply]


@pytest.mark.parametrize(("positive", "at"), [(None, None), ("spam", 0.2), ("spam", 0.999), ("ham", 0.3)])
def test_the_score_reaches_five_where_the_filter_says_spam(mail_model, positive, at):
    model = tallybayes.load(mail_model())
    if positive:
        model.tune_cutoff(["lunch", "prize"], ["ham", "spam"], positive=positive, at=at)
    words = [*HAM.split(), *SPAM.split(), "cheap", "pills", "winner"]
    texts = [" ".join(words[start:stop]) for stop in range(11) for start in range(stop)]
    texts.sort(key=lambda text: model.predict_proba([text])[0, 1])
    verdicts = [spam.verdict(model, text, None) for text in texts]
    assert [found.score for found in verdicts] == sorted(found.score for found in verdicts)
    assert [found.score >= 5 for found in verdicts] == [decide_message(model, text)[0] == "spam" for text in texts]
