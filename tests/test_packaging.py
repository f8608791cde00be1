import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from servers import without

ROOT = Path(__file__).parents[1]
# Stands in for a plain install: the extras cannot be imported, and the packages come from the wheel alone.
PLAIN_AATEAM = """
import sys
import aateam_cli.main
assert aateam_cli.main.__file__.startswith(sys.path[0]), aateam_cli.main.__file__
aateam_cli.main.main()
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


def aateam(site, *arguments):
    environment = without(["torch", "onnx", "ray"], site) | {"TMPDIR": str(site)}
    command = [sys.executable, "-P", "-c", PLAIN_AATEAM, *arguments]
    return subprocess.run(command, cwd=site, env=environment, capture_output=True, text=True)


def test_the_wheel_plays_the_demo_without_torch(site):
    run = aateam(site, "demo", "--episodes", "2", "--json")
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout)["episodes"] == 10


@pytest.mark.parametrize("command", ["train smoke", "learn-teammate match.csv --name new --out grown"])
def test_a_command_that_needs_an_extra_names_it(site, command):
    run = aateam(site, *command.split())
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert "'.[train]'" in run.stderr


def test_the_wheel_asks_for_libraries_that_its_stubs_accept(site):
    stubs = "".join(stub.read_text() for stub in site.glob("aateam_proto/policy_pb2*.py"))
    metadata = next(site.glob("*.dist-info/METADATA")).read_text()
    assert "grpcio>=" + re.search(r"GRPC_GENERATED_VERSION = '(.*)'", stubs)[1] in metadata
    assert "protobuf>=" + re.search(r"Protobuf Python Version: (.*)", stubs)[1] in metadata


def test_type_information_ships_and_the_bundles_stay_small(site):
    assert len(list(site.glob("aateam_*/py.typed"))) == 7
    assert sum(file.stat().st_size for file in site.glob("aateam_server/shipped/*/*")) < 15e6
