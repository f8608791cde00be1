"""Turns teachers into one graph, which gives every teacher's action values, [rows, teachers, actions]."""

from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from aateam_training.onnx_graph import GraphBuilder
from aateam_training.teachers import Teacher
from aateam_training.teachers.teacher import Arrays


def export_teachers(teachers: Sequence[Teacher]) -> bytes:
    graph, spec = GraphBuilder("teachers"), teachers[0].spec
    state = graph.input("state", len(spec.features))
    taken = graph.last_action(len(spec.actions))
    values = [
        _tiles(graph, arrays, state) if "tiles" in arrays else _perceptron(graph, arrays, state, taken)
        for arrays in (teacher.arrays for teacher in teachers)
    ]
    joined = graph.op("Concat", *values, axis=1)
    return graph.serialize({"values": graph.op("Reshape", joined, [-1, len(teachers), len(spec.actions)])})


def _perceptron(graph: GraphBuilder, arrays: Arrays, state: str, taken: str) -> str:
    whitened = graph.op("MatMul", graph.op("Sub", state, arrays["centre"]), arrays["whitening"])
    values = graph.op("Concat", whitened, taken, axis=1)
    for layer in 0, 2, 4:
        values = graph.op("Gemm", values, arrays[f"policy.{layer}.weight"].T, arrays[f"policy.{layer}.bias"])
        values = graph.op("Tanh", values) if layer < 4 else values
    return values


def _tiles(graph: GraphBuilder, arrays: Arrays, state: str) -> str:
    features, tilings, tiles, actions = arrays["tiles"].shape
    scaled = graph.op("Div", graph.op("Unsqueeze", state, [-1]), arrays["resolution"])
    position = graph.op("Floor", graph.op("Add", scaled, np.arange(tilings) / tilings))
    tile = graph.op("Mod", graph.op("Cast", position, to=TensorProto.INT64), tiles)
    active = graph.op("Add", tile, tiles * np.arange(features * tilings).reshape(features, tilings))
    weights = graph.op("Gather", arrays["tiles"].reshape(-1, actions), active)
    return graph.op("ReduceSum", weights, [1, 2], keepdims=0)
