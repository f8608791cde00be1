"""The gRPC service: reads requests, hands them to the scheduler and writes the replies."""

import asyncio
from collections.abc import Mapping

import grpc

from aateam_proto import policy_pb2 as pb
from aateam_server import problems
from aateam_server.door import Context, Door, Visit
from aateam_server.limits import Limits
from aateam_server.roster import Request, Roster, Stream
from aateam_server.scheduler import Scheduler, batch_rows

PlayContext = grpc.aio.ServicerContext[pb.PlayRequest, pb.PlayReply]


class PolicyService:
    def __init__(
        self, rosters: Mapping[str, Roster], scheduler: Scheduler, limits: Limits, door: Door
    ) -> None:
        self._door = door
        self._rosters = rosters
        self._scheduler = scheduler
        self._limits = limits
        self._loop = asyncio.get_running_loop()

    async def Describe(self, request: pb.DescribeRequest, context: Context) -> pb.DescribeReply:  # noqa: N802
        await self._door.authenticate(context)
        return pb.DescribeReply(bundles=[roster.episodes.current.info for roster in self._rosters.values()])

    async def Play(self, requests: object, context: PlayContext) -> None:  # noqa: N802
        async with self._door.visit(context) as visit:
            await self._play(context, visit)

    async def _play(self, context: PlayContext, visit: Visit) -> None:
        """Read the next request only after the last reply has left, so a slow client holds up only itself."""
        request = await context.read()
        if not isinstance(request, pb.PlayRequest):
            return
        stream = await self._open(request, context)
        try:
            await context.write(pb.PlayReply(bundle=stream.described.info))
            while isinstance(request := await context.read(), pb.PlayRequest):
                visit.heard = True
                if request.HasField("steps"):
                    await context.write(await self._answer(stream, request.steps))
                    self._scheduler.settle()  # Any sooner, it would keep gRPC's threads from sending.
                    if stream.turned_away:
                        await asyncio.sleep(self._scheduler.pause_s(len(request.steps.agent)))
                else:
                    await context.write(self._instruct(stream, request))
        finally:
            stream.roster.release(stream, list(stream.slots))

    async def _open(self, request: pb.PlayRequest, context: PlayContext) -> Stream:
        if not request.HasField("open"):
            await self._door.refuse(context, "not_open", "The first message must be `open`.")
        name = request.open.bundle
        if not name and len(self._rosters) == 1:
            (name,) = self._rosters
        if name not in self._rosters:
            await self._door.refuse(
                context,
                "bundle",
                f"The server has no bundle {name[:100]!r}. Name one of: {', '.join(self._rosters)}.",
            )
        return self._rosters[name].open(request.open)

    def _instruct(self, stream: Stream, request: pb.PlayRequest) -> pb.PlayReply:
        kind = request.WhichOneof("kind")
        if kind not in ("forget", "release"):
            return self._refusal("expected steps, forget or release")
        agents = getattr(request, kind).agent
        if len(agents) > self._limits.rows_per_message:
            return self._refusal(f"a message names at most {self._limits.rows_per_message} agents")
        getattr(stream.roster, kind)(stream, agents)
        return pb.PlayReply()

    async def _answer(self, stream: Stream, steps: pb.Steps) -> pb.PlayReply:
        rows = len(steps.agent)
        if cause := problems.unreadable(steps, rows, self._limits):
            return self._refusal(cause)
        roster = stream.roster
        fault = roster.columns.complete(steps, rows)
        if rows == 1 or (rows <= batch_rows(roster) and len(set(steps.agent)) == rows):
            return await self._submit(Request(stream, steps, rows, fault))
        whole = pb.PlayReply()
        for part in roster.columns.split(steps, batch_rows(roster)):
            if (ticket := self._submit(Request(stream, part, len(part.agent), fault))).done():
                await asyncio.sleep(0)  # Thousands of refused parts would otherwise hold up every stream.
            _append(whole, await ticket)
        return whole

    def _submit(self, request: Request) -> "asyncio.Future[pb.PlayReply]":
        ticket, idle = self._loop.create_future(), not self._scheduler
        self._scheduler.submit(request, ticket)
        if idle and not ticket.done():
            self._loop.call_soon(self._gather)
        return ticket

    def _gather(self, seen: int = 0, turns: int = 4) -> None:
        """Let the requests that arrived during the last batch reach the queue. That takes a few turns."""
        if turns and (waiting := len(self._scheduler)) > seen:
            self._loop.call_soon(self._gather, waiting, turns - 1)
        else:
            self._run_batch()

    def _run_batch(self) -> None:
        self._scheduler.settle()
        self._scheduler.run_batch()
        if self._scheduler:
            self._loop.call_soon(self._gather)

    def _refusal(self, cause: str) -> pb.PlayReply:
        self._door.refusals["unreadable"] += 1
        return pb.PlayReply(refusal=f"The request was not read: {cause}. Nothing changed.")


def _append(whole: pb.PlayReply, part: pb.PlayReply) -> None:
    part.answers.compute_us += whole.answers.compute_us
    part.answers.queue_us += whole.answers.queue_us
    if whole.answers.problems:
        part.answers.ClearField("problems")
    whole.MergeFrom(part)
