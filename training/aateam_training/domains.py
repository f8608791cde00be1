"""Every simulator but the half field: the games that ship, and a user's file of payoffs or environment."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from aateam_client.play import play
from aateam_core.config import Config, read_toml
from aateam_core.errors import AateamError
from aateam_core.game import Game
from aateam_core.simulator import Simulator
from aateam_sim.ecommerce import ecommerce
from aateam_sim.matrix_games import PayoffFile
from aateam_sim.outside.environment import Environment
from aateam_sim.pursuit import pursuit
from aateam_sim.task_game import TaskGame
from aateam_training.random_agent import RandomAgent

GAMES: dict[str, Callable[[], Game]] = {"ecommerce": ecommerce, "pursuit": pursuit}
_DEFAULTS = Path(__file__).with_name("environment_defaults.toml")


class _EnvironmentFile(Config, extra="ignore"):
    """The file's other keys are for training and evaluation to check."""

    environment: Environment


def read_domain(sim: str) -> Game | Environment:
    if sim in GAMES:
        return GAMES[sim]()
    if not Path(sim).is_file():
        raise AateamError(
            f"There is no simulator {sim!r}. Give a TOML file, or one of: embedded, hfo, {', '.join(GAMES)}."
        )
    values = read_toml(Path(sim))
    if "environment" in values:
        return _EnvironmentFile.parse(values, sim).environment
    if "tasks" in values:
        return PayoffFile.parse(values, sim).game()
    raise AateamError(f"{sim} describes no simulator. Give it an [environment] or a [tasks] table.")


def domain_teammates(sim: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the names of the past teammates, and of the new ones."""
    domain = read_domain(sim)
    return (domain.tasks, ()) if isinstance(domain, Game) else (tuple(domain.past), tuple(domain.new))


def open_domain(sim: str, teammates: Sequence[str], seed: int, own_pair: bool = False) -> Simulator:
    """With `own_pair`, actions are ignored, and a second copy of the teammate plays in the agent's place."""
    domain = read_domain(sim)
    if isinstance(domain, Game):
        return TaskGame(domain, teammates, seed, own_pair)
    from aateam_sim.outside.simulator import OutsideSimulator

    return OutsideSimulator(domain, Path(sim).resolve().parent, teammates, seed, own_pair)


def domain_own_pair(sim: str, teammate: str, episodes: int, seed: int) -> Counter[str]:
    with closing(open_domain(sim, [teammate] * min(episodes, 32), seed, own_pair=True)) as simulator:
        ignored = RandomAgent(simulator.spec, np.random.default_rng(seed))
        return Counter(episode.outcome for episode in play(simulator, ignored, episodes))


def as_training(values: Mapping[str, object], path: Path) -> Mapping[str, object]:
    """Return a file's training configuration. One that describes a simulator trains in that simulator."""
    setting = {"sim": str(path)}
    if "environment" in values:
        past, new = domain_teammates(str(path))
        chosen = values.get("teammates", list(past))
        if isinstance(chosen, list) and (held_out := [name for name in chosen if name in new]):
            raise AateamError(
                f"{path} trains beside {held_out[0]!r}, which is held out. Move it to [environment.past]."
            )
        defaults = read_toml(_DEFAULTS) if values.get("method", "aateam") == "aateam" else {}
        training = {key: value for key, value in values.items() if key != "evaluation"}
        return merged({"teammates": chosen, "setting": setting, **defaults}, training)
    if "tasks" in values:
        return {"method": PayoffFile.parse(values, path).method, "setting": setting}
    return values


def merged(defaults: Mapping[str, object], values: Mapping[str, object]) -> dict[str, object]:
    both = {**defaults, **values}
    for key, default in defaults.items():
        if isinstance(default, Mapping) and isinstance(value := values.get(key), Mapping):
            both[key] = merged(default, value)
    return both
