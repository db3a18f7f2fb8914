"""Where the API server is and how to log in: a kubeconfig, or the pod's own account."""

import asyncio
import os
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import yaml
from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.config import load_incluster_config, load_kube_config

_RELOAD_SECONDS = 300  # a projected token is replaced with at least this much of its life left
_EXEC_PATIENCE_SECONDS = 60


class NoCredentials(Exception):
    """The message is one line that says why."""


class Credentials(NamedTuple):
    configuration: Configuration
    renew_at: float  # on the monotonic clock

    @property
    def headers(self) -> dict[str, str]:
        token = self.configuration.api_key.get("BearerToken")
        return {"Authorization": token.strip()} if token else {}

    @property
    def transport(self) -> tuple[object, ...]:
        """What a connection depends on. An exec plugin may hand out a new certificate in place of a token."""
        settings = self.configuration
        files = (settings.ssl_ca_cert, settings.cert_file, settings.key_file)
        return (settings.verify_ssl, settings.proxy, *(name and Path(name).read_bytes() for name in files))


async def load_credentials(kubeconfig: str | None) -> Credentials:
    """Reads the files anew, and runs the exec plugin if there is one."""
    path = kubeconfig or os.environ.get("KUBECONFIG")
    if not path and "KUBERNETES_SERVICE_HOST" not in os.environ:
        path = os.path.expanduser("~/.kube/config")
    if path and not any(os.path.isfile(os.path.expanduser(each)) for each in path.split(os.pathsep)):
        raise NoCredentials(f"there is no kubeconfig at {path}; name one with --kubeconfig")
    configuration = Configuration()
    configuration.connection_pool_maxsize = 0  # the callers limit their own requests
    configuration.disable_strict_ssl_verification = True  # kubectl, too, takes a CA without key identifiers
    try:
        async with asyncio.timeout(_EXEC_PATIENCE_SECONDS):
            life_seconds = await _load(path, configuration)
    except Exception as error:  # the loader lets out whatever a malformed file makes it raise
        raise NoCredentials(f"cannot use {path or 'the in-cluster account'}: {_describe(error)}") from None
    # Left to itself, the client would look for a proxy and a .netrc for each request, on another thread.
    configuration.trust_env = False
    configuration.proxy = configuration.proxy or _proxy_for(configuration.host or "")
    return Credentials(configuration, time.monotonic() + life_seconds)


def _proxy_for(address: str) -> str | None:
    """From HTTPS_PROXY and NO_PROXY. As in kubectl, loopback never has one."""
    url = urlsplit(address)
    if url.hostname in (None, "localhost", "127.0.0.1", "::1") or proxy_bypass(url.netloc):
        return None
    return getproxies().get(url.scheme)


async def _load(path: str | None, configuration: Configuration) -> float:
    """Returns for how many seconds the result is good."""
    if not path:
        load_incluster_config(configuration)
        return _RELOAD_SECONDS
    loader = await load_kube_config(path, client_configuration=configuration, persist_config=False)
    expiry = getattr(loader, "exec_plugin_expiry", None)
    return max(1.0, 0.8 * (expiry.timestamp() - time.time())) if expiry else _RELOAD_SECONDS


def _describe(error: Exception) -> str:
    match error:
        case yaml.YAMLError():  # its message quotes the file, which holds secrets
            return "it is not valid YAML"
        case TimeoutError():
            return f"its exec plugin gave no answer within {_EXEC_PATIENCE_SECONDS} s"
        case TypeError() | AttributeError() | LookupError() | AssertionError():
            return "it is not a kubeconfig"
    return " ".join(str(error).split())
