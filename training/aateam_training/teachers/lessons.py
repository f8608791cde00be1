"""Trains teachers in legs. A leg is one job, from one checkpoint to the next."""

import itertools
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import safetensors.numpy
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from aateam_client.play import play
from aateam_core.config import Config
from aateam_core.spec import Spec
from aateam_server.manifest import Names
from aateam_training.config import TrainingConfig
from aateam_training.jobs import Job, job_seed
from aateam_training.ppo import PpoConfig
from aateam_training.run import GENERALIST, Run, teacher_file
from aateam_training.simulators import Setting, open_simulator
from aateam_training.teachers.actor_critic import PpoLearner
from aateam_training.teachers.learner import Learner, choices
from aateam_training.teachers.sarsa import SarsaConfig, SarsaLearner
from aateam_training.teachers.teacher import Arrays, Teacher

HISTORY = "history"
"""A checkpoint's array of each leg's episodes and successes, [legs, 2]."""


class Lesson(Config):
    episodes: NonNegativeInt = 10_000
    lanes: PositiveInt = 8
    update_episodes: PositiveInt = 128
    checkpoint_episodes: PositiveInt = 2048
    learning_rate: PositiveFloat | None = None
    """By default 0.001 for PPO and 0.1 for SARSA."""
    anneal_to: PositiveFloat = 0.1
    """The share of PPO's learning rate that is left at the lesson's end."""


class SharedLesson(Lesson):
    setting: Setting | None = None
    """By default the configuration's own. A cheaper simulator with the same features may come first."""
    teammates: Names | None = None
    """By default all the past types."""


class TeachersConfig(Config):
    algorithm: Literal["ppo", "sarsa"] = "ppo"
    reward: Literal["simulator", "success"] = "simulator"
    width: PositiveInt = 128
    ppo: PpoConfig = PpoConfig()
    sarsa: SarsaConfig = SarsaConfig()
    shared: tuple[SharedLesson, ...] = ()
    """The lessons of one generalist, from which each type's teacher starts."""
    own: Lesson = Lesson()
    """Each teacher's lesson beside its own type."""


@dataclass(frozen=True)
class Leg:
    lesson: Lesson
    setting: Setting
    teammates: Sequence[str]
    first: int
    episodes: int
    seed: int


def train_generalist(config: TrainingConfig, teachers: TeachersConfig, run: Run) -> Teacher:
    """Train one teacher through the shared lessons, or read it if `run` already holds it."""
    legs = [
        leg
        for number, lesson in enumerate(teachers.shared)
        for leg in _legs(
            lesson,
            lesson.setting or config.setting,
            lesson.teammates or config.teammates,
            config.seed,
            number,
        )
    ]
    return _train(config.spec(), teachers, {GENERALIST: legs}, {}, run)[GENERALIST]


def train_teachers(config: TrainingConfig, teachers: TeachersConfig, run: Run) -> dict[str, Teacher]:
    """Train a teacher for each past type, or read those that `run` already holds."""
    start = train_generalist(config, teachers, run).arrays | {HISTORY: np.zeros((0, 2), np.int64)}
    courses = {
        teacher_file(name): list(_legs(teachers.own, config.setting, [name], config.seed, "own"))
        for name in config.teammates
    }
    trained = _train(config.spec(), teachers, courses, start, run)
    return {name: trained[teacher_file(name)] for name in config.teammates}


def play_leg(spec: Spec, config: TeachersConfig, leg: Leg, arrays: Arrays) -> Arrays:
    """Return the checkpoint that follows `arrays`, which are empty at first."""
    arrays = {name: values.copy() for name, values in arrays.items()}
    history = arrays.pop(HISTORY, np.zeros((0, 2), np.int64))
    rng = np.random.default_rng(leg.seed)
    learner: Learner = (
        PpoLearner(spec, arrays, rng, config.ppo, config.width)
        if config.algorithm == "ppo"
        else SarsaLearner(spec, arrays, rng, config.sarsa)
    )
    lanes = [*leg.teammates] * max(1, leg.lesson.lanes // len(leg.teammates))
    success, successes = spec.outcomes[0], 0
    with closing(open_simulator(leg.setting, lanes, leg.seed)) as simulator:
        episodes = play(simulator, learner, leg.episodes)
        for done in range(leg.first, leg.first + leg.episodes, leg.lesson.update_episodes):
            batch = list(itertools.islice(episodes, leg.lesson.update_episodes))
            successes += sum(episode.outcome == success for episode in batch)
            if made := choices(batch, success if config.reward == "success" else None):
                learner.learn(made, _learning_rate(config, leg.lesson, done))
    return learner.arrays | {HISTORY: np.vstack([history, [leg.episodes, successes]])}


def _learning_rate(config: TeachersConfig, lesson: Lesson, done: int) -> float:
    if config.algorithm == "sarsa":
        return lesson.learning_rate or 0.1
    return (lesson.learning_rate or 1e-3) * (1 - (1 - lesson.anneal_to) * done / lesson.episodes)


def _legs(lesson: Lesson, setting: Setting, teammates: Sequence[str], *seed: object) -> Iterator[Leg]:
    for first in range(0, lesson.episodes, lesson.checkpoint_episodes):
        episodes = min(lesson.checkpoint_episodes, lesson.episodes - first)
        yield Leg(lesson, setting, teammates, first, episodes, job_seed(*seed, *teammates, first))


def _train(
    spec: Spec, config: TeachersConfig, courses: Mapping[str, Sequence[Leg]], start: Arrays, run: Run
) -> dict[str, Teacher]:
    """Take each checkpoint file through the legs that it still lacks."""
    teachers = {}
    jobs: deque[Job[str, Arrays]] = deque()

    def go_on(file: str, arrays: Arrays) -> None:
        teachers[file] = Teacher(spec, arrays)
        legs, done = courses[file], len(arrays.get(HISTORY, ()))
        if legs:
            counts = [leg.episodes for leg in legs]
            run.report(file.removesuffix(".safetensors"), sum(counts[:done]), sum(counts))
        if done < len(legs):
            jobs.append((file, partial(play_leg, spec, config, legs[done], arrays)))

    for file in courses:
        go_on(file, run.arrays(file) or start)
    for file, arrays in run.jobs(jobs):
        run.write(file, safetensors.numpy.save(arrays))
        go_on(file, arrays)
    return teachers
