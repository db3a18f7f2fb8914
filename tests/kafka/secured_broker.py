"""One real broker with a listener for each way of connecting, and the certificates for it."""

import base64
import json
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

from streams.demo.jar_broker import _CLUSTER_ID, JarBroker
from streams.demo.processes import LOOPBACK, free_ports, scratch_folder

USER = "moorline"
PASSWORD = "sesame-4f9c1d"

_PROTOCOLS = {"OPEN": "PLAINTEXT", "TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_SSL", "BARE": "SASL_PLAINTEXT"}
_MODULES = "org.apache.kafka.common.security"
_SCRAM = f"{_MODULES}.scram.ScramLoginModule required;"
_OAUTH = f"{_MODULES}.oauthbearer.OAuthBearerLoginModule required;"


def new_token(user=USER, valid_seconds=3600):
    """An unsigned JWT, which is what a broker takes unless it is given an identity provider."""
    now = int(time.time())
    parts = ({"alg": "none"}, {"sub": user, "iat": now - 7200, "exp": now + valid_seconds})
    return "".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


def make_certificates(folder):
    """`ca` signs `broker` and `client`; `stranger` signs itself."""

    def make(name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.crt", *options]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("ca", "-addext", "keyUsage=keyCertSign")
    make("stranger")
    make("client", *signed)
    make("broker", *signed, "-addext", f"subjectAltName=IP:{LOOPBACK}")
    (folder / "broker.pem").write_text((folder / "broker.key").read_text() + (folder / "broker.crt").read_text())


@contextmanager
def secured_broker(certificates, properties=None, jvm_flags=()):
    """Yields each listener's address under its name in lower case, and the broker's `log`."""
    *ports, controller_port = free_ports(len(_PROTOCOLS) + 1)
    addresses = {name: f"{LOOPBACK}:{port}" for name, port in zip(_PROTOCOLS, ports, strict=True)}
    with scratch_folder("kafka") as folder:
        listeners = _listeners(addresses, f"{LOOPBACK}:{controller_port}")
        broker = JarBroker(folder, listeners | _security(certificates) | (properties or {}))
        broker._jvm_flags += tuple(jvm_flags)
        users = [f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)]
        settings = folder / "server.properties"
        with broker._java("kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", settings, *users) as tool:
            tool.wait_for_success()
        try:
            broker.start()
            yield SimpleNamespace(
                log=folder / "kafka.log", **{name.lower(): address for name, address in addresses.items()}
            )
        finally:
            broker.stop()


def _listeners(addresses, controller):
    listeners = ",".join(f"{name}://{address}" for name, address in addresses.items())
    protocols = _PROTOCOLS | {"CONTROLLER": "PLAINTEXT"}
    return {
        "controller.quorum.voters": f"1@{controller}",
        "listeners": f"{listeners},CONTROLLER://{controller}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, protocol in protocols.items()),
        "inter.broker.listener.name": "OPEN",
    }


def _security(certificates):
    plain = f'{_MODULES}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
    return {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(certificates / "broker.pem"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(certificates / "ca.crt"),
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.login.oauthbearer.sasl.jaas.config": _OAUTH,
        "listener.name.login.plain.sasl.jaas.config": plain,
        "listener.name.login.scram-sha-256.sasl.jaas.config": _SCRAM,
        "listener.name.login.scram-sha-512.sasl.jaas.config": _SCRAM,
        "listener.name.bare.sasl.enabled.mechanisms": "SCRAM-SHA-256,OAUTHBEARER",
        "listener.name.bare.oauthbearer.sasl.jaas.config": _OAUTH,
        "listener.name.bare.scram-sha-256.sasl.jaas.config": _SCRAM,
    }
