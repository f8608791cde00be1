"""Turns the adaptive networks into the one graph that serves a step."""

import numpy as np
from onnx import TensorProto

from aateam_core.half_field import FEATURES
from aateam_training.adaptive import geometry
from aateam_training.adaptive.network import Network, Trunk
from aateam_training.onnx_graph import Affine, GraphBuilder, affine, array, gru_affine


def step_graph(network: Network) -> bytes:
    graph = GraphBuilder("step")
    types, actions, _ = network.experts.shape
    sizes = [len(FEATURES), network.settings.trunk_width, types]
    before, hidden, log_belief = graph.split(graph.input("carried", sum(sizes)), sizes, 1)
    legal = graph.input("legal", actions, dtype=np.bool_)
    scene, state = _scene(graph, network, before)
    output, score, context = _trunk(graph, network.trunk, scene, hidden)
    evidence = _dense(graph, graph.op("Concat", output, context, axis=1), affine(network.heads))
    log_belief = graph.op("LogSoftmax", graph.op("Add", log_belief, evidence))
    belief = graph.op("Exp", log_belief)
    logits = _logits(graph, network, _inputs(graph, scene, legal, actions), output, context)
    choices = graph.op("Softmax", graph.op("Where", graph.op("Unsqueeze", legal, [1]), logits, -1e30))
    vote = graph.op("Squeeze", graph.op("MatMul", graph.op("Unsqueeze", belief, [1]), choices), [1])
    carried = graph.op("Concat", state, output, log_belief, axis=1)
    return graph.serialize(
        {"vote": vote, "belief": belief, "next_carried": carried, "output": output, "score": score}
    )


def _dense(graph: GraphBuilder, value: str, layer: Affine) -> str:
    return graph.op("Gemm", value, layer[0].T, layer[1])


def _scene(graph: GraphBuilder, network: Network, before: str) -> tuple[str, str]:
    """With `_inputs`, the twin of `geometry.inputs`."""
    state = graph.input("state", len(FEATURES))
    unseen = graph.op("Equal", state, network.settings.unseen)
    state = graph.op("Where", unseen, before, state)
    before = graph.op("Where", graph.op("Equal", before, network.settings.unseen), state, before)
    both = graph.op("Concat", state, before, axis=1)
    mapped = _dense(graph, both, (array(geometry.WEIGHT), array(geometry.BIAS)))
    x, y, angles, plain = graph.split(mapped, geometry.PARTS, 1)
    squared = graph.op("Add", graph.op("Mul", x, x), graph.op("Mul", y, y))
    length = graph.op("Add", graph.op("Sqrt", squared), geometry.SOFTENING_M)
    size = graph.op("Sub", graph.op("Mul", graph.op("Log", length), 0.5), 0.5)
    hidden = graph.op("Cast", graph.op("Gather", unseen, geometry.HIDEABLE, axis=1), to=TensorProto.FLOAT)
    derived = graph.op("Div", x, length), graph.op("Div", y, length), size, graph.op("Sin", angles)
    return graph.op("Concat", *derived, plain, hidden, axis=1), state


def _inputs(graph: GraphBuilder, scene: str, legal: str, actions: int) -> str:
    taken = graph.last_action(actions)
    return graph.op("Concat", scene, graph.op("Cast", legal, to=TensorProto.FLOAT), taken, axis=1)


def _trunk(graph: GraphBuilder, trunk: Trunk, scene: str, hidden: str) -> tuple[str, str, str]:
    embedded = graph.op("Relu", _dense(graph, scene, affine(trunk.embed)))
    product = _dense(graph, embedded, gru_affine(trunk.gru, "ih", 0))
    output = graph.gru_cell(product, _dense(graph, hidden, gru_affine(trunk.gru, "hh", 0)), hidden)
    score = _dense(graph, output, affine(trunk.score))
    earlier = graph.input("earlier", trunk.gru.hidden_size)
    share = graph.op("Sigmoid", graph.op("Sub", score, graph.input("earlier_log", 1)))
    return output, score, graph.lerp(earlier, output, share)


def _logits(graph: GraphBuilder, network: Network, inputs: str, output: str, context: str) -> str:
    features = inputs
    for layer in (network.lower, network.upper):
        features = graph.op("Relu", _dense(graph, features, affine(layer)))
    types, actions, _ = network.experts.shape
    shared, bias = affine(network.generalist)
    weight = array(network.experts).copy()
    weight[..., : shared.shape[1]] += shared
    experts = weight.reshape(types * actions, -1), np.tile(bias, types)
    logits = _dense(graph, graph.op("Concat", features, output, context, axis=1), experts)
    return graph.op("Reshape", logits, [-1, types, actions])
