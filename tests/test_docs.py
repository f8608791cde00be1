"""The docs' examples run, their commands parse, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from servers import AATEAM, Server

from aateam_cli.main import build_app
from aateam_core.half_field import SPEC
from aateam_core.recording import read_episodes
from aateam_training.config import load_config
from aateam_training.evaluation.experiment import load_experiment

ROOT = Path(__file__).parents[1]
PAGES = sorted(str(page.relative_to(ROOT)) for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples(page, language):
    return re.findall(rf"```(?:{language})\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run(code, folder=None):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, check=True).stdout


def test_the_client_examples_run():
    with Server("hfo") as server:
        for example in examples("README.md", "python") + examples("docs/client.md", "python"):
            patient = f'"{server.address}", "hfo", connect_timeout_s=60'
            assert run(example.replace('"127.0.0.1:50051", "hfo"', patient))


def test_the_recording_example_keeps_the_goals(tmp_path):
    subprocess.run([*AATEAM, "play", "--episodes=9", "--record=match.parquet"], cwd=tmp_path, check=True)
    run(*examples("docs/recordings.md", "python"), tmp_path)
    played, kept = (
        [e.outcome for e in read_episodes(tmp_path / f, SPEC)] for f in ("match.parquet", "goals.csv")
    )
    assert kept == ["goal"] * played.count("goal")


@pytest.mark.hfo
def test_the_hfo_example_runs():
    assert run(examples("docs/hfo.md", "python")[0] + "print(seen.state.shape)") == b"(2, 18)\n"


@pytest.mark.parametrize(
    ("page", "number", "load"),
    [
        ("docs/training.md", 0, load_config),
        ("docs/evaluation.md", 0, load_experiment),
        ("docs/evaluation.md", 1, load_config),
        ("docs/evaluation.md", 2, load_config),
        ("docs/tasks.md", 0, load_config),
    ],
)
def test_a_configuration_example_loads(page, number, load, tmp_path):
    (tmp_path / "example.toml").write_text(examples(page, "toml")[number])
    assert load(str(tmp_path / "example.toml"))


def test_every_command_in_the_docs_parses():
    commands = typer.main.get_command(build_app()).commands
    blocks = [block for page in PAGES for block in examples(page, "sh|console")]
    lines = re.findall(
        r"^(?:\$ )?(?:\w+=\S+ )?aateam (.*)", "".join(blocks).replace("\\\n", ""), re.MULTILINE
    )
    assert len(lines) > 30
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        commands[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        file = (ROOT / page).parent / target if target else ROOT / page
        assert file.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
