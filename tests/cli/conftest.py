import sys

import pytest

from aateam_cli.main import main


@pytest.fixture
def aateam(monkeypatch, capsys):
    """Run the command in this process, and return its exit code, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["aateam", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run
