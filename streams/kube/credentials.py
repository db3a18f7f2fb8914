"""Where the API server is and how to log in: a kubeconfig, or the pod's own account."""

import asyncio
import os
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple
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
    context: str | None  # None for the in-cluster account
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


async def load_credentials(kubeconfig: str | None, context: str | None = None) -> Credentials:
    """Reads the files anew, and runs the exec plugin if there is one. Without `context`, the current one is used."""
    path = kubeconfig or os.environ.get("KUBECONFIG")
    if not path and (context or "KUBERNETES_SERVICE_HOST" not in os.environ):
        path = os.path.expanduser("~/.kube/config")
    files = [file for file in map(os.path.expanduser, (path or "").split(os.pathsep)) if os.path.isfile(file)]
    if path and not files:
        raise NoCredentials(f"there is no kubeconfig at {path}; name one with --kubeconfig")
    configuration = Configuration()
    configuration.connection_pool_maxsize = 0  # the callers limit their own requests
    configuration.disable_strict_ssl_verification = True  # kubectl, too, takes a CA without key identifiers
    try:
        if files:
            context, life_seconds = await _load_kubeconfig(files, context, configuration)
        else:
            load_incluster_config(configuration)
            context, life_seconds = None, _RELOAD_SECONDS
    except Exception as error:  # the loader lets out whatever a malformed file makes it raise
        raise NoCredentials(f"cannot use {path or 'the in-cluster account'}: {_describe(error)}") from None
    # Left to itself, the client would look for a proxy and a .netrc for each request, on another thread.
    configuration.trust_env = False
    configuration.proxy = configuration.proxy or _proxy_for(configuration.host or "")
    return Credentials(configuration, context, time.monotonic() + life_seconds)


def _proxy_for(address: str) -> str | None:
    """From HTTPS_PROXY and NO_PROXY. As in kubectl, loopback never has one."""
    url = urlsplit(address)
    if url.hostname in (None, "localhost", "127.0.0.1", "::1") or proxy_bypass(url.netloc):
        return None
    return getproxies().get(url.scheme)


async def _load_kubeconfig(files: list[str], context: str | None, configuration: Configuration) -> tuple[str, float]:
    """Returns the context's name, and for how many seconds the result is good. As in kubectl, a file may be empty."""
    contents = {file: content for file in files if (content := yaml.safe_load(Path(file).read_bytes()))}
    context = _choose_context(contents.values(), context)
    async with asyncio.timeout(_EXEC_PATIENCE_SECONDS):
        loader = await load_kube_config(os.pathsep.join(contents), context, configuration, persist_config=False)
    expiry = getattr(loader, "exec_plugin_expiry", None)
    return context, max(1.0, 0.8 * (expiry.timestamp() - time.time())) if expiry else _RELOAD_SECONDS


def _choose_context(kubeconfigs: Collection[dict[str, Any]], wanted: str | None) -> str:
    """kubectl takes the current context from the first file that has one. The client would take it from the last."""
    chosen = wanted or next(filter(None, (each.get("current-context") for each in kubeconfigs)), None)
    if not chosen:
        raise NoCredentials("it has no current context; name one with --context")
    names = {context["name"] for each in kubeconfigs for context in each.get("contexts") or ()}
    if chosen not in names:
        raise NoCredentials(f"it has no context {chosen!r}; it has {', '.join(sorted(map(repr, names))) or 'none'}")
    return chosen


def _describe(error: Exception) -> str:
    match error:
        case yaml.YAMLError():  # its message quotes the file, which holds secrets
            return "it is not valid YAML"
        case TimeoutError():
            return f"its exec plugin gave no answer within {_EXEC_PATIENCE_SECONDS} s"
        case TypeError() | AttributeError() | LookupError() | AssertionError():
            return "it is not a kubeconfig"
    return " ".join(str(error).split())
