"""The `moorline` command: finds the subcommand, and turns every way of ending into an exit status."""

import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module
from typing import Any, NoReturn

import click

from streams.cli.messages import CANNOT_RUN, say

# Each is the attribute `command` of the module of that name, imported only when it is wanted.
_COMMANDS = (
    "demo",
    "worker",
    "produce",
    "tail",
    "export",
    "bridge",
    "binder",
    "pause",
    "resume",
    "remove",
    "status",
    "get",
    "replay",
    "diff",
    "why",
    "check",
    "audit",
)
# The exceptions, each with its module and attribute.
_ELSEWHERE = {"resume": ("pause", "resume_command"), "remove": ("pause", "remove_command")}

# As a shell reports death by SIGINT and by SIGPIPE.
_INTERRUPTED = 130
_READER_GONE = 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            module, attribute = _ELSEWHERE.get(cmd_name, (cmd_name, "command"))
            command: click.Command = getattr(import_module(f"streams.cli.commands.{module}"), attribute)
            return command
        if ctx.resilient_parsing:
            return None
        closest = get_close_matches(cmd_name, _COMMANDS, n=1)
        hint = f" Did you mean {closest[0]!r}?" if closest else ""
        raise click.UsageError(f"No such command {cmd_name!r}.{hint}", ctx)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # Click would exit with 1, which here means dead letters. Python flushes once more as it ends.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(_READER_GONE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="moorline", message="moorline %(version)s")
def moorline() -> None:
    """A batch and load-aware Kubernetes scheduler, built as a Kafka stream processor.

    To see it work, run `moorline demo`.
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    try:
        status = moorline.main(arguments, prog_name="moorline", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.ClickException as error:
        _explain(error)
        status = error.exit_code
    except (click.Abort, KeyboardInterrupt):
        status = _INTERRUPTED
    except OSError as error:
        say(f"moorline: {error}")
        status = CANNOT_RUN
    sys.exit(status)


def _explain(error: click.ClickException) -> None:
    context = error.ctx if isinstance(error, click.UsageError) else None
    if context is None:
        first, *rest = error.format_message().split("\n")
        for line in (f"moorline: {first}", *rest):
            say(line)
    else:
        message = " ".join(error.format_message().split())
        say(f"{context.command_path}: {message} (see `{context.command_path} --help`)")
