"""Repairs how aiokafka logs in and hangs up, for every client in this process."""

from typing import Any

from aiokafka.conn import AIOKafkaConnection, OAuthAuthenticator

_original_step = OAuthAuthenticator.step
_original_close = AIOKafkaConnection.close


def repair_connections() -> None:
    OAuthAuthenticator.step = _step
    AIOKafkaConnection.close = _close


async def _step(authenticator: Any, answer: bytes | None) -> Any:
    """A broker accepts a token with an empty answer, and refuses it with any other. aiokafka takes both for a yes."""
    if authenticator._token_sent:
        authenticator._sasl_oauth_token_provider.take_verdict(accepted=not answer)
    return await _original_step(authenticator, answer)


def _close(connection: Any, reason: Any = None, exc: BaseException | None = None) -> Any:
    """Does not wait for the broker's end of a TLS goodbye. With a fetch under way, uvloop may wait 30 s for it."""
    writer = connection._writer
    closed = _original_close(connection, reason, exc)
    if writer and connection._ssl_context:
        writer.transport.abort()
    return closed
