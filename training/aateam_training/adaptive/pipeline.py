"""The default method's training: a generalist, the trunk, the experts, and last the heads."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from pydantic import JsonValue

from aateam_client.play import play
from aateam_core import half_field
from aateam_core.episode import Episode
from aateam_core.errors import AateamError
from aateam_core.spec import Spec
from aateam_server.bundle import Bundle
from aateam_server.manifest import Manifest
from aateam_server.methods import load_method
from aateam_training.adaptive import recognition
from aateam_training.adaptive.bundling import parity_error, to_bundle
from aateam_training.adaptive.config import AdaptiveConfig, Phase
from aateam_training.adaptive.lanes import Lanes
from aateam_training.adaptive.learner import Learner
from aateam_training.adaptive.network import Network
from aateam_training.adaptive.reinforcement import Collector, reinforce, type_of
from aateam_training.config import Trainer
from aateam_training.fitting import check_device
from aateam_training.jobs import job_seed
from aateam_training.recordings import keep_episodes, recorded_episodes
from aateam_training.run import Run

_CHECKPOINT_S = 60
# Play starts close to the paper's sensible actions. From an even start, most touches are wild kicks.
_HEAD_START = {"dribble": 2.5, "move": 1.5} | {a: 1.0 for a in half_field.ACTIONS if a.startswith("carry")}


def untrained(config: AdaptiveConfig) -> Bundle:
    return to_bundle(_first_learner(config).network, _manifest(config, trained=False))


def train(config: AdaptiveConfig, run: Run) -> Bundle:
    check_device(run.device)
    torch.set_num_threads(1)  # The batches are small, and the simulators need the other cores.
    learner, spec = _first_learner(config), _spec(config)
    played: dict[str, JsonValue] = {}
    for index, phase in enumerate(config.generalist):
        played[f"generalist-{index}"] = _reinforce(config, learner, phase, f"generalist-{index}", run)
    _fit_trunk(config, learner, run)
    for index, phase in enumerate(config.experts):
        played[f"experts-{index}"] = _reinforce(config, learner, phase, f"experts-{index}", run)
    network = learner.network
    by_type = _by_type(config, _play_as_served(config, network, run), config.heads.episodes)
    totals = [recognition.totals(network, episodes, spec) for episodes in by_type]
    recognition.fit_heads(network, totals)
    error = parity_error(network, to_bundle(network, _manifest(config)), [each[0] for each in by_type])
    training = {"config": config.model_dump(mode="json", exclude={"setting"}), "episodes": played}
    return to_bundle(network, _manifest(config, training=training | {"parity_error": error}), totals)


TRAINER = Trainer(AdaptiveConfig, train, untrained)


def _spec(config: AdaptiveConfig) -> Spec:
    spec = config.spec()
    if spec.features != half_field.FEATURES:
        raise AateamError('The adaptive method is for the half field. Use method = "aateam" elsewhere.')
    return spec


def _manifest(config: AdaptiveConfig, **more: object) -> Manifest:
    spec = _spec(config)
    fields = {
        "method": "adaptive",
        "features": spec.features,
        "actions": spec.actions,
        "experts": config.teammates,
        "belief_lasts": "agent",
        "forgetting": config.heads.forgetting,
        "settings": config.network.model_dump(),
    }
    return Manifest.model_validate(fields | more)


def _first_learner(config: AdaptiveConfig) -> Learner:
    torch.manual_seed(config.seed)
    actions = _spec(config).actions
    network = Network(len(actions), len(config.teammates), config.network)
    network.generalist.bias.data = torch.tensor([_HEAD_START.get(action, 0.0) for action in actions])
    return Learner(network)


def _save(learner: Learner, stage: str, run: Run, **counts: int) -> None:
    extras = {name: torch.tensor(count) for name, count in counts.items()}
    run.write(f"{stage}.safetensors", safetensors.torch.save(learner.state_dict() | extras))


def _restore(learner: Learner, stage: str, run: Run) -> dict[str, int]:
    """Load the stage's checkpoint, if there is one, and return its counts."""
    kept = {name: torch.tensor(array) for name, array in run.arrays(f"{stage}.safetensors").items()}
    if kept:
        learner.load_state_dict({name: kept.pop(name) for name in learner.state_dict()})
    return {name: int(count) for name, count in kept.items()}


def _reinforce(config: AdaptiveConfig, learner: Learner, phase: Phase, stage: str, run: Run) -> int:
    """Finish the phase, and return how many episodes it played."""
    counts = {"updates": 0, "episodes": 0, "goals": 0} | _restore(learner, stage, run)
    if counts["updates"] == phase.updates:
        return counts["episodes"]
    rng, spec = np.random.default_rng(job_seed(config.seed, stage, counts["updates"])), _spec(config)
    unsaved: list[Episode] = []

    def keep(episode: Episode) -> None:
        counts["episodes"] += 1
        counts["goals"] += episode.outcome == spec.outcomes[0]
        if phase.record:
            unsaved.append(episode)

    saved_s = time.monotonic()
    with closing(Lanes(phase, config.setting.teams, rng)) as lanes:
        collector = Collector(learner, lanes, spec, config.teammates, stage.startswith("experts"), keep)
        for done in reinforce(learner, collector, phase, counts["updates"], rng):
            counts["updates"] = done
            run.report(stage, done, phase.updates)
            if time.monotonic() - saved_s > _CHECKPOINT_S or done == phase.updates:
                if unsaved:
                    keep_episodes(unsaved, f"{stage}/{done:08}.parquet", spec, run)
                    unsaved.clear()
                _save(learner, stage, run, **counts)
                saved_s = time.monotonic()
    return counts["episodes"]


def _fit_trunk(config: AdaptiveConfig, learner: Learner, run: Run) -> None:
    if _restore(learner, "trunk", run):
        return
    folders = [run.folder / f"generalist-{index}" for index in range(len(config.generalist))]
    files = [file for folder in folders for file in sorted(folder.glob("[0-9]*.parquet"))]
    by_type = _by_type(config, files, config.trunk.episodes)
    rng = np.random.default_rng(job_seed(config.seed, "trunk"))
    for done in recognition.fit_trunk(learner.network, by_type, _spec(config), config.trunk, rng, run.device):
        run.report("trunk", done, config.trunk.updates)
    _save(learner, "trunk", run, updates=config.trunk.updates)


def _play_as_served(config: AdaptiveConfig, network: Network, run: Run) -> list[Path]:
    file = "heads.parquet"
    if not (run.folder / file).exists():
        rng, episodes = np.random.default_rng(job_seed(config.seed, "heads")), []
        with closing(Lanes(config.heads, config.setting.teams, rng)) as lanes:
            method = load_method(to_bundle(network, _manifest(config)), len(lanes.teammates))
            for episode in play(lanes, method, config.heads.episodes):
                episodes.append(
                    Episode(episode.state, episode.action, episode.outcome, teammate=episode.teammate)
                )
                run.report("heads", len(episodes), config.heads.episodes)
        keep_episodes(episodes, file, _spec(config), run)
    return [run.folder / file]


def _by_type(config: AdaptiveConfig, files: list[Path], most: int) -> list[Sequence[Episode]]:
    by_type = [deque[Episode](maxlen=most) for _ in config.teammates]
    for episode in recorded_episodes(files, _spec(config)):
        by_type[type_of(episode.teammate or "", config.teammates)].append(episode)
    for name, episodes in zip(config.teammates, by_type, strict=True):
        if not episodes:
            raise AateamError(f"No recorded episode was beside {name}. Play more, or give it more lanes.")
    return [list(episodes) for episodes in by_type]
