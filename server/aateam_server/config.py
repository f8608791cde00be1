"""All that can be set on a server."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from aateam_server.access import Access
from aateam_server.engine import Runtime
from aateam_server.limits import Limits


@dataclass(frozen=True)
class ServerConfig:
    bundles: Sequence[str] = ()
    """Names or folders. Empty: all that ship."""
    listen: str = "127.0.0.1:50051"
    runtime: Runtime = field(default_factory=Runtime)
    limits: Limits = field(default_factory=Limits)
    access: Access = field(default_factory=Access)
    metrics: str | None = None
    """HOST:PORT for /metrics and /ready."""
    workers: int = 1
    watch_s: float = 0.0
    """How often to look for changes in the bundles' folders. 0: only on SIGHUP."""
    drain_s: float = 20.0
    """How long open streams may go on after SIGTERM."""
    log_level: str | None = None
    """Of the JSON logs on stderr. None leaves logging as the caller set it."""


@dataclass(frozen=True)
class Serving:
    """What a server tells its starter once it is ready."""

    address: str
    bundles: Sequence[str]
    metrics: str | None = None
