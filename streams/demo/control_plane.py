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
from streams.demo.worker import WorkerProcess

_WRITERS = 8
_OBJECTS_PER_WRITER = 50  # few, so that the order of creation stays close to the order given


class Client:
    """One keep-alive connection. A refused request raises OSError, as a broken connection does."""

    def __init__(self, port: int, certificate: Path, token: str | None = None) -> None:
        context = ssl.create_default_context(cafile=certificate)
        self._connection = http.client.HTTPSConnection(LOOPBACK, port, context=context, timeout=120)
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})

    def call(self, method: str, path: str, body: Json | str | None = None) -> str:
        try:
            headers = self._headers | ({"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {})
            sent = body if isinstance(body, str) else json.dumps(body) if body else None
            self._connection.request(method, path, sent, headers)
            response = self._connection.getresponse()
            text = response.read().decode()
        except OSError:
            self.close()
            raise
        if response.status >= 300:
            raise OSError(f"{method} {path}: {response.status} {text[:300]}")
        return text

    def stream(self, path: str) -> Iterator[bytes]:
        """The lines of a watch, which has begun when this returns."""
        self._connection.request("GET", path, None, self._headers)
        return self._connection.getresponse()

    def close(self) -> None:
        self._connection.close()


class ClusterCommand(WorkerProcess):
    """A `moorline bridge` or `moorline binder`, which starts, stops and serves HTTP as a worker does."""

    def __init__(self, command: str, broker: str, prefix: str, kubeconfig: Path, *flags: str) -> None:
        super().__init__(broker, prefix, "--kubeconfig", str(kubeconfig), *flags)
        self._arguments[0] = command


class ControlPlane:
    def __init__(self, binaries: Path, folder: Path) -> None:
        self.folder = folder
        self.certificate = folder / "cert.pem"
        self._binaries = binaries
        self._key = folder / "key.pem"
        self._token = secrets.token_hex()
        self._port, self._etcd_port, self._peer_port = free_ports(3)
        self._api_server: Server | None = None
        self._api_server_flags: Mapping[str, object] = {}
        self._write_certificate()
        (folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        self.kubeconfig = self.write_kubeconfig("admin", {"token": self._token})

    def call(self, method: str, path: str, body: Json | str | None = None) -> str:
        """One request, as an administrator."""
        with closing(self.connect()) as api:
            return api.call(method, path, body)

    def create_all(self, path: str, objects: Sequence[Json]) -> None:
        def create(first: int) -> None:
            with closing(self.connect()) as api:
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

    def start_api_server(self, more_flags: Mapping[str, object] | None = None) -> None:
        """Returns once it is ready. Without flags, it gets those of the last start."""
        self._api_server_flags = more_flags or self._api_server_flags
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
        all_flags = {**self.serving_flags(self._port), **flags, **self._api_server_flags}
        self._api_server = self.start("kube-apiserver", all_flags)
        self._api_server.wait_until(self.is_ready, timeout_seconds=300, pause_seconds=0.3)

    def stop_api_server(self) -> None:
        if self._api_server:
            self._api_server.stop()
            self._api_server = None

    def write_kubeconfig(self, name: str, user: Json) -> Path:
        cluster = {"server": f"https://{LOOPBACK}:{self._port}", "certificate-authority": str(self.certificate)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": name}}],
            "current-context": "local",
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(kubeconfig))
        return path

    def is_ready(self) -> bool:
        return bool(self.call("GET", "/readyz") and self.call("GET", "/api/v1/namespaces/default"))

    def connect(self) -> Client:
        return Client(self._port, self.certificate, self._token)

    def _write_certificate(self) -> None:
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=moorline"]
        request += ["-addext", f"subjectAltName=IP:{LOOPBACK}"]
        request += ["-keyout", str(self._key), "-out", str(self.certificate)]
        with Server(request, self.folder / "openssl.log") as openssl:
            openssl.wait_for_success()


@contextmanager
def control_plane(binaries: Path, api_server_flags: Mapping[str, object] | None = None) -> Iterator[ControlPlane]:
    """`binaries` is the folder that holds etcd and kube-apiserver."""
    with scratch_folder("kubernetes") as folder:
        plane = ControlPlane(binaries, folder)
        with plane.start_etcd():
            try:
                plane.start_api_server(api_server_flags)
                yield plane
            finally:
                plane.stop_api_server()
