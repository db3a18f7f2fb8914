import json
import os
import subprocess

import pytest

from streams.cli.main import main
from streams.demo.jar_broker import jars_can_run
from streams.demo.manifests import node, pod
from streams.demo.processes import free_ports
from streams.demo.worker import WorkerProcess
from streams.kafka.connection import Connection
from streams.kafka.security import Login, Security
from tests.conftest import skip_loudly
from tests.kafka.secured_broker import PASSWORD, USER, make_certificates, secured_broker
from tests.pipeline.installation import eventually, moorline

WRONG = "wrong-7be20a"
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
        assert PASSWORD not in out + err and WRONG not in out + err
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


@pytest.mark.parametrize(
    ("listener", "flags", "cause"),
    [
        ("login", f"{CA} {login('SCRAM-SHA-256')} --sasl-password-file wrong", "refused the SCRAM-SHA-256 login"),
        ("login", f"{CA} {login('PLAIN')} --sasl-password-file wrong", "refused the PLAIN login of user 'moorline'"),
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
