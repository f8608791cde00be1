"""The paper's method: an attention network per teammate type, and a vote weighted by their distances.

A decision runs an encoder graph and a decoder graph, each of which holds every network.
"""

from typing import Literal

import numpy as np
from pydantic import PositiveInt

from aateam_core.arrays import Bools, Floats, Ints
from aateam_core.config import Config
from aateam_core.gating import Gate
from aateam_core.policy import Decision, Percepts
from aateam_core.spec import NO_ACTION
from aateam_server.bundle import Bundle
from aateam_server.engine import Feeds, Runtime
from aateam_server.methods.base import Method
from aateam_server.methods.gru import Gru
from aateam_server.methods.window import NO_WEIGHT, Window


class Settings(Config):
    """The networks' shape and variant. The defaults are the paper's."""

    width: PositiveInt = 256
    layers: PositiveInt = 5
    window: PositiveInt = 60
    attention: Literal["paper", "additive", "none"] = "paper"
    weights: Literal["distance", "uniform"] = "distance"
    precision: Literal["fp32", "int8"] = "fp32"


class Aateam(Method):
    def __init__(self, bundle: Bundle, slots: int, runtime: Runtime) -> None:
        super().__init__(bundle, slots, runtime)
        settings = Settings.parse(self.manifest.settings, f"The manifest of bundle {bundle.name}")
        networks, actions, gating = len(self.experts), len(self.spec.actions), self.manifest.gating
        self._gate = Gate(gating.threshold, gating.reset, slots, len(self.spec.features), actions)
        self._encoder = Gru(bundle, "encoder", slots, settings.layers, settings.width, runtime)
        self._decoder = Gru(bundle, "decoder", slots, settings.layers, settings.width, runtime)
        window = _KeyedWindow if settings.attention == "additive" else Window
        self._window = window(slots, settings.window, networks, settings.width)
        self._distance_scale = np.array(-10 if settings.weights == "distance" else 0, np.float32)
        self._start_of_episode = actions
        self._vote = np.zeros((slots, actions), np.float32)
        self._fed_action = np.zeros(slots, np.int64)
        self._just_decided = np.zeros(slots, np.bool_)
        self._unsettled: tuple[Ints, list[Floats], list[Floats], Floats] | None = None

    def act(self, slots: Ints, percepts: Percepts) -> Decision:
        self.settle()
        # A client may have overruled the last decision, and says so on the step after it.
        told = self._just_decided[slots] & (percepts.last_action != NO_ACTION)
        self._fed_action[slots[told]] = percepts.last_action[told]
        opened, fresh = self._gate.step(slots, percepts.state, percepts.legal)
        self._just_decided[slots] = opened
        if len(slots) and opened.all():
            vote, belief = self._decide(slots, percepts.state, percepts.legal, fresh)
            return Decision(vote.argmax(axis=1), vote, belief, opened)
        if opened.any():
            self._decide(slots[opened], percepts.state[opened], percepts.legal[opened], fresh[opened])
        forced = percepts.legal.sum(axis=1, keepdims=True) == 1
        vote = np.where(forced, percepts.legal, self._vote[slots])
        return Decision(vote.argmax(axis=1), vote, self.belief[slots], opened)

    def settle(self) -> None:
        if self._unsettled is not None:
            slots, encoded, decoded, score = self._unsettled
            self._unsettled = None
            for gru, hidden in (self._encoder, encoded), (self._decoder, decoded):
                gru.commit(slots, hidden)
                if len(slots) == 1:
                    gru.work_ahead(int(slots[0]))
            if isinstance(self._window, Window):
                self._window.push(slots, encoded[-1], score)

    def attention(self, slots: Ints) -> Floats:
        """Return the networks' attention, weighted as their votes are."""
        self.settle()
        weights: Floats = (self._window.weights(slots) * self.belief[slots, None]).sum(axis=2)
        return weights

    def _reset(self, slots: Ints) -> None:
        self._gate.begin(slots)
        self._window.reset(slots)

    def _decide(self, slots: Ints, state: Floats, legal: Bools, fresh: Bools) -> tuple[Floats, Floats]:
        restarted = slots[fresh]
        if len(restarted):
            self._window.reset(restarted)
            self._encoder.clear(restarted)
            self._fed_action[restarted] = self._start_of_episode
        *encoded, score = self._encoder.step(slots, {"state": state})
        if len(restarted):
            self._decoder.commit(restarted, [layer[fresh] for layer in encoded])
        feeds: Feeds = {
            "output": encoded[-1],
            "last_action": self._fed_action[slots],
            "legal": legal,
            "distance_scale": self._distance_scale,
        }
        if isinstance(self._window, Window):
            feeds["earlier"], feeds["earlier_log"] = self._window.earlier(slots)
            *decoded, vote, belief = self._decoder.step(slots, feeds | {"score": score})
        else:
            feeds |= self._window.push(slots, encoded[-1], score)
            *decoded, vote, belief, attention = self._decoder.step(slots, feeds)
            self._window.attention[slots] = attention
        self._vote[slots], self.belief[slots] = vote, belief
        self._fed_action[slots] = vote.argmax(axis=1)
        self._unsettled = slots.copy(), encoded, decoded, score
        return vote, belief


class _KeyedWindow:
    """The last outputs and their keys. Additive attention scores them all anew against each query."""

    def __init__(self, slots: int, length: int, networks: int, width: int) -> None:
        self._ages = np.arange(length)
        self._count = np.zeros(slots, np.int64)
        self._outputs = np.zeros((slots, length, networks, width), np.float32)
        self._keys = np.zeros((slots, length, networks, width), np.float32)
        self.attention = np.zeros((slots, length, networks), np.float32)

    def reset(self, slots: Ints) -> None:
        self._count[slots] = 0

    def push(self, slots: Ints, output: Floats, key: Floats) -> Feeds:
        """Add one output to each slot, and return the windows, the latest output first."""
        count = self._count[slots]
        self._count[slots] = count + 1
        steps = count[:, None] - self._ages
        places = steps % len(self._ages)
        self._outputs[slots, places[:, 0]], self._keys[slots, places[:, 0]] = output, key
        where = slots[:, None], places
        unused = np.where(steps < 0, NO_WEIGHT, np.float32(0))
        return {"outputs": self._outputs[where], "keys": self._keys[where], "unused": unused[..., None]}

    def weights(self, slots: Ints) -> Floats:
        weights: Floats = self.attention[slots] * (self._count[slots, None, None] > 0)
        return weights
