"""How a client and the brokers prove who they are."""

import ssl
from dataclasses import dataclass, field
from typing import Any

from streams.kafka.token_file import TokenFile


@dataclass(frozen=True)
class Login:
    mechanism: str  # PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Security:
    tls: ssl.SSLContext | None = None
    login: Login | TokenFile | None = None

    def client_settings(self) -> dict[str, Any]:
        """As every aiokafka client takes them. They hold the password, so they must not be logged."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        if self.login is None:
            return {"security_protocol": transport, "ssl_context": self.tls}
        sasl = {
            "security_protocol": f"SASL_{transport}",
            "ssl_context": self.tls,
            "sasl_mechanism": self.login.mechanism,
        }
        if isinstance(self.login, TokenFile):
            return sasl | {"sasl_oauth_token_provider": self.login}
        return sasl | {"sasl_plain_username": self.login.username, "sasl_plain_password": self.login.password}
