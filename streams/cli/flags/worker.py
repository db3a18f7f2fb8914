"""The flags of the commands that ask a running worker, and one line for whatever goes wrong there."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import click

from streams.cli.flags.environment import flag
from streams.cli.flags.kafka import split_address
from streams.cli.messages import stop
from streams.pipeline.http_token import BadTokenFile, HttpToken

DEFAULT_PORT = 10251
DEFAULT_ADDRESS = f"127.0.0.1:{DEFAULT_PORT}"

_TYPED = click.core.ParameterSource.COMMANDLINE

_Command = Callable[..., None]
_Json = dict[str, Any]


@dataclass(frozen=True)
class Worker:
    address: str
    is_named: bool  # by --worker, which therefore cannot go with files
    token: HttpToken
    arguments: Sequence[str]  # the flags that were typed, for a hint to repeat

    def ask(self, route: str, query: Mapping[str, object], *, fields: set[str], patience_seconds: float = 60) -> _Json:
        """An answer with these fields. Anything else ends the command, with a line that says why."""
        status, answer = self.request(route, query, patience_seconds)
        return self.checked(status, answer, fields)

    def request(self, route: str, query: Mapping[str, object], patience_seconds: float = 60) -> tuple[int, _Json]:
        """The status and the JSON of any answer. Parameters that are None are left out."""
        from http.client import HTTPConnection, HTTPException
        from urllib.parse import urlencode

        given = {name: value for name, value in query.items() if value is not None}
        connection = HTTPConnection(*split_address(self.address), timeout=patience_seconds)
        try:
            connection.request("GET", f"{route}?{urlencode(given, errors='replace')}", headers=self.token.headers())
            response = connection.getresponse()
            answer = json.load(response)
        except OSError as error:
            self._stop(f"no worker answers at {self.address} ({error.strerror or error})")
        except (HTTPException, ValueError):
            answer = None
        finally:
            connection.close()
        if not isinstance(answer, dict):
            self._stop_for_stranger()
        return response.status, answer

    def checked(self, status: int, answer: _Json, fields: set[str]) -> _Json:
        if status == 401:
            fault = "refuses this token" if self.token.current() else "wants a token"
            stop([f"moorline: the worker at {self.address} {fault}; give its own with --http-token-file"])
        if "error" in answer:
            stop([f"moorline: {answer['error']}"])
        if not answer.keys() >= fields:
            self._stop_for_stranger()
        return answer

    def _stop_for_stranger(self) -> NoReturn:
        self._stop(f"what answers at {self.address} is not a worker of this release")

    def _stop(self, fault: str) -> NoReturn:
        advice = "give a worker's --http address" + ("" if self.is_named else " with --worker, or give FILEs")
        stop([f"moorline: {fault}; {advice}"])


def _read_token(context: click.Context, parameter: click.Parameter, file: str | None) -> HttpToken:
    try:
        return HttpToken(file)
    except BadTokenFile as error:
        raise click.BadParameter(f"{error}.") from None


def token_flag(description: str) -> Callable[[_Command], _Command]:
    """Calls the command with an `http_token`."""
    return flag("--http-token-file", "http_token", metavar="FILE", callback=_read_token, help=description)


def _check_address(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    address = text.strip().removeprefix("http://").removesuffix("/")  # `status` prints workers as URLs
    try:
        split_address(address)
    except click.BadParameter:
        raise click.BadParameter(f"{text!r} is not HOST:PORT or http://HOST:PORT.") from None
    return address


def worker_flags(command: _Command) -> _Command:
    """Adds the flags, and calls the command with a `worker` made from them."""

    @click.option(
        "--worker",
        "address",
        metavar="HOST:PORT",
        callback=_check_address,
        help=f"The --http address of any worker. Default, with no FILE: {DEFAULT_ADDRESS}.",
    )
    @token_flag("Holds the workers' token, if they have one.")
    @functools.wraps(command)
    def asking(address: str | None, http_token: HttpToken, **others: Any) -> None:
        typed = ["--worker", address] if address else []
        if http_token.file and click.get_current_context().get_parameter_source("http_token") is _TYPED:
            typed += ["--http-token-file", http_token.file]
        command(worker=Worker(address or DEFAULT_ADDRESS, address is not None, http_token, typed), **others)

    return asking
