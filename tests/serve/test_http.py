import json
import os
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from openapi_spec_validator import validate
from playwright.sync_api import expect, sync_playwright

import tallybayes
from tallybayes import cli

ANY_PORT = "--http", "127.0.0.1:0"
TOKEN = "0123456789abcdef0123"
ORDERS = [
    {"price": f"${10 + 7 * n}", "colour": ["red", "<i>blue</i>", None][n % 3], "gift": n % 2 == 0} for n in range(60)
]


@pytest.fixture(scope="module")
def table(start, tmp_path_factory):
    """A table model, served with a token."""
    folder = tmp_path_factory.mktemp("table")
    (folder / "token").write_text(TOKEN + "\n")
    (folder / "orders.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ORDERS))
    labels = ["kept"] * 30 + ["returned"] * 30
    model = tallybayes.TableNB().fit(ORDERS, labels).tune_cutoff(ORDERS, labels, positive="returned", at=0.02)
    model.save(folder / "orders.tally")
    return start(folder / "orders.tally", *ANY_PORT, "--token-file", folder / "token")


@pytest.fixture(scope="module")
def mail(start, mail_model):
    return start(mail_model(), *ANY_PORT, "--allow-learn", limits={"SECONDS_TO_SEND": 2.0})


def with_token(server, *arguments, **more):
    return server.call(*arguments, Authorization=f"Bearer {TOKEN}", **more)


def command(capsys, *arguments):
    assert cli.run([*map(str, arguments)]) == 0
    return capsys.readouterr().out


def test_answers_are_those_of_the_commands(table, capsys):
    data = table.model.with_name("orders.jsonl")
    options = "--format", "jsonl", "--top", 2, "--probabilities", "--reasons", 2, "--min-confidence", 0.01
    printed = map(json.loads, command(capsys, "predict", table.model, data, *options).splitlines())
    asked = {"rows": ORDERS, "top": 2, "probabilities": True, "reasons": 2, "min_confidence": 0.01}
    served = with_token(table, "/predict", asked)["predictions"]
    for row, answer, line in zip(ORDERS, served, printed, strict=True):
        assert row | answer == pytest.approx(line)
    [explanation] = with_token(table, "/explain", {"rows": ORDERS[:1]})["explanations"]
    expected = json.loads(command(capsys, "explain", table.model, data, "--row", 1, "--json"))
    assert explanation["probabilities"] == pytest.approx(expected["probabilities"])
    assert [term["feature"] for term in explanation["terms"]] == [term["feature"] for term in expected["terms"]]


def test_a_message_is_read_as_mail(mail, message, tmp_path, capsys):
    (tmp_path / "one.eml").write_bytes(raw := message("lunch and a prize"))
    printed = json.loads(command(capsys, "predict", mail.model, tmp_path / "one.eml", "--format", "jsonl"))
    assert mail.predict(raw.decode()) == [{key: pytest.approx(printed[key]) for key in ("prediction", "probability")}]


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/predict", b'{"rows": [', 400, "not JSON"),
        ("/predict", b"\xff\xfe", 400, "UTF-8"),
        ("/predict", b"[" * 100_000, 400, "nested"),
        ("/predict", ["text"], 422, '{"rows": [...]}'),
        ("/predict", {"rows": "text"}, 422, "must be a list"),
        ("/predict", {"rows": [], "min_confidense": 1}, 422, 'Did you mean "min_confidence"'),
        ("/predict", {"rows": [], "min_confidence": float("nan")}, 422, "from 0 to 1"),
        ("/predict", {"rows": ["a secret", 7]}, 422, "rows[1]: this model takes a string"),
        ("/predict", {"rows": [""] * 10_001}, 413, "10,000"),
        ("/predict", {"rows": ["a" * (10 << 20)]}, 413, "10,485,760"),
        ("/explain", {"rows": [""] * 101}, 413, "100"),
        ("/explain", {"rows": ["a"], "against": "hamm"}, 422, "hamm"),
        ("/learn", {"rows": ["a secret"]}, 422, '"labels"'),
        ("/learn", {"rows": ["a", "b"], "labels": ["ham"]}, 422, "one label for each row"),
        ("/learn", {"rows": ["a", "b"], "labels": ["ham", None]}, 422, "rows[1]: its label"),
        ("/forget", {"rows": ["a secret"], "labels": ["ham"]}, 422, "rows[0]: Cannot forget"),
        ("/predict", None, 405, "Method"),
        ("/nowhere", None, 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_with_its_cause(mail, path, body, status, words):
    assert words in mail.call(path, body, status)["error"]
    assert mail.rows() == {"ham": 40, "spam": 40}
    assert "secret" not in mail.log.read_text()


def test_what_is_odd_in_a_row_goes_to_its_sender_and_not_to_the_log(table):
    reply = with_token(table, "/predict", {"rows": [ORDERS[0], {"colour": "secret", "gift": True}]}, 422)
    assert (reply["row"], '"price"' in reply["error"]) == (1, True)
    reply = with_token(table, "/predict", {"rows": [*ORDERS, ORDERS[0] | {"price": "secret"}]})
    assert "secret" in reply["warnings"][0]
    assert "warnings" not in with_token(table, "/predict", {"rows": ORDERS})
    assert "secret" not in table.log.read_text()


def test_only_the_page_and_the_health_check_need_no_token(table):
    assert table.call("/health") == {"status": "ready"}
    for path, body in ("/model", None), ("/openapi.json", None), ("/predict", {"rows": []}):
        table.call(path, body, 401)
        table.call(path, body, 401, Authorization=f"Bearer {TOKEN}0")
    assert "--allow-learn" in with_token(table, "/learn", {"rows": ORDERS[:1], "labels": ["kept"]}, 403)["error"]


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://other.example"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}]
    + [{"Host": host, "Origin": f"http://{host}"} for host in ("other.example", "127.0.0.1.other.example:80")],
)
def test_a_page_of_another_origin_is_refused(mail, headers):
    mail.call("/learn", {"rows": ["a"], "labels": ["ham"]}, 403, **headers)
    mail.call("/model", None, 403, **headers)


def test_slow_clients_are_cut_off_and_hold_up_nobody(mail):
    with mail.connect() as silent, mail.connect() as slow, mail.connect() as endless:
        slow.sendall(b'POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"rows"')
        endless.sendall(b"GET /health HTTP/1.1\r\nX-Long: " + b"a" * 66_000)
        assert mail.predict("free prize")[0]["prediction"] == "spam"
        assert [each.recv(12) for each in (silent, slow, endless)] == [b"HTTP/1.1 %d" % n for n in (408, 408, 431)]


def test_the_description_is_valid_and_true(table):
    described = with_token(table, "/openapi.json")
    validate(described)

    def check(value, holder):
        schema = holder["content"]["application/json"]["schema"]
        jsonschema.validate(value, schema | {"components": described["components"]})

    for path in "/predict", "/explain":
        operation = described["paths"][path]["post"]
        check({"rows": ORDERS[:3]}, operation["requestBody"])
        check(with_token(table, path, {"rows": ORDERS[:3]}), operation["responses"]["200"])
        check(with_token(table, path, {"rows": [7]}, 422), operation["responses"]["422"])
    check(with_token(table, "/model"), described["paths"]["/model"]["get"]["responses"]["200"])


def test_the_page_works_in_chromium(table, mail):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        asked, errors = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(f"http://127.0.0.1:{mail.port}/")
        page.locator("textarea").fill("free prize <img src=x> 奖")
        page.get_by_text("Classify").click()
        expect(page.locator("#answer")).to_contain_text("spam (")
        expect(page.locator(".passage")).to_have_text("free prize <img src=x> 奖")

        page.goto(f"http://127.0.0.1:{table.port}/")
        page.get_by_label("token").fill(TOKEN)
        page.get_by_text("Open").click()
        page.get_by_label("price").fill("$400")
        page.get_by_label("colour").fill("<i>blue</i>")
        page.get_by_text("Classify").click()
        expect(page.locator("#answer")).to_contain_text("returned (")
        expect(page.locator("#explanation")).to_contain_text("price")
    assert all(url.startswith("http://127.0.0.1:") for url in asked)
    assert not errors


def test_learning_survives_a_kill_a_command_and_a_stop(start, mail_model, message, tmp_path, capsys):
    path = mail_model()
    server, written = start(path, *ANY_PORT, "--allow-learn"), path.read_bytes()

    def learn(number):
        return server.call("/learn", {"rows": [message("news", number).decode()], "labels": ["ham"]})["changed"]

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(learn, [*range(10)] * 2)) == 10
    before = server.predict("news")
    server.kill()
    assert path.read_bytes() == written

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        server = start(path, *ANY_PORT, "--allow-learn", env=os.environ | {"NOTIFY_SOCKET": str(tmp_path / "notify")})
        systemd.settimeout(60)
        assert systemd.recv(99) == b"READY=1"
    assert server.predict("news") == [pytest.approx(before[0])]
    (tmp_path / "new.eml").write_bytes(message("offer"))
    command(capsys, "learn", path, "--class", f"spam={tmp_path / 'new.eml'}")
    server.wait_until(lambda: server.rows() == {"ham": 50, "spam": 41})

    body = json.dumps({"rows": ["last words"], "labels": ["ham"]}).encode()
    with server.connect() as client:
        head = b"POST /learn HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
        client.sendall(head % len(body))
        assert b"100 Continue" in client.recv(99)
        server.process.send_signal(signal.SIGTERM)
        with pytest.raises(TimeoutError):
            client.settimeout(0.5) or client.recv(1)
        client.settimeout(60)
        client.sendall(body)
        assert client.recv(12) == b"HTTP/1.1 200"
    assert server.process.wait(60) == 0
    assert not list(path.parent.glob("*.journal"))
    assert tallybayes.load(path).class_count_.tolist() == [51, 41]


def test_a_head_request_gets_its_reply(start, mail_model):
    with start(mail_model(), *ANY_PORT).connect() as client:
        client.sendall(b"HEAD /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert client.recv(999).startswith(b"HTTP/1.1 200 OK")
