"""`moorline check`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from streams.cli.messages import CANNOT_RUN, DEAD_LETTERS, printable, say, warn
from streams.cli.output.summary import describe_skipped
from streams.replay.plurals import count

if TYPE_CHECKING:
    from streams.replay.checking import FileCheck


@click.command("check", short_help="Validate a configuration or events.")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def command(files: tuple[str, ...]) -> None:
    """Validate each FILE, be it a KubeSchedulerConfiguration or events, and list every fault with its field path.

    The exit status is 0 if all are valid; 1 if an event is unreadable; 2 for a wrong configuration or file.
    """
    from streams.replay.checking import check_file

    status = 0
    for file in files:
        check = check_file(file)
        for warning in check.warnings:
            warn(warning)
        for fault in (*check.dead_letters, *check.faults):
            say(fault)
        file_status = CANNOT_RUN if check.faults else DEAD_LETTERS if check.dead_letters else 0
        label = click.style("FAIL", fg="red", bold=True) if file_status else click.style("ok  ", fg="green")
        click.echo(f"{label}  {printable(f'{file}: {_describe(check)}')}")
        status = max(status, file_status)
    raise click.exceptions.Exit(status)


def _describe(check: FileCheck) -> str:
    counts = {
        "event": check.events,
        "fault": len(check.faults) + len(check.dead_letters),
        "warning": len(check.warnings),
    }
    parts = ["a configuration"] if check.has_config else []
    parts += [count(number, noun) for noun, number in counts.items() if number]
    return ", ".join(parts) + (f"; {describe_skipped(check.skipped)}" if check.skipped else "")
