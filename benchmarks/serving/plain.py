"""The paper's five networks as one would first write them: torch's GRUs, and the window scored anew."""

import warnings

import torch
from torch import nn

from aateam_core.half_field import FEATURES, PAPER_ACTIONS
from aateam_core.spec import Spec
from aateam_server.methods.aateam import Settings
from aateam_training.networks import seeded_networks
from benchmarks.serving.plain_state import NETWORKS, PlainAgents

SPEC = Spec(FEATURES, PAPER_ACTIONS)


class Plain(nn.Module):
    def __init__(self):
        super().__init__()
        self.networks = nn.ModuleList(seeded_networks(SPEC, Settings(), NETWORKS, seed=0))

    def forward(self, state, last_action, encoder, decoder, earlier, count):
        """Hidden states are [rows, networks, layers, width], and `earlier` [rows, networks, 59, width]."""
        unused = torch.cat([count < 0, torch.arange(earlier.shape[2]) >= count], dim=1)[..., None]
        results = []
        for index, net in enumerate(self.networks):
            h, d = (hidden[:, index].transpose(0, 1).contiguous() for hidden in (encoder, decoder))
            output, h = net.encoder(net.embed_state(state)[:, None], h)
            d = torch.where(count == 0, h, d)
            outputs = torch.cat([output, earlier[:, index]], dim=1)
            query = net.query(torch.cat([h[-1], d[-1]], dim=-1))[:, None].expand_as(outputs)
            scores = net.score(torch.cat([query, net.key(outputs)], dim=-1).tanh())
            context = (scores.masked_fill(unused, -1e30).softmax(dim=1) * outputs).sum(dim=1)
            fed = net.combine(torch.cat([net.embed_action(last_action), context], dim=-1)).relu()
            decoded, d = net.decoder(fed[:, None], d)
            distance = (h[-1] - d[-1]).norm(dim=-1)
            results.append(
                (net.act(decoded[:, 0]).softmax(-1), distance, h.transpose(0, 1), d.transpose(0, 1))
            )
        choices, distances, encoder, decoder = (torch.stack(each, 1) for each in zip(*results, strict=True))
        return ((-10 * distances).softmax(dim=1)[..., None] * choices).sum(dim=1), encoder, decoder


def export_plain(path):
    example = PlainAgents(None).inputs([0, 1], torch.zeros(2, len(FEATURES)).numpy())
    outputs = ["vote", "next_encoder", "next_decoder"]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Plain().eval(),
            tuple(map(torch.from_numpy, example.values())),
            path,
            input_names=list(example),
            output_names=outputs,
            dynamic_axes={name: {0: "rows"} for name in [*example, *outputs]},
            dynamo=False,
        )
