"""The asyncio connection: `async with aateam_client.aio.connect(...) as agent`."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from typing import Unpack

from numpy.typing import ArrayLike

from aateam_client.conversation import T, Task
from aateam_client.endpoint import DEFAULT_ADDRESS
from aateam_client.link import AsyncLink
from aateam_client.options import Keywords, Options
from aateam_client.session import Session
from aateam_client.single import Answer
from aateam_core.arrays import Ints
from aateam_core.policy import Decision, Percepts


@asynccontextmanager
async def connect(
    address: str | Sequence[str] = DEFAULT_ADDRESS, bundle: str = "", **options: Unpack[Keywords]
) -> AsyncIterator["Connection"]:
    """Like `aateam_client.connect`, but `step` and `act` are awaited."""
    connection = Connection(AsyncLink, Options(address, bundle, **options))
    try:
        await connection._run(connection._open())
        yield connection
    finally:
        connection._conversation.close()
        await connection._conversation.link.finished


class Connection(Session[AsyncLink]):
    async def step(
        self,
        state: ArrayLike,
        legal: Collection[str] | None = None,
        *,
        last_action: str | None = None,
        teammate_actions: Sequence[str] | None = None,
        agent: int = 0,
    ) -> Answer:
        return await self._run(self._step(state, legal, last_action, teammate_actions, agent))

    async def act(self, agents: Ints, percepts: Percepts) -> Decision:
        return await self._run(self._act(agents, percepts))

    async def _run(self, task: Task[T]) -> T:
        try:
            deadline_s = next(task)
            while True:
                deadline_s = task.send(await self._conversation.link.receive(deadline_s))
        except StopIteration as finished:
            result: T = finished.value
            return result
        finally:
            task.close()
