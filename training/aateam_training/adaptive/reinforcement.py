"""One phase of PPO on lanes that never stop. The only reward is a goal."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from aateam_client.play import action_indices
from aateam_client.tracks import Tracks
from aateam_core.arrays import Floats, Ints
from aateam_core.episode import Episode
from aateam_core.half_field import ACTIONS, OUTCOMES
from aateam_core.simulator import ABANDONED, RUNNING
from aateam_core.spec import NO_ACTION, Spec
from aateam_training import ppo
from aateam_training.adaptive.config import VARIED, Phase
from aateam_training.adaptive.lanes import Lanes
from aateam_training.adaptive.learner import Learner, Observer

_GOAL = OUTCOMES.index("goal")
_DRIBBLE = ACTIONS.index("dribble")


def type_of(teammate: str, types: Sequence[str]) -> int:
    """Return the teammate's own type, or else the varied one, or else the last."""
    name = teammate if teammate in types else VARIED
    return types.index(name) if name in types else len(types) - 1


class Collector:
    """Plays the learner's policy, sampling its actions, and hands each finished episode to `keep`."""

    def __init__(
        self,
        learner: Learner,
        lanes: Lanes,
        spec: Spec,
        types: Sequence[str],
        with_experts: bool,
        keep: Callable[[Episode], None],
    ) -> None:
        self._learner, self._lanes, self._keep = learner, lanes, keep
        self._offered = action_indices(lanes.spec, spec)
        self._all = np.arange(len(lanes.teammates))
        true_type = torch.eye(len(types))[[type_of(name, types) for name in lanes.teammates]]
        self._observer = Observer(
            true_type, lanes.partial_view, learner.network.trunk if with_experts else None
        )
        self._tracks = Tracks(len(self._all))
        self._seen = lanes.start()
        self._look(np.full(len(self._all), NO_ACTION))

    @torch.no_grad()
    def collect(self, phase: Phase, rng: np.random.Generator) -> ppo.Rollout:
        """Play the phase's horizon, and return the decisions lane after lane."""
        action = np.full(len(self._all), NO_ACTION)
        decisions, outcomes, places = [], [], []
        for step in range(phase.horizon):
            on_ball = self._seen.legal[:, _DRIBBLE]
            goes_on = (action >= 0) & self._legal.numpy()[self._all, action] & (self._tracks.length > 0)
            lanes = np.flatnonzero(on_ball | ~goes_on | (rng.random(len(action)) < phase.off_ball_decisions))
            decisions.append(self._decide(lanes, rng))
            places.append(lanes * phase.horizon + step)
            action[lanes] = decisions[-1][2].numpy()
            self._step(action)
            outcomes.append(self._seen.outcome)
        place = np.concatenate(places)
        order = place.argsort()
        observation, *choices = (torch.cat(column)[order] for column in zip(*decisions, strict=True))
        value = self._learner.value(observation).numpy()
        advantage = self._advantages(np.stack(outcomes, axis=1), place[order], value, phase)
        return ppo.Rollout(observation, *choices, *map(torch.from_numpy, (advantage, advantage + value)))

    def _decide(self, lanes: Ints, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        observation, legal = self._observation[lanes], self._legal[lanes]
        logs = ppo.log_policy(self._learner.logits(observation), legal).numpy()
        action = (logs + rng.gumbel(size=logs.shape)).argmax(axis=1)
        chosen = logs[np.arange(len(lanes)), action]
        return observation, legal, torch.from_numpy(action), torch.from_numpy(chosen)

    def _advantages(self, outcome: Ints, places: Ints, value: Floats, phase: Phase) -> Floats:
        """Each decision owns the steps from its flat index in `outcome` [lanes, steps] to the next one's."""
        reward, last = (outcome == _GOAL).astype(np.float32), outcome != RUNNING
        reward[:, -1] += phase.ppo.discount * ~last[:, -1] * self._learner.value(self._observation).numpy()
        last[:, -1] = True
        abandoned = np.logical_or.reduceat(outcome.ravel() == ABANDONED, places)
        reward = np.where(abandoned, value, np.add.reduceat(reward.ravel(), places))
        return ppo.advantages(reward, value, np.logical_or.reduceat(last.ravel(), places), phase.ppo)

    def _step(self, action: Ints) -> None:
        self._tracks.add(self._all, state=self._seen.state, legal=self._legal.numpy(), action=action)
        self._seen = self._lanes.step(self._offered[action])
        for lane in np.flatnonzero(self._seen.outcome != RUNNING).tolist():
            columns, outcome = self._tracks.pop(lane), self._seen.outcome[lane]
            if outcome != ABANDONED:
                name = self._lanes.spec.outcomes[outcome]
                self._keep(Episode(outcome=name, teammate=self._lanes.teammates[lane], **columns))
        self._look(action)

    @torch.no_grad()
    def _look(self, last_action: Ints) -> None:
        self._legal = torch.from_numpy(self._seen.legal[:, self._offered])
        began = np.flatnonzero(self._tracks.length == 0)
        self._observation = self._observer.observe(self._seen, self._legal, last_action, began)


def reinforce(
    learner: Learner, collector: Collector, phase: Phase, done: int, rng: np.random.Generator
) -> Iterator[int]:
    """Take the updates after the first `done`, yielding the count after each."""
    learner.half_precision = phase.bfloat16
    optimizer = torch.optim.Adam(learner.parameters(), eps=1e-6, fused=True)
    rates = np.linspace(phase.learning_rate, phase.final_learning_rate, phase.updates)
    for update in range(done, phase.updates):
        optimizer.param_groups[0]["lr"] = float(rates[update])
        ppo.update(learner, optimizer, collector.collect(phase, rng), phase.ppo, rng)
        yield update + 1
