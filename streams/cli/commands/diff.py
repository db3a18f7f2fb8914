"""`moorline diff`."""

import json
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import click

from streams.cli.messages import DEAD_LETTERS, load_config_or_stop, stopping_at_bad_files, warn


@click.command("diff", short_help="Compare two policies on the workload of one history.")
@click.option("--config", "configs", metavar="FILE", multiple=True, help="Twice: policy A, then policy B.")
@click.option("--output", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--html", metavar="FILE", type=click.Path(dir_okay=False), help="Also write a page with charts.")
@click.argument(
    "files",
    nargs=-1,
    required=True,
    metavar="HISTORY...",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
def command(configs: tuple[str, ...], output: str, html: str | None, files: tuple[str, ...]) -> None:
    """Run a history's workload under two policies, with a simulated binder, and compare what comes of it.

    A HISTORY is what `moorline export` prints, or any file that `moorline replay` reads. A policy is a
    KubeSchedulerConfiguration file, or the name of a shipped one.

    The exit status is 0, also when the runs differ; 1 if an event was unreadable; 2 for a wrong call, policy or file.
    """
    from streams.cli.output.comparison.page import render_page
    from streams.cli.output.comparison.text import render_text

    if len(configs) != 2:
        raise click.UsageError("Give --config exactly twice: policy A, then policy B.")
    if [*configs, *files].count("-") > 1:
        raise click.UsageError("Standard input can be read only once.")
    if html is not None:
        _check_target(Path(html), [*configs, *files])
    report = _compare(configs, files)
    click.echo(json.dumps(report) if output == "json" else render_text(report))
    if html is not None:
        Path(html).write_text(render_page(report), encoding="utf-8")
    if any(cluster["unreadableEvents"] for cluster in report["clusters"]):
        raise click.exceptions.Exit(DEAD_LETTERS)


def _check_target(page: Path, inputs: Sequence[str]) -> None:
    """Before the runs, which can take long."""
    if not page.parent.is_dir():
        raise click.UsageError(f"--html: there is no folder {page.parent}.")
    if page.exists() and any(os.path.exists(each) and page.samefile(each) for each in inputs):
        raise click.UsageError(f"--html would overwrite the input {page}.")


def _compare(configs: Sequence[str], files: Sequence[str]) -> dict[str, Any]:
    from streams.replay.diff.report import compare

    policies = [(name, load_config_or_stop(name)) for name in configs]
    with stopping_at_bad_files():
        report = compare(files, policies, cache(warn))  # every run meets the same faults, and once is enough
    if not any(run["pods"]["total"] for cluster in report["clusters"] for run in cluster["runs"]):
        warn("the policies had no pod to place: no pod of the history came without a node")
    return report
