"""Reads tokens, keys and certificates. gRPC reports a bad one only as a connection that failed."""

import re
import ssl
from pathlib import Path

from aateam_core.errors import AateamError


def check_token(token: str, source: str) -> None:
    if not re.fullmatch(r"[!-~]{1,4096}", token):
        raise AateamError(
            f"{source} must be one word of ASCII characters. Make one with `openssl rand -hex 32`."
        )


def read_token(file: Path) -> str:
    token = file.read_text(encoding="utf-8-sig", errors="replace").strip()
    check_token(token, f"The token in {file}")
    return token


def read_authority(file: str | Path) -> bytes:
    pem = Path(file).read_bytes()
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(file)
    except ssl.SSLError:
        raise AateamError(f"{file} holds no certificate. Give a PEM file.") from None
    return pem


def read_identity(certificate: str | Path, key: str | Path) -> tuple[bytes, bytes]:
    """Return the key and its certificate chain, in gRPC's order."""
    pems = Path(key).read_bytes(), Path(certificate).read_bytes()
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise AateamError(
            f"{certificate} and {key} are not a certificate and its key. Give PEM files, with no passphrase."
        ) from None
    return pems
