"""Times the embedded half field, or compares it with real HFO under the same fixed policies.

python benchmarks/simulator.py speed
python benchmarks/simulator.py compare TRACES
"""

import time
from contextlib import closing
from pathlib import Path

import numpy as np
import typer
from scipy.stats import binomtest

from aateam_core.half_field import (
    ACTIONS,
    BALL,
    DEFENDER,
    GOAL_X,
    GOALIE,
    MATE,
    OUTCOMES,
    PAPER_ACTIONS,
    SELF,
    X_CENTRE,
    X_SCALE,
    Y_SCALE,
)
from aateam_core.simulator import RUNNING
from aateam_sim.half_field.teammates import PAST
from aateam_training.simulators import Setting, open_simulator

app = typer.Typer(help=__doc__, add_completion=False)
POLICIES = ("random-paper", "random-all", "dribble", "dribble-shoot", "carry-shoot", "pass-happy")
TEAMMATES = (*PAST, "agent2d")
SHOTS = [ACTIONS.index(name) for name in ("shoot", "shoot_left", "shoot_right")]
STEP = np.dtype(
    [
        ("state", np.float32, 18),
        *((name, np.int64) for name in ("action", "policy", "teammate", "outcome", "age")),
        ("on_ball", np.bool_),
        ("last", np.bool_),
    ]
)


def place(state, index):
    return X_CENTRE + X_SCALE * state[..., index] + 1j * Y_SCALE * state[..., index + 1]


def choose(policy, state, legal, mood, rng):
    """`mood` is uniform in [0, 1), and stays the same while the agent has the ball."""
    if policy.startswith("random"):
        return rng.choice(np.flatnonzero(legal[: len(PAPER_ACTIONS) if policy == "random-paper" else None]))
    here, ball, mate, goalie = (place(state, index) for index in (SELF, BALL, MATE, GOALIE))
    in_range = abs(GOAL_X - here) < 11 + 9 * mood
    if policy.startswith("dribble"):
        name = "move" if not legal[0] else "shoot" if in_range and policy == "dribble-shoot" else "dribble"
    elif not legal[0]:
        runs = ("run_centre", "support") if policy == "carry-shoot" else ("run_left", "run_right")
        name = "intercept" if abs(ball - here) < abs(ball - mate) else runs[int(ball.imag < 0)]
    elif in_range:
        name = "shoot_left" if ((goalie - here) / (GOAL_X - here)).imag > 0 else "shoot_right"
    elif policy == "pass-happy" and mate.real > here.real - 5:
        name = ("pass", "pass_to_feet", "through_ball", "dribble")[int(4 * mood)]
    else:
        name = "carry_ahead"
    return ACTIONS.index(name)


def trace(sim, teammate, episodes, seed):
    """Play `episodes` with each policy in turn. Return one row a step, with its episode's outcome."""
    name = "planner" if (sim, teammate) == ("embedded", "agent2d") else teammate
    rng, rows, steps, done, mood = np.random.default_rng(seed), [], [], 0, 0.5
    with closing(open_simulator(Setting(sim=sim), [name], seed)) as simulator:
        seen = simulator.start()
        while done < episodes * len(POLICIES):
            policy, state, legal = done % len(POLICIES), seen.state[0], seen.legal[0]
            mood = mood if legal[0] else rng.random()
            action = choose(POLICIES[policy], state, legal, mood, rng)
            steps.append((state, action, policy, TEAMMATES.index(teammate), 0, len(steps), legal[0], False))
            seen = simulator.step(np.array([action]))
            if seen.outcome[0] != RUNNING:
                episode, steps = np.array(steps, STEP), []
                episode["outcome"], episode["last"][-1] = seen.outcome[0], True
                if seen.outcome[0] >= 0:
                    rows.append(episode)
                    done += 1
    return np.concatenate(rows)


def summary(ends):
    goals = binomtest(int((ends["outcome"] == 0).sum()), len(ends))
    low, high = goals.proportion_ci(method="wilson")
    others = " / ".join(f"{100 * np.mean(ends['outcome'] == index):.0f}" for index in range(1, len(OUTCOMES)))
    score = f"{100 * goals.statistic:.0f} ({100 * low:.0f} to {100 * high:.0f})"
    return score, others, f"{ends['age'].mean() + 1:.0f}"


def details(steps):
    """Return measures of movement and shooting, by name."""
    now, after = steps[:-1][~steps["last"][:-1]], steps[1:][~steps["last"][:-1]]
    ball, goalie, defender = (place(now["state"], index) for index in (BALL, GOALIE, DEFENDER))
    speed = {
        index: abs(place(after["state"], index) - place(now["state"], index))
        for index in (SELF, BALL, GOALIE, DEFENDER)
    }
    found = {}
    for name in ("dribble", "carry_ahead", "shoot_left", "pass_to_feet", "pass"):
        taken = now["action"] == ACTIONS.index(name)
        found[f"Ball's speed after `{name}`, m a step"] = speed[BALL][taken].mean()
    for name in ("move", "intercept"):
        found[f"Agent's speed in `{name}`, m a step"] = speed[SELF][
            now["action"] == ACTIONS.index(name)
        ].mean()
    found["Share of steps on the ball"] = now["on_ball"].mean()
    found["Defender's speed, m a step"] = speed[DEFENDER].mean()
    found["Goalie's speed, m a step"] = speed[GOALIE].mean()
    found["Defender to ball, ball beyond x = 30, m"] = abs(defender - ball)[ball.real > 30].mean()
    found["Goalie to goal, ball beyond x = 30, m"] = abs(goalie - GOAL_X)[ball.real > 30].mean()
    is_shot = np.isin(now["action"], SHOTS) & (speed[BALL] > 2)
    ends = np.flatnonzero(steps["last"])
    index = np.flatnonzero(~steps["last"][:-1])
    scored = (now["outcome"] == 0) & (ends[np.searchsorted(ends, index)] - index < 20)
    for near, far in ((0, 12), (12, 16), (16, 20), (20, 30)):
        shots = is_shot & (abs(GOAL_X - ball) >= near) & (abs(GOAL_X - ball) < far)
        found[f"Goals a shot from {near} to {far} m"] = scored[shots].mean()
    return found


def report(real, embedded):
    ends = [steps[steps["last"]] for steps in (real, embedded)]
    for column, names in (("policy", POLICIES), ("teammate", TEAMMATES)):
        print(f"| {column.title()} | Goals, HFO | Goals, embedded | Other ends, HFO | Other ends, embedded | Steps, HFO | Steps, embedded |")  # fmt: skip # noqa: E501
        print("|---" * 7 + "|")
        for index in np.unique(ends[0][column]):
            pairs = zip(*(summary(rows[rows[column] == index]) for rows in ends), strict=True)
            print(f"| `{names[index]}` | {' | '.join(cell for pair in pairs for cell in pair)} |")
        print()
    print("| Measure | HFO | Embedded |\n|---|---|---|")
    for (name, one), other in zip(details(real).items(), details(embedded).values(), strict=True):
        print(f"| {name} | {one:.2f} | {other:.2f} |")
    print(f"\nEpisodes: {len(ends[0])} on HFO, {len(ends[1])} embedded.")


@app.command()
def compare(traces: Path, teammates: str = ",".join(TEAMMATES), episodes: int = 25, seed: int = 0):
    """Play each policy beside each teammate. HFO's traces are kept in TRACES, and used again."""
    traces.mkdir(parents=True, exist_ok=True)
    real, embedded = [], []
    for name in teammates.split(","):
        file, match_seed = (
            traces / f"{name}-{episodes}-{seed}.npy",
            len(TEAMMATES) * seed + TEAMMATES.index(name),
        )
        if not file.exists():
            np.save(file, trace("hfo", name, episodes, match_seed))
        real.append(np.load(file))
        embedded.append(trace("embedded", name, 2 * episodes, match_seed))
    report(np.concatenate(real), np.concatenate(embedded))


@app.command()
def speed(steps: int = 2000):
    """Print steps a second of CPU time inside `step`, for random legal actions."""
    rng = np.random.default_rng(0)
    for lanes in (1, 16, 256):
        simulator = open_simulator(Setting(), [PAST[lane % len(PAST)] for lane in range(lanes)], 0)
        seen, seconds = simulator.start(), 0.0
        for _ in range(steps):
            actions = (rng.random(seen.legal.shape) * seen.legal).argmax(axis=1)
            began = time.process_time()
            seen = simulator.step(actions)
            seconds += time.process_time() - began
        print(f"{lanes:4} lanes: {lanes * steps / seconds:9,.0f} steps/s")


if __name__ == "__main__":
    app()
