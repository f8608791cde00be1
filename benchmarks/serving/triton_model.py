"""Runs in Triton's Python backend, the only one that nvidia-pytriton holds.

A request is one row: agent, step, state and legal actions. The model is the plain export or our bundle.
"""

import json

import numpy as np
import triton_python_backend_utils as triton

from benchmarks.serving.plain_state import SLOTS, PlainAgents


def plain_export(path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return PlainAgents(lambda inputs: session.run(None, inputs)).act


def own_graphs(folder):
    """Our graphs, with our code for their state. All of a step's work is done before its reply."""
    from aateam_core.policy import Percepts
    from aateam_server.bundle import read_bundle
    from aateam_server.methods import load_method

    method = load_method(read_bundle(folder), SLOTS)

    def act(agents, step, state, legal):
        if len(begun := agents[step == 0]):
            method.begin(begun)
        unknown = np.full(len(agents), -1)
        decision = method.act(agents, Percepts(state, legal > 0, unknown, unknown[:, None][:, :0]))
        method.settle()
        return decision.probabilities

    return act


class TritonPythonModel:
    def initialize(self, arguments):
        source = json.loads(arguments["model_config"])["parameters"]["source"]["string_value"]
        self._act = (plain_export if source.endswith(".onnx") else own_graphs)(source)

    def execute(self, requests):
        rows = np.concatenate([request.inputs()[0].as_numpy() for request in requests])
        agents, step = rows[:, :2].astype(np.int64).T
        vote = self._act(agents, step, np.ascontiguousarray(rows[:, 2:20]), rows[:, 20:])
        return [triton.InferenceResponse([triton.Tensor("vote", row[None])]) for row in vote]
