"""The default method: experts on one attention trunk, weighted by a belief that every step informs.

The trunk's summary of the last states gives each teammate type some evidence, which adds up in the log of
the belief. The graph does all of it, so that a step is one call.
"""

import numpy as np
from pydantic import PositiveInt

from aateam_core.arrays import Floats, Ints
from aateam_core.config import Config
from aateam_core.policy import Decision, Percepts
from aateam_server.bundle import Bundle
from aateam_server.engine import Graph, Runtime
from aateam_server.methods.base import Method
from aateam_server.methods.window import Window

GRAPH = "step.onnx"


class Settings(Config):
    trunk_width: PositiveInt = 64
    body_width: PositiveInt = 256
    window: PositiveInt = 60
    unseen: float = -2.0
    """The value of a feature that the agent cannot see. The graph fills in the last one that it saw."""


class Adaptive(Method):
    def __init__(self, bundle: Bundle, slots: int, runtime: Runtime) -> None:
        super().__init__(bundle, slots, runtime)
        self._settings = Settings.parse(self.manifest.settings, f"The manifest of bundle {bundle.name}")
        self._graph = Graph(bundle, GRAPH, runtime)
        self._window = Window(slots, self._settings.window, 1, self._settings.trunk_width)
        # Side by side: the last state seen, the trunk's hidden state, and the log of the belief.
        width = len(self.spec.features) + self._settings.trunk_width + len(self.experts)
        self._carried = np.zeros((slots, width), np.float32)
        self._unsettled: tuple[Ints, Floats, Floats, Floats] | None = None

    def act(self, slots: Ints, percepts: Percepts) -> Decision:
        self.settle()
        earlier, earlier_log = self._window.earlier(slots)
        vote, belief, carried, output, score = self._graph.run(
            {
                "state": percepts.state,
                "legal": percepts.legal,
                "last_action": percepts.last_action,
                "carried": self._carried.take(slots, axis=0),
                "earlier": earlier[:, 0],
                "earlier_log": earlier_log,
            }
        )
        self.belief[slots] = belief
        self._unsettled = slots.copy(), carried, output, score
        return Decision(vote.argmax(axis=1), vote, belief, np.ones(len(slots), np.bool_))

    def settle(self) -> None:
        if self._unsettled is not None:
            slots, carried, output, score = self._unsettled
            self._unsettled = None
            self._carried[slots] = carried
            self._window.push(slots, output[:, None], score)

    def attention(self, slots: Ints) -> Floats:
        self.settle()
        return self._window.weights(slots)[..., 0]

    def _reset(self, slots: Ints) -> None:
        self._window.reset(slots)
        unseen = np.full((len(slots), len(self.spec.features)), self._settings.unseen)
        hidden = np.zeros((len(slots), self._settings.trunk_width))
        self._carried[slots] = np.hstack([unseen, hidden, np.log(np.maximum(self.belief[slots], 1e-30))])
