"""The shipped deployment files agree with the server."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import typer
from servers import Server

from aateam_cli.main import build_app

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def server():
    with Server("hfo") as server:
        yield server


def dashboard_queries():
    panels = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]
    return [
        target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]
    ]


@pytest.mark.skipif(not shutil.which("promtool"), reason="Prometheus is not installed")
def test_prometheus_accepts_the_metrics_its_configuration_and_the_dashboards_queries(server, tmp_path):
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(dashboard_queries())]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules.yml"], check=True)
    subprocess.run(["promtool", "check", "config", ROOT / "deploy/prometheus.yml"], check=True)
    subprocess.run(["promtool", "check", "metrics"], input=server.page("/metrics"), text=True, check=True)


def test_the_dashboard_asks_only_for_metrics_that_exist(server):
    asked = set(re.findall(r"\b(?:aateam|process)_\w+", " ".join(dashboard_queries())))
    assert asked
    assert asked <= {sample.name for sample in server.samples()}


@pytest.mark.parametrize("file", ["Dockerfile", "docker-compose.yml", "deploy/kubernetes.yaml"])
def test_each_variable_is_a_flag_of_the_server(file):
    flags = typer.main.get_command(build_app()).commands["serve"].params
    variables = set(re.findall(r"AATEAM_SERVE_(\w+)", (ROOT / file).read_text()))
    assert variables
    assert variables <= {flag.name.upper() for flag in flags}


def test_compose_publishes_ports_on_loopback_only():
    published = re.findall(r"ports:(.*)", (ROOT / "docker-compose.yml").read_text())
    assert published
    assert all(re.fullmatch(r' \["127\.0\.0\.1:[^,]*"\]', ports) for ports in published)
