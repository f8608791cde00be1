import json
import subprocess

import pytest
from servers import AATEAM, Server, free_address, refusal

from aateam_client.loadtest.tape import SHIPPED

BRIEF = ["--seconds=0.2", "--hz=50", "--deadline-ms=60000"]


@pytest.fixture(scope="module")
def server():
    with Server("hfo", "pursuit", "--max-agents=12") as server:
        yield server


def loadtest(*arguments, exit_code=0):
    run = subprocess.run([*AATEAM, "loadtest", *BRIEF, *map(str, arguments)], capture_output=True, text=True)
    assert run.returncode == exit_code, run.stderr
    return json.loads(run.stdout) if "--json" in arguments else run.stdout


def test_it_starts_its_own_server_and_plays_real_hfo():
    report = loadtest("--agents=7", "--streams=3", "--worst-case", "--max-miss-rate=0", "--json")
    assert (report["bundle"], report["states"]) == ("hfo", "real HFO")
    assert report["steps"] == report["decisions"] == 70
    assert report["deadline_misses"] == report["fallbacks"] == report["errors"] == 0
    for part in ("latency_ms", "lag_ms", "network_ms", "queue_ms", "compute_ms"):
        assert 0 < report[part]["p50"] <= report[part]["p99"] <= report[part]["p99.9"] <= report[part]["max"]


def test_another_domain_gets_synthetic_states_and_a_breach_sets_the_exit_code(server):
    text = loadtest(
        "--server", server.address, "--bundle=pursuit", "--agents=2", "--max-p99-ms=0", exit_code=3
    )
    assert "synthetic states" in text
    assert "Steps: 20, with 20 decisions, 0 errors" in text


def test_it_finds_and_plots_the_capacity_on_a_users_recording(server, tmp_path):
    plot = tmp_path / "load.png"
    arguments = "--server", server.address, "--agents=3", "--states", SHIPPED, "--plot", plot
    report = loadtest(*arguments, "--min-capacity=13", "--json", exit_code=3)
    assert report["breaches"] == [f"The capacity is {report['capacity']} agents, below 13."]
    assert report["agents"] == report["capacity"] >= 3
    assert any(trial["refused_agents"] for trial in report["trials"])
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in refusal("loadtest", *arguments)


def test_mistakes_get_one_line(server, tmp_path):
    assert "No server answered" in refusal("loadtest", "--server", free_address())
    assert "hfo, pursuit" in refusal("loadtest", "--server", server.address, "--bundle=chess")
    assert "none.csv" in refusal("loadtest", "--server", server.address, "--states", tmp_path / "none.csv")
    assert "--hz" in refusal("loadtest", "--hz=nan")
