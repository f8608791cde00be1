"""One copy of a user's environment, as the agent that we control sees it."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from aateam_core.arrays import Bools, Floats
from aateam_core.errors import AateamError
from aateam_core.simulator import RUNNING
from aateam_core.spec import Spec
from aateam_sim.outside.environment import Environment, blaming, load


class Lane:
    def __init__(self, config: Environment, folder: Path, teammate: str, rng: np.random.Generator) -> None:
        known = config.past | config.new
        if teammate not in known:
            raise AateamError(
                f"The environment has no teammate {teammate!r}. Use one of: {', '.join(known)}."
            )
        self._config, self._teammate, self._rng = config, teammate, rng
        self._policy = load(known[teammate], folder)
        with blaming(f"Calling {config.make!r}", "Check environment.make and environment.arguments."):
            self._env = load(config.make, folder)(**config.arguments)
        self.spec = self._read_spaces()

    def begin(self) -> None:
        with blaming("The environment's reset"):
            self._seen, self._infos = self._env.reset(seed=int(self._rng.integers(2**31)))
        if self._config.agent not in self._seen:
            raise AateamError(
                f"{self._config.agent!r} is absent as an episode begins. Control an agent that is not."
            )
        self._players: dict[Any, Callable[..., Any]] = {}
        self._steps, self._return = 0, 0.0

    def observe(self) -> tuple[Floats, Bools]:
        seen, info = self._seen[self._config.agent], self._infos.get(self._config.agent, {})
        with blaming("Reading an observation", "It must fit the environment's observation space."):
            mask = (seen if isinstance(seen, Mapping) and "action_mask" in seen else info).get("action_mask")
            flat = spaces.flatten(self._state_space, seen["observation"] if self._wrapped else seen)
            state = np.array(flat, np.float32).reshape(len(self.spec.features))
            legal = np.broadcast_to(
                True if mask is None else np.array(mask, np.bool_), len(self.spec.actions)
            )
        if not (np.isfinite(state).all() and legal.any()):
            raise AateamError(
                f"On step {self._steps} the environment gave a state that is not finite, or no legal action. "
                "Mend the environment."
            )
        return state, legal

    def step(self, action: int | None) -> tuple[float, int]:
        """Return the reward and the outcome. With no action, the teammate's policy plays in our place."""
        ours = self._config.agent
        actions = {agent: self._ask(agent) for agent in self._env.agents if agent != ours or action is None}
        if action is not None:
            actions[ours] = action + self._first_action
        with blaming("The environment's step"):
            self._seen, rewards, terminated, truncated, self._infos = self._env.step(actions)
            reward, over, cut = float(rewards[ours]), terminated[ours], truncated[ours]
        if not np.isfinite(reward):
            raise AateamError(
                f"On step {self._steps} the environment gave the reward {reward}. Mend the environment."
            )
        self._steps += 1
        self._return += reward
        if not (over or cut or self._steps >= self._config.max_steps):
            return reward, RUNNING
        success = over if self._config.success_return is None else self._return >= self._config.success_return
        return reward, 0 if success else 1

    def close(self) -> None:
        self._env.close()

    def _ask(self, agent: Any) -> Any:
        with blaming(f"The teammate {self._teammate!r}"):
            if agent not in self._players:
                # A class is made anew for each agent and episode, so that it may keep a memory.
                player: Any = self._policy() if inspect.isclass(self._policy) else self._policy
                self._players[agent] = partial(player, agent)
            action = self._players[agent](self._seen[agent], self._rng)
        space = self._env.action_space(agent)
        if isinstance(space, spaces.Discrete) and not space.contains(action):
            raise AateamError(
                f"The teammate {self._teammate!r} answered {action!r}. It must return an int in {space}."
            )
        return action

    def _read_spaces(self) -> Spec:
        config = self._config
        if not isinstance(self._env, ParallelEnv):
            raise AateamError(
                f"{config.make!r} returned a {type(self._env).__name__}, not a PettingZoo ParallelEnv. "
                "Name the environment's parallel_env."
            )
        if config.agent not in self._env.possible_agents:
            agents = ", ".join(map(repr, self._env.possible_agents))
            raise AateamError(f"The environment has no agent {config.agent!r}. Use one of: {agents}.")
        actions, seen = self._env.action_space(config.agent), self._env.observation_space(config.agent)
        if not isinstance(actions, spaces.Discrete):
            raise AateamError(f"{config.agent!r} acts in {actions}. Give it a Discrete action space.")
        self._wrapped = isinstance(seen, spaces.Dict) and set(seen) == {"observation", "action_mask"}
        self._state_space = seen["observation"] if self._wrapped else seen
        if not self._state_space.is_np_flattenable:
            raise AateamError(f"{config.agent!r} observes {seen}. Give it observations of a fixed size.")
        self._first_action = int(actions.start)
        return Spec(
            _names("features", config.features, spaces.flatdim(self._state_space)),
            _names("actions", config.actions, int(actions.n)),
            ("terminated", "truncated") if config.success_return is None else ("success", "failure"),
        )


def _names(key: str, given: tuple[str, ...] | None, count: int) -> tuple[str, ...]:
    if given is None:
        return tuple(f"{key.removesuffix('s')}_{index}" for index in range(count))
    if not len(given) == len(set(given)) == count:
        raise AateamError(
            f"The environment has {count} {key}. Give environment.{key} {count} different names."
        )
    return given
