"""The flags with which a command reaches a secured server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aateam_core.errors import AateamError

if TYPE_CHECKING:
    from aateam_client import Credentials

TlsFlag = Annotated[bool, typer.Option("--tls", help="Reach --server over TLS, trusting public authorities.")]
TlsCaFlag = Annotated[Path | None, typer.Option(help="Use TLS, and trust this authority instead.")]
TlsCertFlag = Annotated[Path | None, typer.Option(help="This client's certificate, for mutual TLS.")]
TlsKeyFlag = Annotated[Path | None, typer.Option(help="Its key.")]
TokenFileFlag = Annotated[Path | None, typer.Option(help="Holds the server's token.")]


def read_credentials(
    server: str | None,
    tls: bool,
    tls_ca: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    token_file: Path | None,
) -> "Credentials":
    from aateam_client import Credentials
    from aateam_core.secrets import read_token

    if not server and (tls or tls_ca or tls_cert or tls_key or token_file):
        raise AateamError("TLS and tokens are for a server that is already running. Name it with --server.")
    return Credentials(tls, tls_ca, tls_cert, tls_key, read_token(token_file) if token_file else "")
