"""Teammates for MPE2's simple_spread with two agents, who must each cover one of two landmarks.

A policy takes the agent's name, its observation and a random generator, and returns an action.
"""

import numpy as np

# What stay, left, right, down and up add to the velocity.
PUSHES = 0.5 * np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])


def first(agent, observation, rng):
    return steer(observation, 0)


def second(agent, observation, rng):
    return steer(observation, 1)


def nearest(agent, observation, rng):
    return steer(observation, np.linalg.norm(landmarks(observation), axis=1).argmin())


def westerly(agent, observation, rng):
    return steer(observation, landmarks(observation)[:, 0].argmin())


def polite(agent, observation, rng):
    """Leaves the other agent the landmark that is nearer to it."""
    return steer(observation, np.linalg.norm(landmarks(observation) - observation[8:10], axis=1).argmax())


class Whimsical:
    """Picks a landmark at random for each episode, and sometimes stumbles."""

    def __init__(self):
        self.landmark = None

    def __call__(self, agent, observation, rng):
        if self.landmark is None:
            self.landmark = rng.integers(2)
        return int(rng.integers(5)) if rng.random() < 0.1 else steer(observation, self.landmark)


def landmarks(observation):
    return observation[4:8].reshape(2, 2)


def steer(observation, landmark):
    """Push so as to coast to a stop on the landmark."""
    velocity = observation[:2]
    rest = 0.1 * velocity + 0.4 * (0.75 * velocity + PUSHES)
    return int(np.linalg.norm(landmarks(observation)[landmark] - rest, axis=1).argmin())
