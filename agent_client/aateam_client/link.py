"""One Play stream, on threads or on asyncio, behind an interface that never blocks on sending."""

import asyncio
import queue
import threading
import time
from dataclasses import dataclass
from typing import Protocol

import grpc

from aateam_client.endpoint import Endpoint
from aateam_proto import policy_pb2 as pb
from aateam_proto.policy_pb2_grpc import PolicyStub


@dataclass(frozen=True)
class Lost:
    """The stream has ended."""

    code: grpc.StatusCode = grpc.StatusCode.UNAVAILABLE
    details: str = "the server closed the stream"


Event = pb.PlayReply | Lost | None
"""None: nothing came before the deadline."""


class Link(Protocol):
    def send(self, request: pb.PlayRequest) -> None: ...
    def close(self) -> None: ...


class BlockingLink:
    def __init__(self, endpoint: Endpoint) -> None:
        self._outbox: queue.SimpleQueue[pb.PlayRequest | None] = queue.SimpleQueue()
        self._inbox: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._channel = endpoint.channel()
        self._call = PolicyStub(self._channel).Play(iter(self._outbox.get, None), metadata=endpoint.metadata)
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, request: pb.PlayRequest) -> None:
        self._outbox.put(request)

    def receive(self, deadline_s: float) -> Event:
        try:
            return self._inbox.get(timeout=max(deadline_s - time.monotonic(), 0))
        except queue.Empty:
            return None

    def close(self) -> None:
        self._call.cancel()
        self._outbox.put(None)

    def _read(self) -> None:
        try:
            for reply in self._call:
                self._inbox.put(reply)
            self._inbox.put(Lost())
        except grpc.RpcError as error:
            self._inbox.put(Lost(error.code(), error.details() or ""))
        self._channel.close()


class AsyncLink:
    def __init__(self, endpoint: Endpoint) -> None:
        self._outbox: asyncio.Queue[pb.PlayRequest] = asyncio.Queue()
        self._inbox: asyncio.Queue[Event] = asyncio.Queue()
        self._channel = endpoint.aio_channel()
        self._call = PolicyStub(self._channel).Play(metadata=endpoint.metadata)
        self._writer = asyncio.create_task(self._write())
        self.finished = asyncio.create_task(self._read())

    def send(self, request: pb.PlayRequest) -> None:
        self._outbox.put_nowait(request)

    async def receive(self, deadline_s: float) -> Event:
        try:
            async with asyncio.timeout(deadline_s - time.monotonic()):
                return await self._inbox.get()
        except TimeoutError:
            return None

    def close(self) -> None:
        self._call.cancel()

    async def _write(self) -> None:
        try:
            while True:
                await self._call.write(await self._outbox.get())
        except (grpc.RpcError, asyncio.InvalidStateError):
            pass  # The reader reports it.

    async def _read(self) -> None:
        try:
            async for reply in self._call:
                self._inbox.put_nowait(reply)
            self._inbox.put_nowait(Lost())
        except grpc.aio.AioRpcError as error:
            self._inbox.put_nowait(Lost(error.code(), error.details() or ""))
        except asyncio.CancelledError:
            self._inbox.put_nowait(Lost())
        finally:
            self._writer.cancel()
            await self._channel.close()
