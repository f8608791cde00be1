"""The raw counts in an experiment's folder: a line for each finished trial, which is never rewritten."""

import fcntl
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import Field

from aateam_core.config import Config
from aateam_core.errors import AateamError
from aateam_training.evaluation.players import Identity
from aateam_training.evaluation.trial import Counts, Trial
from aateam_training.run import Run

COUNTS, VERSIONS = "counts.jsonl", "versions.json"


class Versions(Config):
    """What each name last stood for."""

    players: dict[str, Identity] = Field(default_factory=dict)
    teammates: dict[str, str] = Field(default_factory=dict)


class _Line(Counts, extra="ignore"):
    """Its other keys are labels for people."""

    key: str


class Ledger:
    def __init__(self, folder: Path, file: BinaryIO) -> None:
        self._run, self._file = Run(folder), file
        self.versions = Versions.parse(_decode(self._run.read(VERSIONS) or b"{}"), folder / VERSIONS)
        file.seek(0)
        content = file.read()
        lines = content.splitlines()
        if lines and not content.endswith(b"\n"):
            if _decode(lines[-1]) is None:  # A kill cut it short.
                file.truncate(len(content) - len(lines.pop()))
            else:
                file.write(b"\n")
        parsed = (
            _Line.parse(_decode(line), f"Line {number} of {folder / COUNTS}")
            for number, line in enumerate(lines, 1)
            if line.strip()
        )
        self._counts: dict[str, Counts] = {line.key: line for line in parsed}

    def key(self, player: str, trial: Trial) -> str:
        """Name a trial by all that its counts depend on. No name of a method or path is part of that."""
        teammates = [
            (name, self.versions.teammates.get(name)) for name in (trial.teammate, trial.before) if name
        ]
        sizes = trial.seed, trial.episodes, trial.life, trial.lanes, trial.setting.partial_view
        content = json.dumps([self.versions.players[player].version, teammates, sizes])
        return hashlib.sha256(content.encode()).hexdigest()[:12]

    def get(self, player: str, trial: Trial) -> Counts | None:
        return self._counts.get(self.key(player, trial))

    def add(self, player: str, trial: Trial, counts: Counts) -> None:
        key = self.key(player, trial)
        labels = {"key": key, "player": player, "teammate": trial.teammate, "before": trial.before}
        labels |= {"view": "partial" if trial.setting.partial_view else None}
        line = {name: label for name, label in labels.items() if label} | counts.model_dump(
            exclude_defaults=True
        )
        self._file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
        self._file.flush()
        self._counts[key] = counts

    def keep_versions(self) -> None:
        def block(entries: dict[str, object]) -> str:
            return ",\n".join(f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())

        parts = self.versions.model_dump(exclude_defaults=True)
        text = ",\n".join(f'"{part}": {{\n{block(entries)}\n}}' for part, entries in parts.items())
        self._run.write(VERSIONS, f"{{{text}}}\n".encode())


@contextmanager
def open_ledger(folder: Path, overwrite: bool) -> Iterator[Ledger]:
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / COUNTS).exists() and any(folder.iterdir()) and not overwrite:
        raise AateamError(f"{folder} holds other files. Choose another folder, or pass --overwrite.")
    with (folder / COUNTS).open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AateamError(f"Another evaluation is using {folder}. Choose another with --out.") from None
        yield Ledger(folder, file)


def _decode(text: bytes) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None
