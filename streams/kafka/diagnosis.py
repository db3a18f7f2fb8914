"""Finds out why a client could not start. aiokafka logs the cause, and raises the same error for every one."""

import asyncio
import ssl
from collections.abc import Sequence
from typing import NamedTuple

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import IllegalSaslStateError, KafkaError, SaslAuthenticationFailed, UnsupportedSaslMechanismError
from aiokafka.protocol.metadata import MetadataRequest

from streams.kafka.security import Login, Security
from streams.kafka.token_file import TOKEN_REFUSED, TokenFault, TokenFile

_PATIENCE_SECONDS = 3


class Diagnosis(NamedTuple):
    message: str
    lasting: bool  # a broker that hangs up may only be stopping, but one that refuses a password means it


async def diagnose(servers: Sequence[str], security: Security) -> Diagnosis | None:
    """None if no server has more to tell than that it is not there."""
    found = await asyncio.gather(*(_diagnose_server(server, security) for server in servers))
    return max(filter(None, found), key=lambda each: each.lasting, default=None)


async def _diagnose_server(server: str, security: Security) -> Diagnosis | None:
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await _greet(server, security)
    except TokenFault as fault:  # the next token in the file may be good
        return Diagnosis(f"cannot log in at {server}: {fault}", lasting=False)
    except (KafkaError, OSError) as error:
        if isinstance(error, SaslAuthenticationFailed) and isinstance(security.login, TokenFile):
            return Diagnosis(f"cannot log in at {server}: {TOKEN_REFUSED}", lasting=False)
        if refusal := _describe_refusal(error, security):
            return Diagnosis(f"Kafka at {server} {refusal}", lasting=True)
        if isinstance(error, KafkaError | ssl.SSLError | ConnectionResetError):
            return Diagnosis(f"Kafka at {server} {_describe_hang_up(error, security)}", lasting=False)
    return None


async def _greet(server: str, security: Security) -> None:
    ((host, port, _),) = collect_hosts([server])
    connection = await create_conn(host, port, client_id="moorline", **security.client_settings())
    try:
        await connection.send(MetadataRequest([]))  # the first request that needs a login
    finally:
        connection.close()


def _describe_refusal(error: Exception, security: Security) -> str | None:
    match error, security.login:
        case ssl.SSLCertVerificationError(verify_message=reason), _:
            return (
                f"has a certificate that is not trusted ({reason.rstrip('.')}); check --tls-ca-file and the host name"
            )
        case SaslAuthenticationFailed(), Login() as login:
            return f"refused the {login.mechanism} login of user {login.username!r}; check the user name and password"
        case UnsupportedSaslMechanismError(), login if login:
            return f"does not offer {login.mechanism}; check --sasl-mechanism"
        case IllegalSaslStateError(), _:
            return "takes no SASL login on this port; leave out the --sasl flags"
    return None


def _describe_hang_up(error: Exception, security: Security) -> str:
    """A broker gives no reason, so the message names what this client did not offer."""
    if isinstance(error, OSError) and security.tls:
        return "broke off the TLS handshake; does this port speak TLS, and does it accept --tls-cert-file?"
    wanted = ["a client certificate that it trusts (--tls-cert-file)" if security.tls else "TLS (--tls)"]
    if security.login is None:
        wanted.append("a login (--sasl-mechanism)")
    return f"closed the connection; does it need {' or '.join(wanted)}?"
