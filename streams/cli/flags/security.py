"""The flags for TLS and SASL. No flag takes a password or token, which every user of the machine could then see."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from streams.cli.flags.environment import flag
from streams.cli.messages import warn

if TYPE_CHECKING:
    import ssl

    from streams.kafka.security import Login
    from streams.kafka.token_file import TokenFile

_PASSWORD_VARIABLE = "MOORLINE_SASL_PASSWORD"
_MECHANISMS = click.Choice(["SCRAM-SHA-256", "SCRAM-SHA-512", "PLAIN", "OAUTHBEARER"])
_SECRET_SENT_BY = {"PLAIN": "password", "OAUTHBEARER": "token"}
_FILE = click.Path(exists=True, dir_okay=False)


def security_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and calls the command with a `security` made from them."""

    @flag("--tls", is_flag=True, help="Reach the brokers over TLS. Any --tls-* flag implies it.")
    @flag("--tls-ca-file", type=_FILE, help="The authorities to trust, in PEM. Default: the system's.")
    @flag("--tls-cert-file", type=_FILE, help="This client's certificate, in PEM.")
    @flag("--tls-key-file", type=_FILE, help="Its key, unless the certificate's file holds it.")
    @flag("--sasl-mechanism", type=_MECHANISMS, help="Log in to the brokers.")
    @flag("--sasl-username", metavar="NAME", help="Whom to log in as.")
    @flag("--sasl-password-file", metavar="FILE", help=f"Holds the password. Default: {_PASSWORD_VARIABLE} does.")
    @flag("--sasl-token-file", metavar="FILE", help="Holds the OAUTHBEARER token. It is read for each connection.")
    @functools.wraps(command)
    def secured(
        tls: bool,
        tls_ca_file: str | None,
        tls_cert_file: str | None,
        tls_key_file: str | None,
        sasl_mechanism: str | None,
        sasl_username: str | None,
        sasl_password_file: str | None,
        sasl_token_file: str | None,
        **others: Any,
    ) -> None:
        from streams.kafka.security import Security

        files = (tls_ca_file, tls_cert_file, tls_key_file)
        context = _tls_context(*files) if tls or any(files) else None
        login: Login | TokenFile | None
        if sasl_mechanism == "OAUTHBEARER" or sasl_token_file:
            if sasl_username or sasl_password_file:
                _refuse("a login by token takes neither --sasl-username nor --sasl-password-file.")
            login = _token_login(sasl_mechanism, sasl_token_file)
        else:
            login = _login(sasl_mechanism, sasl_username, sasl_password_file)
        if context is None and sasl_mechanism in _SECRET_SENT_BY:
            warn(f"{sasl_mechanism} without --tls sends the {_SECRET_SENT_BY[sasl_mechanism]} unencrypted")
        command(security=Security(context, login), **others)

    return secured


def _tls_context(ca_file: str | None, cert_file: str | None, key_file: str | None) -> ssl.SSLContext:
    import ssl

    if key_file and not cert_file:
        _refuse("--tls-key-file needs --tls-cert-file.")
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except ssl.SSLError:
        _refuse(f"--tls-ca-file: {ca_file} holds no certificate in PEM.")
    if cert_file:
        try:
            # With no callback, OpenSSL would ask on the terminal, and a service would hang.
            context.load_cert_chain(cert_file, key_file, lambda: _refuse("the client's key must not be encrypted."))
        except ssl.SSLError:
            _refuse("--tls-cert-file and --tls-key-file must hold a certificate and its own key, in PEM.")
    return context


def _login(mechanism: str | None, username: str | None, password_file: str | None) -> Login | None:
    from streams.kafka.security import Login

    if not (mechanism or username or password_file):
        return None
    if not (mechanism and username):
        _refuse("a login needs both --sasl-mechanism and --sasl-username.")
    if not username.isprintable():
        _refuse("--sasl-username must be printable text.")
    return Login(mechanism, username, _read_password(password_file))


def _token_login(mechanism: str | None, file: str | None) -> TokenFile:
    from streams.kafka.token_file import TokenFault, TokenFile

    if mechanism != TokenFile.mechanism or not file:
        _refuse("a login by token needs both --sasl-mechanism OAUTHBEARER and --sasl-token-file.")
    login = TokenFile(Path(file))
    try:
        login.read()
    except TokenFault as fault:
        _refuse(f"{fault}.")
    return login


def _read_password(file: str | None) -> str:
    """No message repeats the file's name, in case it is the password itself."""
    try:
        data = Path(file).read_bytes() if file else os.fsencode(os.environ.get(_PASSWORD_VARIABLE, ""))
        password = data.decode("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        _refuse(f"--sasl-password-file cannot be read: {error.strerror}.")
    except UnicodeError:
        _refuse("the password is not UTF-8 text.")
    if not password:
        _refuse(f"a login needs a password, in {_PASSWORD_VARIABLE} or in --sasl-password-file.")
    return password


def _refuse(message: str) -> NoReturn:
    raise click.UsageError(message, click.get_current_context()) from None
