"""What a server accepts, in each worker. Each limit is far above real use."""

from dataclasses import dataclass

MAX_MAGNITUDE = 1e9
"""Of a feature. Larger values could overflow inside a network and spoil the agent's belief for good."""


@dataclass(frozen=True)
class Limits:
    agents: int = 20_000
    """On each bundle."""
    agents_per_stream: int = 10_000
    streams: int = 10_000
    rows_per_message: int = 20_000
    message_bytes: int = 16 * 2**20
    episode_steps: int = 100_000
    idle_s: float = 600.0
    """How long an agent's state is kept after its last step."""
    stream_idle_s: float = 900.0
    """How long a stream may send nothing, or leave a reply unread."""
