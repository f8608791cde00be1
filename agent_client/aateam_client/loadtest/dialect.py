"""What the generator says to a server, and what it makes of the replies."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import grpc
import numpy as np

from aateam_client.endpoint import Endpoint
from aateam_client.errors import RefusedError, UnreachableError
from aateam_client.loadtest.tape import Tape
from aateam_proto import policy_pb2 as pb
from aateam_proto.policy_pb2_grpc import PolicyStub

Call = grpc.aio.StreamStreamCall[bytes, bytes]
Metadata = tuple[tuple[str, str], ...]


class Reply(NamedTuple):
    decisions: int = 0
    queue_s: float = 0.0
    compute_s: float = 0.0
    failed: Sequence[int] = ()
    """The agents whose steps got no action."""
    refused: Sequence[int] = ()
    """Those of them that were not let in."""
    problem: str = ""


class Dialect(Protocol):
    """The benchmarks have one for each peer, so that all are measured by the same generator."""

    async def open(self, channel: grpc.aio.Channel, metadata: Metadata) -> Call: ...
    def request(self, agents: Sequence[int], tick: int) -> bytes: ...
    def read(self, reply: bytes, agents: Sequence[int]) -> Reply: ...


class Play:
    """aateam's protocol. Rows are serialised once: joining protobuf messages joins their columns."""

    def __init__(self, bundle: str, tape: Tape, budget_ms: float, seed: int = 0) -> None:
        self._opening = pb.PlayRequest(open=pb.Open(bundle=bundle)).SerializeToString()
        self._step: list[int] = tape.step.tolist()
        self._places: list[int] = np.random.default_rng(seed).permutation(len(tape.step)).tolist()
        seen = tape.percepts
        self._rows = [
            pb.Steps(
                episode=[tape.episode[row]],
                state=seen.state[row].tolist(),
                legal=seen.legal[row].tolist(),
                last_action=[seen.last_action[row]],
                teammate_actions=seen.teammate_actions[row].tolist(),
                budget_us=round(min(budget_ms, 4e6) * 1e3),
            ).SerializeToString()
            for row in range(len(tape.step))
        ]

    async def open(self, channel: grpc.aio.Channel, metadata: Metadata) -> Call:
        call: Call = channel.stream_stream("/aateam.v1.Policy/Play")(metadata=metadata)
        await call.write(self._opening)
        await call.read()
        return call

    def request(self, agents: Sequence[int], tick: int) -> bytes:
        """Each agent joins the tape at a place of its own, so that episodes do not end together."""
        places, length, step = self._places, len(self._rows), self._step
        rows = [(places[agent % length] + tick) % length for agent in agents]
        request = pb.PlayRequest()
        steps = request.steps
        steps.MergeFromString(b"".join([self._rows[row] for row in rows]))
        steps.agent.extend(agents)
        steps.step.extend([step[row] if step[row] < tick else tick for row in rows])
        return request.SerializeToString()

    def read(self, reply: bytes, agents: Sequence[int]) -> Reply:
        message = pb.PlayReply.FromString(reply)
        if message.refusal:
            return Reply(failed=agents, problem=message.refusal)
        answers = message.answers
        timing = sum(answers.decided[:]), answers.queue_us / 1e6, answers.compute_us / 1e6
        if not answers.problems:
            return Reply(*timing)
        rows = list(zip(agents, answers.status[:], answers.step[:], strict=True))
        failed = [agent for agent, status, _ in rows if status != pb.OK]
        refused = [a for a, status, step in rows if status in (pb.OVERLOADED, pb.OVER_LIMIT) and not step]
        return Reply(*timing, failed, refused, answers.problems[0].message)


def describe(endpoint: Endpoint, bundle: str | None) -> pb.BundleInfo:
    """Return the named bundle, or else the server's only one, or else `hfo`."""
    with endpoint.channel() as channel:
        try:
            bundles = (
                PolicyStub(channel)
                .Describe(pb.DescribeRequest(), timeout=5, metadata=endpoint.metadata)
                .bundles
            )
        except grpc.RpcError as error:
            if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise RefusedError(f"{endpoint.address} refused: {error.details()}") from None
            raise UnreachableError(
                f"No server answered at {endpoint.address} ({str(error.details()).rpartition(': ')[2]}). "
                "Start one with `aateam serve`, or check the address."
            ) from None
    by_name = {info.name: info for info in bundles}
    name = bundle or (bundles[0].name if len(bundles) == 1 else "hfo")
    if name not in by_name:
        raise RefusedError(f"The server has no bundle {name!r}. Name one of: {', '.join(by_name)}.")
    return by_name[name]
