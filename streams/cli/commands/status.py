"""`moorline status`."""

import json

import click

from streams.cli.flags.source import Json, Source, source_flags

_WORKLOADS_SHOWN = 5


@click.command("status", short_help="Show on one screen whether each cluster decides, and who waits.")
@source_flags
def command(source: Source, cluster: str | None, namespace: str | None, output: str) -> None:
    """Show each cluster's pause and its cause, the age of its feed, who waits and for what, old holds and the policy.

    It asks a running worker, or replays FILEs as `moorline replay` does, and says how things stand at their end.

    The exit status is 0, also when a cluster is paused; 2 for a wrong call, or if there is no answer.
    """
    from streams.cli.output.lists.status import MOST_IN_FULL, describe_status

    answer = source.status(cluster)
    for item in answer["items"]:
        item["longest"] = _longest_waits(source, item, namespace) if len(answer["items"]) <= MOST_IN_FULL else None
    click.echo(json.dumps(answer, indent=2) if output == "json" else "\n".join(describe_status(answer)))


def _longest_waits(source: Source, cluster: Json, namespace: str | None) -> list[Json] | None:
    """None if the list cannot be had. The source has then said why, and the status is needed all the more."""
    if not cluster["waiting"]["pods"]:
        return []
    try:
        return list(source.list("pending", cluster["name"], namespace, _WORKLOADS_SHOWN)["items"])
    except click.exceptions.Exit:
        return None
