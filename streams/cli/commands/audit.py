"""`moorline audit`."""

import json

import click

from streams.cli.flags.files import check_standard_input
from streams.cli.messages import load_config_or_stop, printable, say, stop, warn
from streams.cli.output.audit_text import describe_audit

_SOMETHING_CANNOT_MOVE = 1


@click.command("audit", short_help="List what in a dump cannot move to Moorline, or would be ignored.")
@click.option("--config", metavar="FILE", help="The KubeSchedulerConfiguration or shipped policy that you would run.")
@click.option("--output", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
def command(config: str | None, output: str, files: tuple[str, ...]) -> None:
    """List by workload what cannot move to Moorline and why, and each field or marking that it would ignore.

    A FILE is what `kubectl get -o json` or `-o yaml` prints, or manifests of your own. Pods and the templates of their
    controllers are checked, whatever scheduler they name; so are nodes, queues, quotas and pod groups.

    The exit status is 0 if everything can move; 1 if something cannot, or is unreadable; 2 for a wrong call,
    configuration or file.
    """
    from streams.model.files.documents import UnreadableFile
    from streams.replay.audit.report import audit

    check_standard_input(config, files)
    try:
        report = audit(files, None if config is None else load_config_or_stop(config), warn)
    except UnreadableFile as error:
        stop([str(error)])
    for fault in report["unreadable"]:
        say(fault)
    click.echo(json.dumps(report) if output == "json" else "\n".join(map(printable, describe_audit(report))))
    entries = (entry for cluster in report["clusters"] for entry in (*cluster["workloads"], *cluster["objects"]))
    if report["unreadable"] or any(entry["blockers"] for entry in entries):
        raise click.exceptions.Exit(_SOMETHING_CANNOT_MOVE)
