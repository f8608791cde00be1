import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from aateam_server.methods.window import Window


def test_a_crowd_that_fills_its_blocks_together_gets_what_each_would_alone():
    rng, slots = np.random.default_rng(0), np.arange(20)
    crowd, alone = Window(20, 60, 1, 64), Window(20, 60, 1, 64)
    for _ in range(70):
        output, score = rng.random((20, 1, 64), np.float32), rng.random((20, 1), np.float32)
        crowd.push(slots, output, score)
        for slot in slots[:, None]:
            alone.push(slot, output[slot], score[slot])
    np.testing.assert_allclose(crowd.earlier(slots)[0], alone.earlier(slots)[0], atol=1e-6)


@given(st.integers(1, 9), st.sampled_from([0.1, 3, 100]), st.integers(0, 1000))
def test_running_attention_equals_a_softmax_over_the_window(length, spread, seed):
    rng = np.random.default_rng(seed)
    window = Window(slots=3, length=length, heads=2, width=4)
    past = [[] for _ in range(3)]
    for _ in range(40):
        slots = np.flatnonzero(rng.random(3) < 0.8)
        for slot in slots[rng.random(len(slots)) < 0.04]:
            window.reset(np.array([slot]))
            past[slot].clear()
        output = rng.uniform(-1, 1, (len(slots), 2, 4)).astype(np.float32)
        score = (spread * rng.normal(size=(len(slots), 2))).astype(np.float32)
        mean, log_weight = window.earlier(slots)
        context = mean + expit(score - log_weight)[..., None] * (output - mean)
        window.push(slots, output, score)
        for row, slot in enumerate(slots):
            past[slot].insert(0, (output[row], score[row]))
            outputs, scores = map(np.array, zip(*past[slot][:length], strict=True))
            weights = softmax(scores, axis=0)
            np.testing.assert_allclose(context[row], (weights[..., None] * outputs).sum(0), atol=5e-5)
            shown = window.weights(slots)[row]
            np.testing.assert_allclose(shown[: len(weights)], weights, atol=1e-6)
            assert not shown[len(weights) :].any()
