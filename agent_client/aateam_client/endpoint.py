"""Where a server is, and how to open a channel to it."""

from dataclasses import dataclass

import grpc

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
class Endpoint:
    address: str

    def channel(self) -> grpc.Channel:
        return grpc.insecure_channel(self.address, _OPTIONS)

    def aio_channel(self) -> grpc.aio.Channel:
        return grpc.aio.insecure_channel(self.address, _OPTIONS)
