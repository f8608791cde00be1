"""The play loop, for any simulator and any policy."""

from collections.abc import Iterator

import numpy as np

from aateam_client.tracks import Tracks
from aateam_core.arrays import Ints
from aateam_core.episode import Episode
from aateam_core.errors import AateamError, listing
from aateam_core.policy import Percepts, Policy
from aateam_core.simulator import ABANDONED, RUNNING, Simulator
from aateam_core.spec import NO_ACTION, Spec


def play(simulator: Simulator, policy: Policy, episodes: int) -> Iterator[Episode]:
    """Yield each episode as it ends. Lane i is the policy's agent i, and actions are the policy's.

    Each lane plays a fixed share, because the first episodes to end anywhere would be the short ones.
    """
    offered = action_indices(simulator.spec, policy.spec)
    lanes = len(simulator.teammates)
    left = (episodes + np.arange(lanes)[::-1]) // lanes
    playing = np.flatnonzero(left)
    last_action = np.full(lanes, NO_ACTION)
    steps = Tracks(lanes)
    seen = simulator.start()
    policy.begin(playing)
    while len(playing):
        percepts = Percepts(seen.state, seen.legal[:, offered], last_action, seen.teammate_actions)
        percepts = percepts.take(playing)
        decision = policy.act(playing, percepts)
        last_action[playing] = decision.action
        actions = seen.legal.argmax(axis=1)
        actions[playing] = offered[decision.action]
        seen = simulator.step(actions)
        steps.add(
            playing,
            state=percepts.state,
            legal=percepts.legal,
            teammate_actions=percepts.teammate_actions,
            action=decision.action,
            probabilities=decision.probabilities,
            belief=decision.belief,
            attention=decision.attention,
            reward=seen.reward[playing],
        )
        ended = playing[seen.outcome[playing] != RUNNING]
        for lane in ended.tolist():
            columns = steps.pop(lane)
            if seen.outcome[lane] != ABANDONED:
                left[lane] -= 1
                outcome = simulator.spec.outcomes[seen.outcome[lane]]
                yield Episode(outcome=outcome, teammate=simulator.teammates[lane], **columns)
        if len(ended):
            last_action[ended] = NO_ACTION
            policy.begin(ended[left[ended] > 0])
            playing = np.flatnonzero(left)


def action_indices(simulator: Spec, policy: Spec) -> Ints:
    """Return the simulator's index of each of the policy's actions, if the two fit."""
    if policy.features != simulator.features or not set(policy.actions) <= set(simulator.actions):
        reads, answers, gives, takes = (
            listing(names, 3) for spec in (policy, simulator) for names in (spec.features, spec.actions)
        )
        raise AateamError(
            f"The bundle reads {reads} and answers {answers}, but the simulator gives {gives} and takes "
            f"{takes}. Use a bundle that was trained for this simulator."
        )
    return np.array([simulator.actions.index(action) for action in policy.actions])
