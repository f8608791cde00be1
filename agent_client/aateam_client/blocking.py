"""The blocking connection."""

from collections.abc import Collection, Sequence
from typing import Self, Unpack

from numpy.typing import ArrayLike

from aateam_client.conversation import T, Task
from aateam_client.endpoint import DEFAULT_ADDRESS
from aateam_client.link import BlockingLink
from aateam_client.options import Keywords, Options
from aateam_client.session import Session
from aateam_client.single import Answer
from aateam_core.arrays import Ints
from aateam_core.policy import Decision, Percepts


def connect(
    address: str | Sequence[str] = DEFAULT_ADDRESS, bundle: str = "", **options: Unpack[Keywords]
) -> "Connection":
    """Connect to a server, or to the first of several replicas that answers. See `Options` for the rest."""
    return Connection(Options(address, bundle, **options))


class Connection(Session[BlockingLink]):
    def __init__(self, options: Options) -> None:
        super().__init__(BlockingLink, options)
        try:
            self._run(self._open())
        except BaseException:
            self.close()
            raise

    def step(
        self,
        state: ArrayLike,
        legal: Collection[str] | None = None,
        *,
        last_action: str | None = None,
        teammate_actions: Sequence[str] | None = None,
        agent: int = 0,
    ) -> Answer:
        """Return one agent's action. Give `last_action` if the previous answer was not what it did."""
        return self._run(self._step(state, legal, last_action, teammate_actions, agent))

    def act(self, agents: Ints, percepts: Percepts) -> Decision:
        """Answer many agents in one message. A bad row falls back alone, and is logged and counted."""
        return self._run(self._act(agents, percepts))

    def close(self) -> None:
        self._conversation.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self, task: Task[T]) -> T:
        try:
            deadline_s = next(task)
            while True:
                deadline_s = task.send(self._conversation.link.receive(deadline_s))
        except StopIteration as finished:
            result: T = finished.value
            return result
        finally:
            task.close()
