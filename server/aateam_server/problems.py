"""Says in words why a message or a step failed."""

import math

import numpy as np

from aateam_core.policy import Percepts
from aateam_core.spec import Spec
from aateam_proto import policy_pb2 as pb
from aateam_server.limits import MAX_MAGNITUDE, Limits


def unreadable(steps: pb.Steps, rows: int, limits: Limits) -> str:
    """Return why the message cannot be answered row by row, or nothing if it can."""
    if not rows or len(steps.episode) != rows or len(steps.step) != rows:
        return (
            "agent, episode and step need one value for each row, and at least one row, "
            f"but have {rows}, {len(steps.episode)} and {len(steps.step)}"
        )
    if rows > limits.rows_per_message:
        return f"a message holds at most {limits.rows_per_message} rows, but this one has {rows}"
    if steps.resume:
        if len(steps.resume) > rows:
            return f"there are {len(steps.resume)} resumes for only {rows} rows"
        for start in steps.resume:
            weights = list(start.memory.values())
            if weights and not (min(weights) >= 0 and math.isclose(sum(weights), 1, abs_tol=1e-3)):
                return f"the memory of agent {start.agent} must be weights that add up to 1"
    return ""


def bad_step(percepts: Percepts, row: int, spec: Spec) -> str:
    for name, value in zip(spec.features, percepts.state[row], strict=True):
        if not np.abs(value) <= MAX_MAGNITUDE:
            return f"{name} is {value:g}, but must be a finite number within ±{MAX_MAGNITUDE:g}"
    if not percepts.legal[row].any():
        return "no action is legal"
    return f"last_action and teammate_actions must be from -1 to {len(spec.actions) - 1}"


def explain(status: int, expected_step: int, cause: str, limits: Limits) -> str:
    """Word a status. `cause` is what was wrong with a bad step."""
    match status:
        case pb.BAD_STEP:
            return f"{cause}. The step's number is used up, and nothing else changed"
        case pb.GAP:
            reason = f"expected step {expected_step}. Resume the episode"
        case pb.STALE:
            reason = f"the latest step was {expected_step - 1}, and an episode takes none after it is done"
        case pb.EXPIRED:
            reason = "the server has no state for this agent. Begin at step 0, or resume the episode"
        case pb.UNKNOWN_VERSION:
            reason = "the server lacks that version of the bundle. Resume with no checksum to use its own"
        case pb.OVERLOADED:
            reason = "the server is full. Try later, or on another replica"
        case _:
            reason = (
                f"a stream holds at most {limits.agents_per_stream} agents, "
                f"and an episode at most {limits.episode_steps} steps"
            )
    return f"{reason}. Nothing changed"
