"""`moorline status`."""

import json

import click

from streams.cli.flags.source import Source, source_flags
from streams.cli.output.lists.status import MOST_IN_FULL, describe_status

_WORKLOADS_SHOWN = 5


@click.command("status", short_help="Show on one screen whether each cluster decides, and who waits.")
@source_flags
def command(source: Source, cluster: str | None, namespace: str | None, output: str) -> None:
    """Show each cluster's pause and its cause, the age of its feed, who waits and for what, old holds and the policy.

    It asks a running worker, or replays FILEs as `moorline replay` does, and says how things stand at their end.

    The exit status is 0, also when a cluster is paused; 2 for a wrong call, or if there is no answer.
    """
    answer = source.status(cluster)
    for item in answer["items"]:
        if len(answer["items"]) > MOST_IN_FULL:
            item["longest"] = None
        elif item["waiting"]["pods"]:
            item["longest"] = source.list("pending", item["name"], namespace, _WORKLOADS_SHOWN)["items"]
        else:
            item["longest"] = []
    click.echo(json.dumps(answer, indent=2) if output == "json" else "\n".join(describe_status(answer)))
