import numpy as np

from aateam_core.gating import Gate

CHOICE, OTHER_CHOICE, FORCED = [1, 1, 0], [0, 1, 1], [0, 0, 1]


def run(steps, threshold=0.2, reset="episode"):
    """Return each step's fate: R for a reset and a decision, D for a decision, and - for neither."""
    gate, slot = Gate(threshold, reset, slots=1, features=1, actions=3), np.array([0])
    gate.begin(slot)
    fates = ""
    for value, legal in steps:
        opened, fresh = gate.step(slot, np.array([[value]], np.float32), np.array([legal], bool))
        fates += "R" if fresh[0] and opened[0] else "D" if opened[0] else "-"
    return fates


def test_a_small_change_keeps_the_gate_shut_and_a_large_one_opens_it():
    assert run([(1.0, CHOICE), (1.1, CHOICE), (1.3, CHOICE), (1.6, CHOICE)]) == "R--D"


def test_zero_is_safe():
    assert run([(0.0, CHOICE), (0.0, CHOICE), (1e-6, CHOICE)]) == "R-D"


def test_other_legal_actions_open_the_gate():
    assert run([(1.0, CHOICE), (1.0, OTHER_CHOICE), (1.0, FORCED), (1.0, OTHER_CHOICE)]) == "RD-D"


def test_the_reset_waits_for_the_first_choice():
    assert run([(1.0, FORCED), (2.0, FORCED), (2.0, CHOICE)]) == "--R"


def test_each_possession_resets_under_that_rule():
    assert run([(1.0, CHOICE), (2.0, CHOICE), (2.0, FORCED), (2.0, CHOICE)], reset="possession") == "RD-R"


def test_every_choice_is_a_decision_without_a_threshold():
    assert run([(1.0, CHOICE), (1.0, CHOICE), (1.0, FORCED)], threshold=None) == "RD-"
