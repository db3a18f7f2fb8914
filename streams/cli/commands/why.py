"""`moorline why`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

from streams.cli.flags.files import check_config_has_files
from streams.cli.flags.kafka import check_cluster
from streams.cli.flags.worker import Worker, worker_flags
from streams.cli.messages import load_config_or_stop, printable, stopping_at_bad_files, warn

if TYPE_CHECKING:
    from streams.replay.why.question import Json, Question

_UNKNOWN = 1
_PATIENCE_SECONDS = 200  # more than a worker allows itself
_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


@click.command("why", short_help="Say why a pod waits, where it went, or what evicted it.")
@click.argument("arguments", nargs=-1, metavar="[NAMESPACE/POD] [FILE...]")
@click.option("--gang", metavar="NAMESPACE/NAME", help="Ask about a gang, in place of a pod.")
@click.option("--quota", metavar="NAME", help="Ask about a quota, in place of a pod.")
@worker_flags
@click.option("--cluster", metavar="NAME", callback=check_cluster, help="Needed only if several have that name.")
@click.option("--config", metavar="FILE", help="A KubeSchedulerConfiguration. It overrides any in the files.")
@click.option("-o", "--output", type=click.Choice(["text", "json"]), default="text", show_default=True)
def command(
    arguments: tuple[str, ...],
    gang: str | None,
    quota: str | None,
    worker: Worker,
    cluster: str | None,
    config: str | None,
    output: str,
) -> None:
    """Say why a pod waits, why it went where it did, or what evicted it. Asking changes no decision.

    Ask a running worker, or give FILEs as for `moorline replay`, and hear how things stand at their end.

    The exit status is 0; 1 if the name is unknown; 2 for a wrong call, or if there is no answer.
    """
    from streams.replay.why.text.lines import describe

    question, files = _read_arguments(arguments, gang, quota)
    if files and worker.is_named:
        raise click.UsageError("Give either --worker HOST:PORT or FILEs.")
    check_config_has_files(config, files)
    if files:
        answer = _ask_files(files, question, cluster, config)
    else:
        query = {question.kind: question.name, "cluster": cluster}
        answer = worker.ask("/why", query, fields={"state", "cluster"}, patience_seconds=_PATIENCE_SECONDS)
    click.echo(json.dumps(answer, indent=2) if output == "json" else "\n".join(map(printable, describe(answer))))
    if answer["state"] == "unknown":
        raise click.exceptions.Exit(_UNKNOWN)


def _read_arguments(
    arguments: tuple[str, ...], gang: str | None, quota: str | None
) -> tuple[Question, tuple[str, ...]]:
    """With --gang or --quota, every argument is a file."""
    from streams.replay.why.question import read_question

    named = [(kind, text) for kind, text in (("gang", gang), ("quota", quota)) if text is not None]
    if len(named) > 1 or not (named or arguments):
        raise click.UsageError("Give one of NAMESPACE/POD, --gang and --quota.")
    (kind, text), files = (named[0], arguments) if named else (("pod", arguments[0]), arguments[1:])
    try:
        question = read_question(kind, text)
    except ValueError as error:
        raise click.BadParameter(f"{error}.", param_hint=f"'--{kind}'" if named else "'NAMESPACE/POD'") from None
    try:
        for file in files:
            _FILE.convert(file, None, None)
    except click.BadParameter as error:
        raise click.BadParameter(error.message, param_hint="'[FILE...]'") from None
    return question, files


def _ask_files(files: tuple[str, ...], question: Question, cluster: str | None, config: str | None) -> Json:
    from streams.replay.run import Replay
    from streams.replay.why.answers import why_in_files

    loaded = None if config is None else load_config_or_stop(config)
    replay = Replay(warn, loaded, explain=question.kind == "pod" and question.name)
    with stopping_at_bad_files():
        answer = why_in_files(replay, files, question, cluster)
    if config is not None and answer["cluster"] in replay.exported:
        warn(
            f"this is a replay under {config}, with the recorded bindings; leave out --config to hear what the workers "
            "did, or use `moorline diff` for what that policy would have done"
        )
    return answer
