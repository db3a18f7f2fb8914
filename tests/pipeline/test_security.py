import asyncio
import json
import os
import ssl
import subprocess
from types import SimpleNamespace

import pytest
import uvloop
from aiokafka import TopicPartition

from streams.cli.main import main
from streams.demo.jar_broker import jars_can_run
from streams.demo.manifests import node, pod
from streams.demo.processes import free_ports
from streams.demo.worker import WorkerProcess
from streams.kafka.admin import Layout, ensure_topics
from streams.kafka.connection import Connection
from streams.kafka.security import Login, Security
from streams.kafka.topics import Topics
from tests.conftest import skip_loudly
from tests.kafka.proxy import proxy_for
from tests.kafka.secured_broker import PASSWORD, USER, make_certificates, new_token, secured_broker
from tests.pipeline.installation import Installation, eventually, moorline

WRONG = "wrong-7be20a"
TOKEN = new_token(valid_seconds=86_400)
EXPIRED = new_token(valid_seconds=-60)
SECRETS = (PASSWORD, WRONG, TOKEN, EXPIRED)
OAUTH = "--sasl-mechanism OAUTHBEARER --sasl-token-file"
CA = "--tls-ca-file ca.crt"
CLIENT = f"{CA} --tls-cert-file client.crt --tls-key-file client.key"


def login(mechanism):
    return f"--sasl-mechanism {mechanism} --sasl-username {USER}"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    make_certificates(folder)
    encrypt = ["openssl", "pkey", "-in", "client.key", "-aes128", "-passout", "pass:test", "-out", "locked.key"]
    subprocess.run(encrypt, cwd=folder, check=True)
    (folder / "right").write_text(PASSWORD + "\r\n")
    (folder / "wrong").write_text(WRONG)
    (folder / "utf-16").write_text(PASSWORD, "utf-16")
    (folder / "empty").touch()
    (folder / "token").write_text(TOKEN + "\r\n")
    (folder / "expired").write_text(EXPIRED)
    (folder / "header").write_text(f"Bearer {TOKEN}")
    (folder / "state.json").write_text(json.dumps(node("n1")) + json.dumps(pod("web")))
    return folder


@pytest.fixture(scope="module")
def listeners(files):
    if not jars_can_run():
        skip_loudly("a broker with several listeners needs Java 17 and Maven")
    with secured_broker(files) as addresses:
        yield addresses


@pytest.fixture
def run(files, monkeypatch, capsys):
    monkeypatch.chdir(files)
    monkeypatch.setenv("MOORLINE_SASL_PASSWORD", PASSWORD)

    def run(words):
        with pytest.raises(SystemExit) as ending:
            main(words.split())
        out, err = capsys.readouterr()
        assert not any(secret in out + err for secret in SECRETS)
        return ending.value.code or 0, out, err

    return run


@pytest.mark.parametrize(("listener", "flags"), [("login", f"{CA} {login('SCRAM-SHA-512')}"), ("mutual", CLIENT)])
def test_every_command_works_and_logs_no_password(listeners, run, prefix, listener, flags):
    address = getattr(listeners, listener)
    common = f"--broker {address} --prefix {prefix} {flags}"
    with WorkerProcess(address, prefix, "--partitions", "1", "--verbose", *flags.split()) as worker:
        worker.wait_ready()
        for command in ("pause", "produce --sync state.json", "resume"):
            assert run(f"{command} {common}")[0] == 0
        eventually(lambda: '"Scheduled"' in run(f"tail --no-follow {common}")[1])
        assert '"web"' in run(f"export {common}")[1]
        assert "joining group" in worker.log() and PASSWORD not in worker.log() + worker.scrape()


def test_the_other_ways_to_connect(listeners, run, prefix, monkeypatch):
    with WorkerProcess(
        listeners.login, prefix, "--partitions", "1", "--verbose", *f"{CA} {login('PLAIN')}".split()
    ) as worker:
        worker.wait_ready()
        assert "via PLAIN" in worker.log() and PASSWORD not in worker.log()
    monkeypatch.setenv("MOORLINE_SASL_PASSWORD", WRONG)  # a file comes first
    monkeypatch.setenv("MOORLINE_PREFIX", prefix)
    assert run(f"pause --broker {listeners.bare} {login('SCRAM-SHA-256')} --sasl-password-file right")[0] == 0
    monkeypatch.setenv("MOORLINE_TLS_CA_FILE", "ca.crt")
    assert run(f"resume --broker {listeners.tls}")[0] == 0


def test_a_running_worker_waits_for_a_good_token_and_logs_none(listeners, prefix, tmp_path, monkeypatch):
    token = tmp_path / "token"
    token.write_text(TOKEN)
    monkeypatch.setenv("MOORLINE_SASL_MECHANISM", "OAUTHBEARER")
    monkeypatch.setenv("MOORLINE_SASL_TOKEN_FILE", str(token))
    installation = Installation(SimpleNamespace(address=listeners.open), prefix)
    with (
        proxy_for(listeners.bare) as proxy,
        WorkerProcess(proxy.address, prefix, "--partitions", "2", "--verbose") as worker,
    ):
        worker.wait_ready()
        installation.send("pods", node("n1"))
        faults = {
            "Kafka refused the token": lambda: token.write_text(EXPIRED),
            "--sasl-token-file cannot": token.unlink,
        }
        for number, (warning, spoil_token) in enumerate(faults.items()):
            spoil_token()
            proxy.hang_up()
            installation.send("pods", pod(f"web-{number}"))
            eventually(lambda warning=warning: f"WARNING {warning}" in worker.log())
            token.write_text(TOKEN)
            installation.wait_for("default", f"web-{number}", "Scheduled")

        shown = worker.log() + worker.scrape()
    assert "OAUTHBEARER without --tls sends the token unencrypted" in shown
    assert not any(secret in shown for secret in SECRETS)


@pytest.mark.parametrize(
    ("listener", "flags", "cause"),
    [
        ("login", f"{CA} {login('SCRAM-SHA-256')} --sasl-password-file wrong", "refused the SCRAM-SHA-256 login"),
        ("login", f"{CA} {login('PLAIN')} --sasl-password-file wrong", "refused the PLAIN login of user 'moorline'"),
        ("login", f"{CA} {OAUTH} expired", "Kafka refused the token"),
        ("login", f"{CA} {OAUTH} wrong", "Kafka refused the token"),
        ("login", CA, "a login (--sasl-mechanism)"),
        ("login", login("SCRAM-SHA-512"), "does it need TLS"),
        ("bare", login("SCRAM-SHA-512"), "does not offer SCRAM-SHA-512"),
        ("open", login("SCRAM-SHA-512"), "takes no SASL login"),
        ("open", CA, "does this port speak TLS"),
        ("tls", "", "does it need TLS"),
        ("tls", "--tls", "certificate that is not trusted"),
        ("tls", "--tls-ca-file stranger.crt", "certificate that is not trusted"),
        ("mutual", CA, "--tls-cert-file"),
        ("mutual", f"{CA} --tls-cert-file stranger.crt --tls-key-file stranger.key", "--tls-cert-file"),
    ],
)
def test_a_failed_connection_gets_one_line(listeners, run, listener, flags, cause):
    status, _, err = run(f"tail --broker {getattr(listeners, listener)} {flags}")
    (line,) = err.splitlines()
    assert status == 2 and cause in line


def test_a_reader_over_tls_stops_without_the_brokers_goodbye(listeners, files, prefix):
    """An owner stops one whenever it opens a partition. Some of these would otherwise hang until TLS gave up."""
    connection = Connection(listeners.tls, Security(ssl.create_default_context(cafile=files / "ca.crt")))

    async def stop_during_a_fetch(delay_ms):
        async with connection.reader() as reader:
            reader.assign([TopicPartition(prefix + "pods", 0)])
            await reader.getmany(timeout_ms=delay_ms)
            await reader.end_offsets([TopicPartition(prefix + "journal", 0)])

    async def count_stuck():
        await ensure_topics(connection, Topics(prefix), Layout(1))
        readers = [asyncio.create_task(stop_during_a_fetch(delay_ms)) for delay_ms in range(0, 400, 10)]
        stopped, stuck = await asyncio.wait(readers, timeout=25)
        await asyncio.gather(*stopped)
        return len(stuck)

    assert uvloop.run(count_stuck()) == 0


def test_a_certificate_for_another_host_is_refused(listeners, run):
    status, _, err = run(f"tail --broker localhost:{listeners.tls.rpartition(':')[2]} {CA}")
    assert status == 2 and "not valid for 'localhost'" in err


@pytest.mark.parametrize("verbose", [[], ["--verbose"]])
def test_a_worker_with_a_wrong_password_stops_and_keeps_it_to_itself(listeners, files, verbose):
    flags = ["--broker", listeners.login, "--tls-ca-file", files / "ca.crt", *login("PLAIN").split(), *verbose]
    environment = os.environ | {"MOORLINE_SASL_PASSWORD": WRONG}
    result = moorline("worker", *flags, "--http", f"127.0.0.1:{free_ports(1)[0]}", env=environment)
    *logged, last = result.stderr.decode().splitlines()
    assert result.returncode == 2 and "refused the PLAIN login" in last
    assert bool(logged) == bool(verbose)
    assert WRONG.encode() not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (f"{login('PLAIN')} --sasl-password={WRONG}", "No such option"),
        (f"{login('PLAIN')} --sasl-password-file {WRONG}", "cannot be read"),
        (f"{login('PLAIN')} --sasl-password-file empty", "needs a password"),
        (f"{login('PLAIN')} --sasl-password-file utf-16", "not UTF-8"),
        ("--sasl-username me", "needs both"),
        (f"{OAUTH} {WRONG}", "--sasl-token-file cannot be read"),
        (f"{OAUTH} empty", "must hold one bearer token"),
        (f"{OAUTH} header", "must hold one bearer token"),
        (f"{OAUTH} utf-16", "must hold one bearer token"),
        (f"{OAUTH} token --sasl-username me", "takes neither"),
        ("--sasl-mechanism OAUTHBEARER", "needs both"),
        ("--sasl-mechanism PLAIN --sasl-token-file token", "needs both"),
        ("--tls-ca-file right", "holds no certificate"),
        ("--tls-key-file client.key", "needs --tls-cert-file"),
        ("--tls-cert-file client.crt --tls-key-file stranger.key", "its own key"),
        ("--tls-cert-file client.crt --tls-key-file locked.key", "must not be encrypted"),
    ],
)
def test_wrong_flags_get_one_line(listeners, run, flags, cause):
    status, _, err = run(f"pause --broker {listeners.open} {flags}")
    (line,) = err.splitlines()
    assert status == 2 and cause in line


def test_a_connection_does_not_show_its_password():
    shown = repr(Connection("127.0.0.1:9092", Security(login=Login("PLAIN", USER, PASSWORD))))
    assert USER in shown and PASSWORD not in shown
