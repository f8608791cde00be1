import socket
import subprocess
import sys
from collections import deque
from pathlib import Path

import pytest

from aateam_client.hfo.network import can_go_private
from aateam_core.errors import AateamError
from aateam_training.evaluation.experiment import load_experiment
from aateam_training.evaluation.report import evaluate
from aateam_training.run import Run

pytest.importorskip("ray")


def test_a_cluster_that_loses_a_node_counts_what_one_process_does(tmp_path):
    if not can_go_private():
        pytest.skip("Ray would listen on every interface, and this system allows no private network")
    config = tmp_path / "e.toml"
    config.write_text(
        'past = ["ball-hog"]\ntrials = 12\nepisodes = 100\nlife = 2\nmethods.random.player = "random"'
    )
    program = Path(__file__).with_name("two_nodes.py")
    assert subprocess.check_output([sys.executable, "-P", program, config, tmp_path / "ray"]) == b""
    evaluate("e", load_experiment(str(config)), Run(tmp_path / "local"), tmp_path)
    on_ray, local = (
        sorted((tmp_path / name / "counts.jsonl").read_text().splitlines()) for name in ("ray", "local")
    )
    assert len(local) == 12
    assert on_ray == local


def test_an_address_with_no_cluster_is_refused_at_once(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in "local", f"127.0.0.1:{closed.getsockname()[1]}":
            with pytest.raises(AateamError, match="No Ray cluster answers"):
                list(Run(tmp_path, ray=address).jobs(deque([(0, int)])))
