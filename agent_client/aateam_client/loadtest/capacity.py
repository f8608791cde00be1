"""Finds the most agents that a server sustains."""

from collections.abc import Callable, Sequence

from aateam_client.loadtest.result import Result


def search(trial: Callable[[int], Result], first: int, precision: float = 0.05) -> list[Result]:
    """Double the agents until a trial fails, then narrow the gap. Return the trials in their order."""
    trials = []
    passed, failed, agents = 0, 0, first
    while not failed or failed - passed > max(precision * passed, 1):
        trials.append(result := trial(agents))
        if result.interrupted:
            break
        passed, failed = (agents, failed) if result.sustained else (passed, agents)
        agents = (passed + failed) // 2 if failed else 2 * agents
    return trials


def best(trials: Sequence[Result]) -> Result | None:
    sustained = [trial for trial in trials if trial.sustained and not trial.interrupted]
    return max(sustained, key=lambda trial: trial.load.agents, default=None)


def generator_limited(trials: Sequence[Result]) -> bool:
    """Whether the smallest load that failed may have failed for the generator's sake."""
    failed = [trial for trial in trials if not trial.sustained]
    return bool(failed) and min(failed, key=lambda trial: trial.load.agents).generator_limited
