"""Evaluates on two Ray nodes and kills one of them. It runs as a program, to have a network of its own."""

import os
import sys
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

from aateam_client.hfo.network import go_private


def main(config, out, scratch):
    # Ray listens on every interface, and by default reports its use and looks for a route to the internet.
    if not go_private():
        sys.exit("There is no private network.")
    os.environ.update(HOME=scratch, RAY_TMPDIR=scratch)
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    import pytest
    import ray
    from ray.cluster_utils import Cluster

    from aateam_core.errors import AateamError
    from aateam_sim.half_field.teammates import style
    from aateam_training.evaluation.experiment import load_experiment
    from aateam_training.evaluation.report import evaluate
    from aateam_training.run import Run

    # Even with the dashboard and usage statistics off, this process would ask for cloud metadata.
    ray._private.node.Node.start_api_server = lambda *_, **__: None
    node = {"num_cpus": 1, "object_store_memory": 80_000_000, "include_log_monitor": False}
    cluster = Cluster()
    try:
        cluster.add_node(**node, include_dashboard=False, no_monitor=True)
        doomed = cluster.add_node(**node)

        def kill_midway(label, done, total):
            if done == 2:
                cluster.remove_node(doomed, allow_graceful=False)

        run = Run(Path(out), report=kill_midway, ray=cluster.address)
        evaluate("e", load_experiment(config), run, Path(out))
        assert not doomed.any_processes_alive()
        with pytest.raises(AateamError, match=r"^There is no scripted teammate 'nobody'"):
            list(run.jobs(deque([(0, partial(style, "nobody"))])))
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as short_enough_for_sockets:
        main(*sys.argv[1:], short_enough_for_sockets)
