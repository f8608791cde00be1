"""Where a server may listen, and who may call it."""

import ipaddress
import os
import socket
from dataclasses import dataclass
from pathlib import Path

import grpc

from aateam_core import secrets
from aateam_core.errors import AateamError


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    flag: str
    """The flag that gave it, for messages."""

    @classmethod
    def parse(cls, text: str, flag: str) -> "Address":
        host, _, port = text.rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            raise AateamError(f"Cannot listen on {text!r}. Give {flag} HOST:PORT, such as 127.0.0.1:50051.")
        return cls(host.strip("[]"), int(port), flag)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def is_loopback(self) -> bool:
        try:
            found = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise self.unusable("no such host") from None
        return all(ipaddress.ip_address(where[0]).is_loopback for *_, where in found)

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise self.unusable(os.strerror(error.errno or 0).lower()) from None

    def unusable(self, cause: str) -> AateamError:
        return AateamError(f"Cannot listen on {self}: {cause}. Choose another with {self.flag}.")


@dataclass(frozen=True)
class Access:
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    """Clients must show a certificate that this authority signed."""
    token_file: Path | None = None
    insecure: bool = False
    """Allows any address without credentials. Those that are given still hold."""
    public_metrics: bool = False

    def __post_init__(self) -> None:
        if (self.tls_cert is None) != (self.tls_key is None) or (self.tls_client_ca and not self.tls_cert):
            raise AateamError("TLS needs the server's certificate and key. Give --tls-cert and --tls-key.")

    def check(self, listen: Address, metrics: Address | None) -> None:
        """Refuse to face other machines unless calls are both encrypted and authenticated."""
        secured = self.tls_cert and (self.tls_client_ca or self.token_file)
        if not (listen.is_loopback() or secured or self.insecure):
            raise AateamError(
                f"Other machines can reach {listen}. Give --tls-cert and --tls-key with --token-file or "
                "--tls-client-ca, or pass --insecure on a network that you trust."
            )
        if metrics and not (metrics.is_loopback() or self.public_metrics or self.insecure):
            raise AateamError(
                f"Other machines can reach {metrics}, and metrics are plain HTTP. "
                "Use 127.0.0.1, or pass --public-metrics."
            )

    def token(self) -> str | None:
        return secrets.read_token(self.token_file) if self.token_file else None

    def tls(self) -> grpc.ServerCredentials | None:
        if not (self.tls_cert and self.tls_key):
            return None
        authority = secrets.read_authority(self.tls_client_ca) if self.tls_client_ca else None
        identity = secrets.read_identity(self.tls_cert, self.tls_key)
        return grpc.ssl_server_credentials([identity], authority, require_client_auth=authority is not None)
