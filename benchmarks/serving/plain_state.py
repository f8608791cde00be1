"""Keeps each agent's state for the plain networks inside the server, so that none crosses the wire."""

import numpy as np

SLOTS, NETWORKS, LAYERS, WIDTH, EARLIER = 4096, 5, 5, 256, 59
START_OF_EPISODE = 4


class PlainAgents:
    def __init__(self, run):
        self._run = run
        self._encoder = np.zeros((SLOTS, NETWORKS, LAYERS, WIDTH), np.float32)
        self._decoder = np.zeros((SLOTS, NETWORKS, LAYERS, WIDTH), np.float32)
        self._earlier = np.zeros((SLOTS, NETWORKS, EARLIER, WIDTH), np.float32)  # A ring.
        self._count = np.zeros(SLOTS, np.int64)
        self._last_action = np.zeros(SLOTS, np.int64)

    def inputs(self, agents, state):
        return {
            "state": state,
            "last_action": self._last_action[agents],
            "encoder": self._encoder[agents],
            "decoder": self._decoder[agents],
            "earlier": self._earlier[agents],
            "count": self._count[agents][:, None],
        }

    def act(self, agents, step, state, legal):
        begun = agents[step == 0]
        self._encoder[begun], self._count[begun], self._last_action[begun] = 0, 0, START_OF_EPISODE
        vote, encoder, self._decoder[agents] = self._run(self.inputs(agents, state))
        self._encoder[agents] = encoder
        self._earlier[agents, :, self._count[agents] % EARLIER] = encoder[:, :, -1]
        self._count[agents] += 1
        self._last_action[agents] = (vote * legal).argmax(axis=1)
        return vote * legal
