"""Real servers on loopback, and a bare stream that does none of the client's repairs."""

import json
import os
import queue
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing
from functools import cache
from pathlib import Path

import grpc
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from aateam_core.policy import Percepts
from aateam_proto import policy_pb2 as pb
from aateam_proto.policy_pb2_grpc import PolicyStub
from aateam_server.bundle import Bundle, read_bundle

AATEAM = [sys.executable, "-m", "aateam_cli"]
PATIENCE_S = 60


def until(condition):
    """Return the first true result. The wait is long only when a test fails."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return result


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return f"127.0.0.1:{trial.getsockname()[1]}"


def refusal(*arguments):
    """Return the one line with which a command fails."""
    run = subprocess.run([*AATEAM, *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE_S)
    assert (run.returncode != 0, run.stdout, len(run.stderr.splitlines())) == (True, "", 1), run.stderr
    return run.stderr


def without(modules, folder):
    """Return an environment in which these modules cannot be imported, and `folder` is searched first."""
    folder.mkdir(exist_ok=True)
    for name in modules:
        (folder / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    return os.environ | {"PYTHONPATH": str(folder)}


def variant(name, **changes):
    bundle = read_bundle(name)
    return Bundle(name, bundle.manifest.model_copy(update=changes), bundle.files)


class Server:
    """`aateam serve` with these arguments, on free ports unless they say otherwise."""

    def __init__(self, *arguments, env=None):
        ports = [] if env else ["--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0", "--json"]
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        with self._log.open("w") as log:
            command = [*AATEAM, "serve", *ports, *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=env)
        line = self.process.stdout.readline()
        assert line, self._log.read_text()
        self.serving = json.loads(line)
        self.address = self.serving["address"]

    def events(self, name):
        lines = map(json.loads, self._log.read_text().split("\n")[:-1])
        return [line for line in lines if line["event"] == name]

    def page(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.serving['metrics']}{path}", timeout=PATIENCE_S) as page:
            return page.read().decode()

    def samples(self):
        return [s for family in text_string_to_metric_families(self.page("/metrics")) for s in family.samples]

    def metric(self, name, **labels):
        found = [s.value for s in self.samples() if s.name == name and labels.items() <= s.labels.items()]
        return sum(found)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        self.process.stdout.close()
        self._folder.cleanup()


def stub(address):
    return PolicyStub(grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)]))


shared_stub = cache(stub)


class Stream(closing):
    def __init__(self, address, bundle="pursuit", own_connection=False, **opening):
        super().__init__(self)
        self._outbox = queue.SimpleQueue()
        self.replies = (stub if own_connection else shared_stub)(address).Play(iter(self._outbox.get, None))
        if bundle is not None:
            try:
                self.info = self.ask(open=pb.Open(bundle=bundle, **opening)).bundle
            except grpc.RpcError:
                self.close()
                raise

    def send(self, **request):
        self._outbox.put(pb.PlayRequest(**request))

    def ask(self, **request):
        self.send(**request)
        return next(self.replies)

    def steps(self, *rows, **columns):
        return self.ask(steps=steps(self.info, rows, **columns)).answers

    def step(self, step, episode=0, agent=0, **columns):
        return self.steps((agent, episode, step), **columns)

    def episode(self, length, episode=0, agent=0, **columns):
        return self.steps(*[(agent, episode, step) for step in range(length)], **columns)

    def close(self):
        self._outbox.put(None)
        self.replies.cancel()


def seen(info, rows):
    """Return percepts that depend on nothing but each row's (agent, episode, step)."""
    randoms = [np.random.default_rng(row) for row in rows]
    features, actions = len(info.features), len(info.actions)
    if info.visible_teammates:  # The pursuit's states are cells of a grid.
        state = [random.integers(0, 5, features) for random in randoms]
    else:
        state = [random.uniform(-1, 1, features) for random in randoms]
    legal = [random.permutation(actions) < random.integers(2, actions + 1) for random in randoms]
    taken = np.array([random.integers(0, actions, 1 + info.visible_teammates) for random in randoms])
    return Percepts(np.array(state, np.float32), np.array(legal), taken[:, 0].copy(), taken[:, 1:])


def steps(info, rows, **columns):
    percepts = seen(info, rows)
    given = {name: getattr(percepts, name).ravel().tolist() for name in Percepts.__slots__}
    return pb.Steps(
        **dict(zip(("agent", "episode", "step"), zip(*rows, strict=True), strict=True)), **given | columns
    )


def numbers(answers):
    """Return each row's probabilities and belief."""
    rows = len(answers.agent)
    return np.hstack([np.reshape(answers.probabilities, (rows, -1)), np.reshape(answers.belief, (rows, -1))])


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-4)
