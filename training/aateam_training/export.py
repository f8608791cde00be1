"""Turns attention networks into the graphs of an `aateam` bundle."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from aateam_core.spec import Spec
from aateam_server.bundle import Bundle
from aateam_server.manifest import Gating, Manifest
from aateam_server.methods.aateam import Settings
from aateam_training.networks import AttentionNetwork
from aateam_training.onnx_graph import GraphBuilder, Precision, Side, affine, array, chain, gru_affine

Networks = Sequence[AttentionNetwork]
Grus = Sequence[torch.nn.GRU]


def export(
    networks: Mapping[str, AttentionNetwork], spec: Spec, gating: Gating, precision: Precision | None = None
) -> Bundle:
    """Return a bundle with one expert for each named network, by default in the networks' precision."""
    nets = list(networks.values())
    settings = nets[0].settings.model_copy(update={"precision": precision} if precision else {})
    manifest = Manifest(
        method="aateam",
        features=spec.features,
        actions=spec.actions,
        experts=tuple(networks),
        visible_teammates=spec.visible_teammates,
        gating=gating,
        settings=settings.model_dump(),
    )
    files = {
        "encoder.onnx": _encoder(nets, settings, carried=False),
        "encoder_carries.onnx": _carries("encoder_carries", [net.encoder for net in nets], settings),
        "encoder_rest.onnx": _encoder(nets, settings, carried=True),
        "decoder.onnx": _decoder(nets, settings, carried=False),
        "decoder_carries.onnx": _carries("decoder_carries", [net.decoder for net in nets], settings),
        "decoder_rest.onnx": _decoder(nets, settings, carried=True),
    }
    return Bundle.of("aateam", manifest, files)


def _product(graph: GraphBuilder, value: str, grus: Grus, side: Side, layer: int) -> str:
    return graph.linear(value, [gru_affine(gru, side, layer) for gru in grus], bounded=True)


def _carries(name: str, grus: Grus, settings: Settings) -> bytes:
    graph = GraphBuilder(name, settings.precision)
    carries = {}
    for layer in range(settings.layers):
        hidden = graph.input(f"hidden_{layer}", len(grus), settings.width)
        carries[f"carry_{layer}"] = _product(graph, hidden, grus, "hh", layer)
    return graph.serialize(carries)


def _layers(graph: GraphBuilder, grus: Grus, product: str, carried: bool) -> dict[str, str]:
    """Return each layer's new hidden state, given the first layer's product with its input.

    A `carried` graph is fed its carries, and serves one row, for which the networks share each node.
    The other serves batches, and takes the networks one by one so that their values stay in the cache.
    """
    groups, width = [grus] if carried else [[gru] for gru in grus], grus[0].hidden_size
    below, states = graph.split(product, len(groups), 1), {}
    for layer in range(grus[0].num_layers):
        hidden = graph.split(graph.input(f"hidden_{layer}", len(grus), width), len(groups), 1)
        below = [
            graph.gru_cell(
                _product(graph, value, group, "ih", layer) if layer else value,
                graph.input(f"carry_{layer}", len(grus), 3 * width)
                if carried
                else _product(graph, before, group, "hh", layer),
                before,
            )
            for group, value, before in zip(groups, below, hidden, strict=True)
        ]
        states[f"next_hidden_{layer}"] = graph.join(below)
    return states


def _encoder(nets: Networks, settings: Settings, carried: bool) -> bytes:
    graph = GraphBuilder("encoder", settings.precision)
    # Whitening, embedding and the first layer's input weights are all linear: one product does them all.
    maps = []
    for net in nets:
        whiten = array(net.whitening.T), array(-net.centre @ net.whitening)
        maps.append(chain(chain(whiten, affine(net.embed_state)), gru_affine(net.encoder, "ih", 0)))
    weights, biases = zip(*maps, strict=True)
    state = graph.input("state", len(nets[0].centre))
    product = graph.op("Gemm", state, np.concatenate(weights).T, np.concatenate(biases))
    product = graph.op("Reshape", product, [-1, len(nets), 3 * settings.width])
    states = _layers(graph, [net.encoder for net in nets], product, carried)
    key = graph.linear([*states.values()][-1], [affine(net.key) for net in nets], bounded=True)
    if settings.attention == "additive":
        return graph.serialize(states | {"key": key})
    return graph.serialize(states | {"score": _score(graph, nets, key)})


def _score(graph: GraphBuilder, nets: Networks, key: str) -> str:
    """Equation 6."""
    scorers = np.stack([array(net.key_scorer()) for net in nets])
    return _sum_of_products(graph, graph.op("Tanh", key), scorers)


def _sum_of_products(graph: GraphBuilder, left: str, right: str | np.ndarray) -> str:
    return graph.op("ReduceSum", graph.op("Mul", left, right), [-1], keepdims=0)


def _running_context(graph: GraphBuilder, nets: Networks, output: str) -> str:
    """Equations 2 and 7, as the newest output's share of a weighted mean."""
    earlier = graph.input("earlier", len(nets), nets[0].settings.width)
    lead = graph.op("Sub", graph.input("score", len(nets)), graph.input("earlier_log", len(nets)))
    share = graph.op("Unsqueeze", graph.op("Sigmoid", lead), [-1])
    return graph.lerp(earlier, output, share)


def _additive_context(graph: GraphBuilder, nets: Networks, output: str) -> tuple[str, str]:
    settings = nets[0].settings
    shape = settings.window, len(nets), settings.width
    both = graph.op("Concat", output, f"hidden_{settings.layers - 1}", axis=-1)
    query = graph.op("Unsqueeze", graph.linear(both, [affine(net.query) for net in nets], bounded=True), [1])
    scores = _score(graph, nets, graph.op("Add", graph.input("keys", *shape), query))
    weights = graph.op("Softmax", graph.op("Add", scores, graph.input("unused", settings.window, 1)), axis=1)
    weighted = graph.op("Mul", graph.input("outputs", *shape), graph.op("Unsqueeze", weights, [-1]))
    return graph.op("ReduceSum", weighted, [1], keepdims=0), weights


def _decoder(nets: Networks, settings: Settings, carried: bool) -> bytes:
    graph = GraphBuilder("decoder", settings.precision)
    width, extras = settings.width, {}
    output = graph.input("output", len(nets), width)
    if settings.attention == "additive":
        context, extras["attention"] = _additive_context(graph, nets, output)
    else:
        context = _running_context(graph, nets, output)
    # The action's half of the combining layer is a table, [actions + 1, networks, width].
    table = np.stack([array(net.embed_action.weight @ net.combine.weight[:, :width].T) for net in nets], 1)
    fed = graph.op("Gather", table, graph.input("last_action", dtype=np.int64))
    maps = [(array(net.combine.weight[:, width:]), array(net.combine.bias)) for net in nets]
    combined = graph.op("Add", fed, graph.linear(context, maps, bounded=True))
    product = graph.rectified_linear(combined, [gru_affine(net.decoder, "ih", 0) for net in nets])
    states = _layers(graph, [net.decoder for net in nets], product, carried)
    return graph.serialize(states | _vote(graph, nets, output, [*states.values()][-1]) | extras)


def _vote(graph: GraphBuilder, nets: Networks, encoded: str, decoded: str) -> dict[str, str]:
    """Equations 4, 8 and 9. The vote is then shared out among the legal actions."""
    probabilities = graph.op("Softmax", graph.linear(decoded, [affine(net.act) for net in nets]))
    gap = graph.op("Sub", decoded, encoded)
    distance = graph.op("Sqrt", _sum_of_products(graph, gap, gap))
    belief = graph.op("Softmax", graph.op("Mul", distance, graph.scalar_input("distance_scale")))
    weighted = graph.op("Mul", probabilities, graph.op("Unsqueeze", belief, [-1]))
    # The floor keeps a legal action ahead of the illegal ones when its probability underflows.
    vote = graph.op("Max", graph.op("ReduceSum", weighted, [1], keepdims=0), 1e-30)
    vote = graph.op("Where", graph.input("legal", nets[0].act.out_features, dtype=np.bool_), vote, 0.0)
    return {"vote": graph.op("Div", vote, graph.op("ReduceSum", vote, [-1])), "belief": belief}
