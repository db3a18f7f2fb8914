"""`moorline get`."""

import json

import click

from streams.cli.flags.source import Source, source_flags
from streams.cli.messages import warn

_LISTS = ("pending", "quotas", "gangs", "nodes", "evictions")
_ROWS_SHOWN = 50


@click.command("get", short_help="List waiting workloads, quotas, gangs, nodes or evictions.")
@click.argument("name", metavar=f"{{{'|'.join(_LISTS)}}}", type=click.Choice(_LISTS))
@source_flags
@click.option("--limit", type=click.IntRange(0), metavar="N", help=f"0 is all. Default: {_ROWS_SHOWN}, or all in JSON.")
def command(
    name: str, source: Source, cluster: str | None, namespace: str | None, output: str, limit: int | None
) -> None:
    """List what a running worker knows, or how things stand at the end of FILEs, which are as for `moorline replay`.

    \b
    pending    workloads with pods that wait, longest first, and why
    quotas     the quota tree, and who borrows from whom
    gangs      each gang's members, and its place in the network
    nodes      requested, reported and estimated load, highest first
    evictions  the latest, whom each made room for, and where a move goes

    The exit status is 0, also for an empty list; 2 for a wrong call, or if there is no answer.
    """
    from streams.cli.output.lists.tables import describe_list, warnings_of

    if limit is None and output == "text":
        limit = _ROWS_SHOWN
    answer = source.list(name, cluster, namespace, limit or None)
    for warning in warnings_of(answer):
        warn(warning)
    if output == "json":
        click.echo(json.dumps(answer, indent=2))
    else:
        click.echo("\n".join(describe_list(name, answer, namespace, source.arguments)))
