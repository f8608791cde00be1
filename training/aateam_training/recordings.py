"""Records each teacher beside its own teammate type. Every episode is kept, whatever its outcome."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from pydantic import PositiveInt

from aateam_client.play import play
from aateam_core.config import Config
from aateam_core.episode import Episode
from aateam_core.recording import RecordingWriter, read_episodes
from aateam_core.spec import Spec
from aateam_training.config import TrainingConfig
from aateam_training.jobs import Job, job_seed
from aateam_training.run import Run, file_stem
from aateam_training.simulators import Setting, open_simulator
from aateam_training.teachers import Teacher


class RecordingConfig(Config):
    episodes: PositiveInt = 2000
    """For each type."""
    lanes: PositiveInt = 8
    file_episodes: PositiveInt = 1000


def record(
    config: TrainingConfig, recording: RecordingConfig, teachers: Mapping[str, Teacher], run: Run
) -> dict[str, list[Path]]:
    """Return each type's recordings, after making those that `run` lacks."""
    files: dict[str, list[Path]] = {name: [] for name in teachers}
    jobs: deque[Job[tuple[str, str], list[Episode]]] = deque()
    for part, first in enumerate(range(0, recording.episodes, recording.file_episodes)):
        count = min(recording.file_episodes, recording.episodes - first)
        for name, teacher in teachers.items():
            file = f"recordings/{file_stem(name)}-{part:04}.parquet"
            files[name].append(run.folder / file)
            if not files[name][-1].exists():
                lanes, seed = [name] * recording.lanes, job_seed(config.seed, "recording", name, part)
                jobs.append(((name, file), partial(_play, config.setting, lanes, teacher, count, seed)))
    total = sum(map(len, files.values()))
    for done, ((name, file), episodes) in enumerate(run.jobs(jobs), total - len(jobs) + 1):
        keep_episodes(episodes, file, teachers[name].spec, run)
        run.report("recordings", done, total)
    return files


def keep_episodes(episodes: Iterable[Episode], file: str, spec: Spec, run: Run) -> None:
    with run.writing(file) as path, RecordingWriter(path, spec) as writer:
        for episode in episodes:
            writer.write(episode)


def recorded_episodes(files: list[Path], spec: Spec) -> Iterator[Episode]:
    for file in files:
        yield from read_episodes(file, spec)


def _play(setting: Setting, lanes: list[str], teacher: Teacher, episodes: int, seed: int) -> list[Episode]:
    with closing(open_simulator(setting, lanes, seed)) as simulator:
        return list(play(simulator, teacher, episodes))
