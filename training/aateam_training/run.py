"""The work folder in which a long run keeps each finished stage, so that it can resume after a kill."""

import fcntl
import json
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import safetensors.numpy
from numpy.typing import NDArray

from aateam_core.config import Config
from aateam_core.errors import AateamError
from aateam_training.jobs import Job, Key, Result, run_jobs

Report = Callable[[str, int, int], None]
"""Takes a stage's label, how much of it is done, and how much there is."""

CONFIG = "config.json"
GENERALIST = "generalist.safetensors"
SHARED_NETWORK = "shared_network.safetensors"


def file_stem(teammate: str) -> str:
    return quote(teammate, safe="")


def teacher_file(teammate: str) -> str:
    return f"teachers/{file_stem(teammate)}.safetensors"


def network_file(teammate: str) -> str:
    """Name the file of a network's weights, with its `losses` and `counts`."""
    return f"networks/{file_stem(teammate)}.safetensors"


@dataclass(frozen=True)
class Run:
    folder: Path
    device: str = "cpu"
    workers: int = 1
    report: Report = lambda label, done, total: None
    ray: str | None = None
    """The address of a cluster that runs the jobs, in place of local workers."""

    def jobs(self, jobs: deque[Job[Key, Result]]) -> Iterator[tuple[Key, Result]]:
        if self.ray:
            from aateam_training.cluster import run_on_cluster

            return run_on_cluster(jobs, self.ray)
        return run_jobs(jobs, self.workers)

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        """Return the arrays that were kept under `name`. There are none before the stage has finished."""
        content = self.read(name)
        try:
            return {} if content is None else safetensors.numpy.load(content)
        except safetensors.SafetensorError:
            raise AateamError(f"{self.folder / name} is damaged. Delete it, and run again.") from None

    def read(self, name: str) -> bytes | None:
        """Return what was kept under `name`, if anything."""
        path = self.folder / name
        return path.read_bytes() if path.exists() else None

    def write(self, name: str, content: bytes) -> None:
        with self.writing(name) as path:
            path.write_bytes(content)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield a path to write to, which takes `name` only once the block has finished."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".partial-{path.name}")
        partial.unlink(missing_ok=True)
        yield partial
        partial.replace(path)

    @contextmanager
    def claim(self, config: Config) -> Iterator[None]:
        """Hold the folder, unless it belongs to another configuration, a live run or the user."""
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / CONFIG
        if not path.exists() and any(self.folder.iterdir()):
            raise AateamError(f"{self.folder} holds other files than a run's. Choose another with --work.")
        with path.open("a+", encoding="utf-8") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise AateamError(
                    f"Another run is using {self.folder}. Choose another with --work."
                ) from None
            file.seek(0)
            if any(entry.name != CONFIG for entry in self.folder.iterdir()):
                self._check_unchanged(file.read(), config)
            else:
                file.truncate(0)
                print(config.model_dump_json(indent=2), file=file, flush=True)
            yield

    def _check_unchanged(self, kept: str, config: Config) -> None:
        try:
            changed = list(_differences(json.loads(kept), config.model_dump(mode="json")))
        except ValueError:
            changed = ["contents"]
        if changed:
            raise AateamError(
                f"{self.folder} holds a run whose configuration differs in {', '.join(changed)}. "
                "Undo the change, delete that folder, or choose another with --work."
            )


def _differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in sorted({*old, *new}):
            yield from _differences(old.get(key), new.get(key), (*path, key))
    elif old != new:
        yield ".".join(path) or "contents"
