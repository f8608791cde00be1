"""Where each slot is in its episode, and the rules by which a step applies to it."""

from collections.abc import Iterator

import numpy as np

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.belief import remap
from aateam_core.policy import Decision, Percepts
from aateam_core.spec import NO_ACTION
from aateam_proto import policy_pb2 as pb
from aateam_server.limits import MAX_MAGNITUDE, Limits
from aateam_server.version import Version
from aateam_server.wire import Results, Rows, Start

NO_SLOT = -1
"""For an agent that has none. It indexes a spare last entry, which never holds an episode."""
_NONE = -1


class Episodes:
    """The one owner of a bundle's slots. An episode stays on the version that it began with."""

    def __init__(self, version: Version, limits: Limits) -> None:
        self.current = version
        self._versions = {0: version}
        self._limits = limits
        self._actions = len(version.method.spec.actions)
        size = limits.agents + 1
        self._version = np.full(size, _NONE)
        self._episode = np.full(size, _NONE)
        self._next_step = np.zeros(size, np.int64)
        self._done = np.zeros(size, np.bool_)
        self._forgetful = np.zeros(size, np.bool_)
        self._starts: dict[int, Start] = {}
        # The latest answer, for a step that is repeated.
        self._status = np.zeros(size, np.int64)
        self._action = np.full(size, NO_ACTION)
        self._decided = np.zeros(size, np.bool_)
        self._probabilities = np.zeros((size, self._actions), np.float32)

    def upgrade(self, version: Version) -> None:
        """Begin all later episodes on `version`, which has the same features and actions."""
        self._versions[max(self._versions) + 1] = self.current = version
        self.drop_unused_versions()

    def drop_unused_versions(self) -> None:
        used = {*np.unique(self._version).tolist(), max(self._versions)}
        self._versions = {number: version for number, version in self._versions.items() if number in used}

    def forget(self, slots: Ints) -> None:
        self._forgetful[slots] = True

    def clear(self, slots: Ints) -> None:
        self._version[slots] = self._episode[slots] = _NONE

    def settle(self) -> None:
        for version in self._versions.values():
            version.method.settle()

    def mean_belief(self) -> Floats:
        """Return the mean over the agents in play, for the current version's experts. Zero with none."""
        experts = self.current.method.experts
        total = np.zeros(len(experts), np.float32)
        for version, slots in self._by_version(np.arange(len(self._version))):
            total += remap(version.method.belief[slots], version.method.experts, experts).sum(axis=0)
        return total / max(float(total.sum()), 1)

    def next_step(self, slot: int, episode: int) -> int:
        return int(self._next_step[slot]) if self._episode[slot] == episode else 0

    def step(self, slots: Ints, rows: Rows) -> Results:
        """Apply one step to each slot. No slot but NO_SLOT is named twice."""
        if self._ordinary(slots, rows):
            self._next_step[slots] = rows.step + 1
            return Results(self._act(self.current, slots, rows.percepts))

        same_episode = self._episode[slots] == rows.episode
        ahead = rows.step - self._next_step[slots]
        sound = self._sound(rows.percepts)
        in_time = rows.step < self._limits.episode_steps
        status = np.select(
            [
                (slots == NO_SLOT) | ((self._episode[slots] == _NONE) & (rows.step > 0)),
                ~same_episode,
                ahead == -1,
                (ahead < 0) | self._done[slots],
                ahead > 0,
                ~in_time,
            ],
            [pb.EXPIRED, np.where(rows.step, pb.GAP, pb.OK), pb.OK, pb.STALE, pb.GAP, pb.OVER_LIMIT],
            pb.OK,
        )
        resumed = self._resume(slots, rows, status)
        beginning = (status == pb.OK) & ~same_episode & ~resumed
        if beginning.any():
            self._begin(slots[beginning], rows.episode[beginning])
        accepted = status == pb.OK
        applied = accepted & (beginning | resumed | (ahead == 0))
        self._apply(slots, rows, applied, sound)
        status[accepted] = self._status[slots[accepted]]
        first_steps = np.flatnonzero(accepted & (rows.step == 0)).tolist()
        starts = {row: self._starts[slots[row]] for row in first_steps}
        return Results(self._latest(slots, accepted), status, starts)

    def unanswered(self, rows: int) -> Results:
        """Return what `step` would if no row had a slot, at a fraction of the cost."""
        probabilities = np.zeros((rows, self._actions), np.float32)
        belief = np.zeros((rows, len(self.current.method.experts)), np.float32)
        decision = Decision(np.array([NO_ACTION] * rows), probabilities, belief, np.zeros(rows, np.bool_))
        return Results(decision, np.array([pb.EXPIRED] * rows))

    def insight(self, slots: Ints, kind: str) -> Floats | Ints | None:
        """Return the methods' `attention` or `predictions`, in the shape that the current version gives."""
        shape = getattr(self.current.method, kind)(slots[:0])
        if shape is None:
            return None
        result: Floats | Ints = np.zeros((len(slots), shape.shape[1]), shape.dtype)
        for version, rows in self._by_version(slots):
            if (values := getattr(version.method, kind)(slots[rows])) is not None:
                result[rows, : values.shape[1]] = values[:, : result.shape[1]]
        return result

    def _ordinary(self, slots: Ints, rows: Rows) -> bool:
        """Whether each row is simply its episode's next step. Lists cost a lone agent less than ufuncs do."""
        percepts, steps = rows.percepts, rows.step.tolist()
        actions = percepts.last_action.tolist() + percepts.teammate_actions.ravel().tolist()
        return (
            len(self._versions) == 1
            and self._next_step[slots].tolist() == steps
            and self._episode[slots].tolist() == rows.episode.tolist()
            and max(steps) < self._limits.episode_steps
            and not any(rows.done.tolist() + self._done[slots].tolist())
            and NO_ACTION <= min(actions) <= max(actions) < self._actions
            and all(np.logical_or.reduce(percepts.legal, 1).tolist())
            and float(np.maximum.reduce(np.abs(percepts.state), None)) <= MAX_MAGNITUDE
        )

    def _sound(self, percepts: Percepts) -> Bools:
        sound = self._known(percepts.last_action)
        sound &= (np.abs(percepts.state) <= MAX_MAGNITUDE).all(axis=1) & percepts.legal.any(axis=1)
        if percepts.teammate_actions.size:
            sound &= self._known(percepts.teammate_actions).all(axis=1)
        return sound

    def _known(self, actions: Ints) -> Bools:
        return (actions >= NO_ACTION) & (actions < self._actions)

    def _act(self, version: Version, slots: Ints, percepts: Percepts) -> Decision:
        if NO_ACTION in percepts.last_action.tolist():
            np.copyto(percepts.last_action, self._action[slots], where=percepts.last_action == NO_ACTION)
        decision = version.method.act(slots, percepts)
        self._status[slots] = pb.OK
        self._action[slots] = decision.action
        self._decided[slots] = decision.decided
        self._probabilities[slots] = decision.probabilities
        return decision

    def _apply(self, slots: Ints, rows: Rows, applied: Bools, sound: Bools) -> None:
        self._next_step[slots[applied]] = rows.step[applied] + 1
        self._done[slots[applied]] = rows.done[applied]
        self._status[slots[applied]] = np.where(rows.done[applied], pb.OK, pb.BAD_STEP)
        acting = np.flatnonzero(applied & sound & ~rows.done)
        for version, chosen in self._by_version(slots[acting]):
            self._act(version, slots[acting[chosen]], rows.percepts.take(acting[chosen]))

    def _latest(self, slots: Ints, accepted: Bools) -> Decision:
        answered = accepted & (self._status[slots] == pb.OK) & ~self._done[slots]
        experts = self.current.method.experts
        belief = np.zeros((len(slots), len(experts)), np.float32)
        for version, rows in self._by_version(np.where(accepted, slots, NO_SLOT)):
            belief[rows] = remap(version.method.belief[slots[rows]], version.method.experts, experts)
        return Decision(
            np.where(answered, self._action[slots], NO_ACTION),
            self._probabilities[slots] * answered[:, None],
            belief,
            self._decided[slots] & answered,
        )

    def _begin(self, slots: Ints, episodes: Ints) -> None:
        experts = self.current.method.experts
        memory = np.full((len(slots), len(experts)), 1 / len(experts), np.float32)
        for version, rows in self._by_version(np.where(self._forgetful[slots], NO_SLOT, slots)):
            memory[rows] = remap(version.method.conclude(slots[rows]), version.method.experts, experts)
        self._restart(max(self._versions), slots, episodes, memory)

    def _resume(self, slots: Ints, rows: Rows, status: Ints) -> Bools:
        resumed = np.zeros(len(slots), np.bool_)
        numbers = {version.checksum: number for number, version in self._versions.items()}
        numbers[""] = max(self._versions)
        for row, start in rows.resume.items():
            if slots[row] == NO_SLOT:
                continue
            if start.checksum not in numbers:
                status[row] = pb.UNKNOWN_VERSION
                continue
            experts = self._versions[numbers[start.checksum]].method.experts
            weights = np.array([list(start.memory.values())], np.float32)
            memory = remap(weights, tuple(start.memory), experts)
            self._restart(numbers[start.checksum], slots[row : row + 1], rows.episode[row : row + 1], memory)
            status[row], resumed[row] = pb.OK, True
        return resumed

    def _restart(self, number: int, slots: Ints, episodes: Ints, memory: Floats) -> None:
        version = self._versions[number]
        version.method.restart(slots, memory)
        self._version[slots], self._episode[slots] = number, episodes
        self._forgetful[slots], self._action[slots] = False, NO_ACTION
        for slot, weights in zip(slots.tolist(), memory.tolist(), strict=True):
            self._starts[slot] = Start(version.checksum, version.method.experts, weights)

    def _by_version(self, slots: Ints) -> Iterator[tuple[Version, Ints]]:
        numbers = self._version[slots]
        for number, version in self._versions.items():
            if len(rows := np.flatnonzero(numbers == number)):
                yield version, rows
