"""`moorline why`."""

from __future__ import annotations

import json
from typing import Any

import click

from streams.cli.flags.kafka import check_cluster, split_address
from streams.cli.messages import load_config_or_stop, printable, stop, warn
from streams.replay.why.text.lines import describe

_UNKNOWN_POD = 1
_PATIENCE_SECONDS = 200  # more than a worker allows itself


def _read_key(context: click.Context, parameter: click.Parameter, text: str) -> str:
    from streams.model.base.objects import read_pod_key

    try:
        return read_pod_key(text)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


def _read_url(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    split_address(text)
    return f"http://{text.strip()}"


@click.command("why", short_help="Say why a pod waits, or why it went where it did.")
@click.argument("key", metavar="NAMESPACE/POD", callback=_read_key)
@click.argument("files", nargs=-1, metavar="[FILE...]", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--worker", "url", metavar="HOST:PORT", callback=_read_url, help="The --http address of any worker.")
@click.option("--cluster", metavar="NAME", callback=check_cluster, help="Needed only if several have such a pod.")
@click.option("--config", metavar="FILE", help="A KubeSchedulerConfiguration. It overrides any in the files.")
@click.option("--output", type=click.Choice(["text", "json"]), default="text", show_default=True)
def command(
    key: str, files: tuple[str, ...], url: str | None, cluster: str | None, config: str | None, output: str
) -> None:
    """Say why a pod waits, or why it went where it did. Asking changes no decision.

    Ask a running worker, or give FILEs as for `moorline replay`, and hear how things stand at their end.

    The exit status is 0; 1 if the pod is unknown; 2 for a wrong call, or if there is no answer.
    """
    if bool(url) == bool(files):
        raise click.UsageError("Give either --worker HOST:PORT or at least one FILE.")
    if url and config:
        raise click.UsageError("--config goes with FILEs; a worker answers under its own configuration.")
    if config == "-" and "-" in files:
        raise click.UsageError("Standard input cannot be both the configuration and a FILE.")
    answer = _ask_worker(url, key, cluster) if url else _ask_files(files, key, cluster, config)
    click.echo(json.dumps(answer, indent=2) if output == "json" else "\n".join(map(printable, describe(answer))))
    if answer["state"] == "unknown":
        raise click.exceptions.Exit(_UNKNOWN_POD)


def _ask_files(files: tuple[str, ...], key: str, cluster: str | None, config: str | None) -> dict[str, Any]:
    from streams.model.files.documents import UnreadableFile
    from streams.policy import ConfigError
    from streams.replay.run import Replay
    from streams.replay.why.answers import why_in_files

    replay = Replay(warn, None if config is None else load_config_or_stop(config), explain=key)
    try:
        return why_in_files(replay, files, key, cluster)
    except ConfigError as error:
        stop(error.faults)
    except UnreadableFile as error:
        stop([str(error)])


def _ask_worker(url: str, key: str, cluster: str | None) -> dict[str, Any]:
    from http.client import HTTPConnection, HTTPException
    from urllib.parse import urlencode

    address = url.removeprefix("http://")
    connection = HTTPConnection(address, timeout=_PATIENCE_SECONDS)
    try:
        connection.request("GET", "/why?" + urlencode({"pod": key, "cluster": cluster or ""}))
        answer = json.load(connection.getresponse())
    except OSError as error:
        stop([f"moorline: no worker answers at {address} ({error.strerror or error}); give a worker's --http address"])
    except (HTTPException, ValueError):
        answer = None
    finally:
        connection.close()
    if not isinstance(answer, dict) or not ("error" in answer or answer.keys() >= {"state", "pod", "cluster"}):
        stop([f"moorline: what answers at {address} is not a worker of this release; give a worker's --http address"])
    if "error" in answer:
        stop([f"moorline: {answer['error']}"])
    return answer
