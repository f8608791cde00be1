"""The shipped deployment files agree with the server."""

import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import typer
from servers import AATEAM, Server, without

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


def as_in_image(group, folder):
    """Return an environment in which the libraries that the image lacks cannot be imported."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())

    def members(name):
        for entry in project["dependency-groups"][name]:
            yield from [entry] if isinstance(entry, str) else members(entry["include-group"])

    lacking = {*project["project"]["dependencies"], "torch", "onnx"} - set(members(group))
    lacking = {re.split("[<>=]", requirement)[0] for requirement in lacking}
    lacking -= {"grpcio", "protobuf", "rich"}  # Every image has these, directly or through another.
    modules = {"hdrhistogram": "hdrh", "pillow": "PIL", "grpcio-health-checking": "grpc_health"}
    names = [modules.get(name, name.replace("grpcio", "grpc").replace("-", "_")) for name in lacking]
    return without(names, folder / group)


def test_the_images_libraries_serve_every_shipped_bundle_and_play_and_load_it(tmp_path):
    with Server("--listen=127.0.0.1:0", "--json", env=as_in_image("server", tmp_path)) as served:
        assert "hfo-plastic" in served.serving["bundles"]
        agent = as_in_image("agent", tmp_path)
        for command in ("play --episodes=1", "loadtest --bundle=hfo --agents=1 --seconds=0.3"):
            subprocess.run([*AATEAM, *command.split(), "--server", served.address], env=agent, check=True)
