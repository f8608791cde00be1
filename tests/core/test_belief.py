import numpy as np

from aateam_core.belief import remap


def test_experts_are_matched_by_name():
    assert remap(np.float32([[0.25, 0.75]]), ("a", "b"), ("b", "a")).tolist() == [[0.75, 0.25]]


def test_a_new_expert_gets_an_even_share_and_the_rest_keep_their_odds():
    np.testing.assert_allclose(remap(np.float32([[0.1, 0.3, 0.6]]), "abc", "abd"), [[1 / 6, 1 / 2, 1 / 3]])


def test_a_belief_in_an_expert_that_is_gone_becomes_even():
    np.testing.assert_allclose(remap(np.float32([[0, 0, 1]]), "abc", "ab"), [[0.5, 0.5]])
