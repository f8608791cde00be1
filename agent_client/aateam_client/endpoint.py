"""Where a server is, and how to open a channel to it."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import grpc

from aateam_core import secrets
from aateam_core.errors import AateamError

DEFAULT_ADDRESS = "127.0.0.1:50051"

_OPTIONS = (
    # A new channel must be a new connection, or a resume would go back to the replica that failed.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", -1),
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.enable_retries", 0),
)


@dataclass(frozen=True)
class Credentials:
    """How a client and a server come to trust each other. Files are PEM, and naming one turns TLS on."""

    tls: bool = False
    tls_ca: str | Path | None = None
    """Signed the server's certificate. Default: the public authorities."""
    tls_cert: str | Path | None = None
    """With `tls_key`, the client's own, for mutual TLS."""
    tls_key: str | Path | None = None
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if self.token:
            secrets.check_token(self.token, "The token")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise AateamError("A client certificate and its key go together. Give both.")

    @cached_property
    def pems(self) -> tuple[bytes | None, bytes | None, bytes | None] | None:
        """The authority, key and certificate, or None without TLS. Read once, so a resume reads no file."""
        if not (self.tls or self.tls_ca or self.tls_cert):
            return None
        authority = secrets.read_authority(self.tls_ca) if self.tls_ca else None
        if self.tls_cert and self.tls_key:
            return authority, *secrets.read_identity(self.tls_cert, self.tls_key)
        return authority, None, None


NO_CREDENTIALS = Credentials()


@dataclass(frozen=True)
class Endpoint:
    address: str
    credentials: Credentials = NO_CREDENTIALS

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        """Goes with every call."""
        token = self.credentials.token
        return (("authorization", f"Bearer {token}"),) if token else ()

    def channel(self) -> grpc.Channel:
        if pems := self.credentials.pems:
            return grpc.secure_channel(self.address, grpc.ssl_channel_credentials(*pems), _OPTIONS)
        return grpc.insecure_channel(self.address, _OPTIONS)

    def aio_channel(self) -> grpc.aio.Channel:
        if pems := self.credentials.pems:
            return grpc.aio.secure_channel(self.address, grpc.ssl_channel_credentials(*pems), _OPTIONS)
        return grpc.aio.insecure_channel(self.address, _OPTIONS)
