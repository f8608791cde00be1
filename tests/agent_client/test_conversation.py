"""When the client gives a stream up, against a scripted link and a clock that only waiting moves."""

from types import SimpleNamespace

import numpy as np
import pytest

from aateam_client import conversation
from aateam_client.endpoint import Endpoint
from aateam_client.journal import steps_request
from aateam_client.link import Lost
from aateam_core.policy import Percepts
from aateam_proto import policy_pb2 as pb

BUDGET_S = 0.08
SEND_S = 0.002


class Scene:
    """A server that answers no step. It accepts streams while `accepts` holds."""

    def __init__(self, agents):
        self.now_s, self.steps, self.accepts = 0.0, 0, True
        self.dialled_at, self.inbox, self.rows_sent = [], [], 0
        self.agents = np.arange(agents)

    def link(self, endpoint):
        self.dialled_at.append(self.steps)
        self.inbox = [pb.PlayReply(bundle=pb.BundleInfo(name="any"))] * self.accepts
        return SimpleNamespace(send=self.send, close=lambda: None)

    def send(self, request):
        self.now_s += SEND_S
        self.rows_sent += len(request.steps.agent)

    def run(self, task, late_s=0.0):
        try:
            deadline_s = next(task)
            while True:
                if not self.inbox:
                    self.now_s = max(self.now_s, deadline_s + late_s)
                deadline_s = task.send(self.inbox.pop() if self.inbox else None)
        except StopIteration:
            pass

    def columns(self):
        rows = len(self.agents)
        percepts = Percepts(
            np.zeros((rows, 2)), np.ones((rows, 2), bool), self.agents * 0, np.zeros((rows, 0))
        )
        return self.talk.journal.columns(self.agents, percepts)

    def step(self, late_s=0.0):
        """Return how long the step took."""
        self.steps += 1
        began_s, columns = self.now_s, self.columns()
        request = steps_request(self.agents, columns, round(BUDGET_S * 1e6))
        self.run(self.talk.exchange(request, began_s + BUDGET_S), late_s)
        self.talk.journal.commit(self.agents, columns)
        return self.now_s - began_s


@pytest.fixture
def opened(monkeypatch):
    def opened(agents=1):
        scene = Scene(agents)
        monkeypatch.setattr(conversation, "time", SimpleNamespace(monotonic=lambda: scene.now_s))
        scene.talk = conversation.Conversation(scene.link, [Endpoint("unused")], pb.Open(), agents)
        scene.run(scene.talk.open(1))
        return scene

    return opened


def test_two_silent_steps_end_a_stream_and_further_tries_back_off(opened):
    scene = opened()
    scene.accepts = False
    for _ in range(51):
        scene.step()
    assert scene.dialled_at == [0, 3, 5, 7, 11, 19, 35, 51]


def test_a_server_that_accepts_the_new_stream_gets_time_for_the_replay(opened):
    scene = opened()
    for _ in range(11):
        scene.step()
    assert scene.dialled_at == [0, 3]


def test_a_client_that_wakes_late_does_not_blame_the_server(opened):
    scene = opened()
    for _ in range(10):
        scene.step(late_s=BUDGET_S)
    assert scene.dialled_at == [0]


def test_a_long_replay_outlasts_no_deadline_and_is_all_sent(opened):
    scene = opened(agents=1000)
    for _ in range(100):
        scene.talk.journal.commit(scene.agents, scene.columns())
    scene.inbox.append(Lost())
    assert max(scene.step() for _ in range(5)) <= BUDGET_S + SEND_S
    assert scene.rows_sent == 1000 + 105 * 1000  # The step that was lost, then the whole episode.
