"""What the commands that read FILEs under a --config ask of the two."""

from collections.abc import Sequence

import click


def check_standard_input(config: str | None, files: Sequence[str]) -> None:
    if config == "-" and "-" in files:
        raise click.UsageError("Standard input cannot be both the configuration and a FILE.")


def check_config_has_files(config: str | None, files: Sequence[str]) -> None:
    """For a command that asks a worker when it has no FILE."""
    if config and not files:
        raise click.UsageError("--config goes with FILEs; a worker answers under its own configuration.")
    check_standard_input(config, files)
