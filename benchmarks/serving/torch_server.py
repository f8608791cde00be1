"""A plain PyTorch server: each request runs the networks as it comes."""

import numpy as np
import torch
import uvloop

from aateam_proto import policy_pb2 as pb
from benchmarks.serving.echo import serve
from benchmarks.serving.plain import Plain
from benchmarks.serving.plain_state import PlainAgents

torch.set_num_threads(1)
networks = Plain().eval()


@torch.inference_mode()
def run(inputs):
    return [output.numpy() for output in networks(*map(torch.from_numpy, inputs.values()))]


agents = PlainAgents(run)


async def play(requests, context):
    async for request in requests:
        steps, reply = pb.PlayRequest.FromString(request).steps, pb.PlayReply()
        if rows := len(steps.agent):
            state, legal = (
                np.array(each, np.float32).reshape(rows, -1) for each in (steps.state, steps.legal)
            )
            vote = agents.act(np.array(steps.agent), np.array(steps.step), state, legal)
            reply.answers.action.extend(vote.argmax(axis=1).tolist())
            reply.answers.decided.extend([True] * rows)
        await context.write(reply.SerializeToString())


uvloop.run(serve(play))
