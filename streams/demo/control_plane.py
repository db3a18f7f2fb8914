"""A real etcd and kube-apiserver on loopback, with no kubelets and no controllers. Needs openssl."""

import http.client
import json
import secrets
import ssl
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from streams.demo.manifests import Json
from streams.demo.processes import LOOPBACK, Server, free_ports, scratch_folder

_WRITERS = 8
_OBJECTS_PER_WRITER = 50  # few, so that the order of creation stays close to the order given


class Client:
    """One keep-alive connection. A refused request raises OSError, as a broken connection does."""

    def __init__(self, port: int, certificate: Path, token: str | None = None) -> None:
        context = ssl.create_default_context(cafile=certificate)
        self._connection = http.client.HTTPSConnection(LOOPBACK, port, context=context, timeout=120)
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})

    def call(self, method: str, path: str, body: Json | None = None) -> str:
        try:
            self._connection.request(method, path, json.dumps(body) if body else None, self._headers)
            response = self._connection.getresponse()
            text = response.read().decode()
        except OSError:
            self.close()
            raise
        if response.status >= 300:
            raise OSError(f"{method} {path}: {response.status} {text[:300]}")
        return text

    def close(self) -> None:
        self._connection.close()


class ControlPlane:
    def __init__(self, binaries: Path, folder: Path) -> None:
        self.folder = folder
        self.certificate = folder / "cert.pem"
        self.kubeconfig = folder / "kubeconfig"
        self._binaries = binaries
        self._key = folder / "key.pem"
        self._token = secrets.token_hex()
        self._port, self._etcd_port, self._peer_port = free_ports(3)
        self._write_certificate()
        self._write_credentials()

    def call(self, method: str, path: str, body: Json | None = None) -> str:
        """One request, as an administrator."""
        with closing(self._connect()) as api:
            return api.call(method, path, body)

    def create_all(self, path: str, objects: Sequence[Json]) -> None:
        def create(first: int) -> None:
            with closing(self._connect()) as api:
                for item in objects[first : first + _OBJECTS_PER_WRITER]:
                    api.call("POST", path, item)

        with ThreadPoolExecutor(_WRITERS) as pool:
            list(pool.map(create, range(0, len(objects), _OBJECTS_PER_WRITER)))

    def start(self, program: str, flags: Mapping[str, object]) -> Server:
        """Starts one of the binaries. The caller stops it."""
        command = [str(self._binaries / program), *(f"--{name}={value}" for name, value in flags.items())]
        return Server(command, self.folder / f"{program}.log")

    def serving_flags(self, port: int) -> dict[str, object]:
        return {
            "bind-address": LOOPBACK,
            "secure-port": port,
            "tls-cert-file": self.certificate,
            "tls-private-key-file": self._key,
        }

    def start_etcd(self) -> Server:
        client_url, peer_url = f"http://{LOOPBACK}:{self._etcd_port}", f"http://{LOOPBACK}:{self._peer_port}"
        flags = {
            "data-dir": self.folder / "etcd",
            "unsafe-no-fsync": "true",
            "listen-client-urls": client_url,
            "advertise-client-urls": client_url,
            "listen-peer-urls": peer_url,
            "initial-advertise-peer-urls": peer_url,
            "initial-cluster": f"default={peer_url}",
        }
        return self.start("etcd", flags)

    def start_api_server(self, more_flags: Mapping[str, object]) -> Server:
        flags = {
            "advertise-address": LOOPBACK,
            "endpoint-reconciler-type": "none",
            "etcd-servers": f"http://{LOOPBACK}:{self._etcd_port}",
            "service-cluster-ip-range": "10.0.0.0/24",
            "service-account-issuer": "moorline",
            "service-account-key-file": self._key,
            "service-account-signing-key-file": self._key,
            "token-auth-file": self.folder / "tokens.csv",
            "authorization-mode": "AlwaysAllow",
            "enable-priority-and-fairness": "false",
            # Both wait on controllers, and none runs here.
            "disable-admission-plugins": "TaintNodesByCondition,ServiceAccount",
        }
        return self.start("kube-apiserver", {**self.serving_flags(self._port), **flags, **more_flags})

    def is_ready(self) -> bool:
        return bool(self.call("GET", "/readyz") and self.call("GET", "/api/v1/namespaces/default"))

    def _connect(self) -> Client:
        return Client(self._port, self.certificate, self._token)

    def _write_certificate(self) -> None:
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=moorline"]
        request += ["-addext", f"subjectAltName=IP:{LOOPBACK}"]
        request += ["-keyout", str(self._key), "-out", str(self.certificate)]
        with Server(request, self.folder / "openssl.log") as openssl:
            openssl.wait_for_success()

    def _write_credentials(self) -> None:
        (self.folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        cluster = {"server": f"https://{LOOPBACK}:{self._port}", "certificate-authority": str(self.certificate)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self._token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
            "current-context": "local",
        }
        self.kubeconfig.write_text(json.dumps(kubeconfig))


@contextmanager
def control_plane(binaries: Path, api_server_flags: Mapping[str, object] | None = None) -> Iterator[ControlPlane]:
    """`binaries` is the folder that holds etcd and kube-apiserver."""
    with scratch_folder("kubernetes") as folder:
        plane = ControlPlane(binaries, folder)
        with plane.start_etcd(), plane.start_api_server(api_server_flags or {}) as api_server:
            api_server.wait_until(plane.is_ready, pause_seconds=0.3)
            yield plane
