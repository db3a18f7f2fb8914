"""Flags that the environment can set too."""

from collections.abc import Callable
from typing import Any

import click

_Command = Callable[..., None]


def flag(name: str, *declarations: str, **settings: Any) -> Callable[[_Command], _Command]:
    """An option that its MOORLINE_* variable can set too."""
    variable = "MOORLINE_" + name.removeprefix("--").upper().replace("-", "_")
    return click.option(name, *declarations, envvar=variable, show_envvar=True, show_default=True, **settings)
