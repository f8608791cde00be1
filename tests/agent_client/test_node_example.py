import json
import shutil
import subprocess
from pathlib import Path

import pytest

from aateam_server.local import local_server

EXAMPLE = Path(__file__).parents[2] / "examples/node"

pytestmark = pytest.mark.skipif(
    not (shutil.which("node") and (EXAMPLE / "node_modules").is_dir()),
    reason="needs Node.js, and `npm install` in examples/node",
)


def run_client(bundle):
    with local_server(bundle) as address:
        return subprocess.run(
            ["node", EXAMPLE / "client.js", address], capture_output=True, text=True, timeout=120
        )


def test_a_simulator_in_javascript_plays_with_only_the_proto():
    finished = run_client("ecommerce")
    assert finished.returncode == 0, finished.stderr
    monitor, desktop = map(json.loads, finished.stdout.splitlines())
    # It opens with a_lcd. Where that is the wrong role, two rounds pay -22 and -16 in place of 6.
    assert (monitor["payoff"], desktop["payoff"]) == (600, 550)
    assert monitor["belief"]["monitor"] > 0.99
    assert desktop["belief"]["desktop"] > 0.99


def test_it_reports_a_refusal():
    finished = run_client("pursuit")
    assert finished.returncode == 1
    assert "ecommerce" in finished.stderr
