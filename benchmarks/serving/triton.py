"""NVIDIA Triton, from nvidia-pytriton in a virtual environment of its own.

Its server is started directly, which spares it PyTriton's proxy. Requests are unary, because
its streaming call crashes the server under a few hundred streams.
"""

import asyncio
import shutil
import socket
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import grpc
import numpy as np

from aateam_client.loadtest.dialect import Reply
from benchmarks.serving.servers import Server, pinned

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
CONFIG = """
backend: "python"
max_batch_size: 64
dynamic_batching {{}}  # No queue delay, so a lone agent does not wait.
input {{ name: "step" data_type: TYPE_FP32 dims: 24 }}
output {{ name: "vote" data_type: TYPE_FP32 dims: 4 }}
instance_group {{ kind: KIND_CPU count: 1 }}
parameters {{ key: "source" value {{ string_value: "{source}" }} }}
"""
MODEL = """
import sys
sys.path[:0] = {path!r}
from benchmarks.serving.triton_model import TritonPythonModel
"""


def install(venv: Path) -> Path:
    """Return the environment's packages. Triton needs numpy 1, so it cannot share ours."""
    packages = venv / f"lib/python{PYTHON}/site-packages"
    if not (packages / "onnxruntime").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        wanted = "nvidia-pytriton==0.7.0", f"onnxruntime=={version('onnxruntime')}"
        subprocess.run([venv / "bin/pip", "install", "--quiet", *wanted], check=True)
    sys.path.append(str(packages))  # For its protocol's stubs.
    return packages


@contextmanager
def triton(packages: Path, source: Path, scratch: Path):
    home, model = packages / "pytriton/tritonserver", scratch / f"triton-{source.stem}/policy"
    (model / "1").mkdir(parents=True)
    (model / "config.pbtxt").write_text(CONFIG.format(source=source))
    (model / "1/model.py").write_text(MODEL.format(path=[str(packages), *sys.path]))
    if not (stub := home / "backends/python/triton_python_backend_stub").exists():
        shutil.copy(home / "python_backend_stubs" / PYTHON / stub.name, stub)  # As PyTriton does.
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    # By default it would serve gRPC, HTTP and metrics on every interface.
    flags = f"--grpc-address=127.0.0.1 --grpc-port={port} --allow-http=false --allow-metrics=false".split()
    flags += [
        "--log-info=false",
        "--log-warning=false",
        "--exit-timeout-secs=5",
        f"--backend-directory={home / 'backends'}",
    ]
    environment = {
        "PYTHONHOME": sys.base_prefix,
        "LD_LIBRARY_PATH": sysconfig.get_config_var("LIBDIR"),
    }
    command = [home / "bin/tritonserver", f"--model-repository={model.parent}", *flags]
    with pinned(command, environment) as process:
        with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.max_reconnect_backoff_ms", 200)]) as channel:
            grpc.channel_ready_future(channel).result(timeout=60)
        yield Server(f"127.0.0.1:{port}", process.pid)


class Calls:
    """One agent's unary calls, in the shape of a stream."""

    def __init__(self, infer):
        self._infer = infer
        self._calls = asyncio.Queue()

    async def write(self, request):
        self._calls.put_nowait(self._infer(request))

    async def read(self):
        return await (await self._calls.get())

    def cancel(self):
        while not self._calls.empty():
            self._calls.get_nowait().cancel()


class Infer:
    """The load generator's dialect for Triton, with one agent a stream."""

    def __init__(self, tape):
        from tritonclient.grpc import service_pb2

        self._response = service_pb2.ModelInferResponse
        self._request = service_pb2.ModelInferRequest(model_name="policy", raw_input_contents=[b""])
        self._request.inputs.add(name="step", datatype="FP32", shape=[1, 24])
        self._rows = np.column_stack([tape.step, tape.step, tape.percepts.state, tape.percepts.legal])
        self._rows = self._rows.astype(np.float32)
        self._places = np.random.default_rng(0).permutation(len(tape.step)).tolist()

    async def open(self, channel, metadata):
        await channel.channel_ready()
        return Calls(channel.unary_unary("/inference.GRPCInferenceService/ModelInfer"))

    def request(self, agents, tick):
        row = self._rows[(self._places[agents[0] % len(self._rows)] + tick) % len(self._rows)].copy()
        row[:2] = agents[0], min(row[1], tick)
        self._request.raw_input_contents[0] = row.tobytes()
        return self._request.SerializeToString()

    def read(self, reply, agents):
        return Reply(decisions=len(self._response.FromString(reply).outputs))
