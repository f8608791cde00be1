"""Whoever plays in the agent's place, held whole in memory so that a job can take it to any machine."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

import aateam_client
from aateam_core import half_field
from aateam_core.config import Config
from aateam_core.errors import AateamError
from aateam_core.policy import Policy
from aateam_core.spec import Spec
from aateam_server.bundle import Bundle, read_bundle, shipped_names, write_bundle
from aateam_server.local import local_server
from aateam_server.methods import load_method
from aateam_training.config import preset_names
from aateam_training.evaluation.experiment import Contender
from aateam_training.random_agent import RandomAgent
from aateam_training.run import GENERALIST, SHARED_NETWORK, Run, network_file, teacher_file
from aateam_training.teachers import Teacher

_CURVE_POINTS = 30


class UntrainedError(AateamError):
    """The files are missing that one of our own training presets would make."""


class Identity(Config):
    """All that a report needs to know of a player, so that it can be drawn without the player's files."""

    version: str
    experts: tuple[str, ...] = ()
    belief_lasts: Literal["step", "episode", "agent"] = "step"
    losses: tuple[tuple[int, float], ...] = ()
    """An update's number, and the action loss up to it since the point before, averaged over the types."""


@dataclass(frozen=True)
class Player:
    """With neither a bundle nor a teacher's checkpoint, it is the random agent or the teammate's copy."""

    identity: Identity
    bundle: Bundle | None = None
    served: bool = False
    checkpoint: bytes | None = None
    actions: tuple[str, ...] = ()

    @contextmanager
    def policy(self, offered: Spec, agents: int, seed: int) -> Iterator[Policy]:
        if self.bundle and self.served:
            with tempfile.TemporaryDirectory() as scratch:
                write_bundle(self.bundle, folder := Path(scratch, "bundle"))
                with (
                    local_server(folder) as address,
                    aateam_client.connect(address, agents=agents, deadline_ms=None) as connection,
                ):
                    yield connection
                    if fallbacks := connection.tally.fallbacks:
                        raise AateamError(
                            f"The server refused {fallbacks} steps. Mend the simulator's states."
                        )
        elif self.bundle:
            yield load_method(self.bundle, agents)
        elif self.checkpoint:
            yield Teacher.load(replace(offered, actions=self.actions), self.checkpoint)
        else:
            actions = half_field.PAPER_ACTIONS if offered == half_field.SPEC else offered.actions
            yield RandomAgent(replace(offered, actions=actions), np.random.default_rng(seed))


def read_player(method: Contender, teacher_of: str | None, trained: Path) -> Player:
    """`trained` is the folder that holds bundles which do not ship, and every work folder."""
    if not method.source:
        return Player(Identity(version=method.player))
    work = Run(Path(f"{trained / method.source}.work"))
    ships = method.source in shipped_names()
    if not ships and not (trained / method.source).exists():
        raise _missing(trained / method.source, method.source)
    bundle = read_bundle(method.source if ships else (trained / method.source).absolute())
    if method.player == "bundle":
        return _bundle_player(method, bundle, work)
    file = teacher_file(teacher_of) if teacher_of else GENERALIST
    if not (checkpoint := work.read(file)):
        raise _missing(work.folder / file, method.source)
    identity = Identity(version=hashlib.sha256(checkpoint).hexdigest()[:16])
    return Player(identity, checkpoint=checkpoint, actions=bundle.manifest.actions)


def _bundle_player(method: Contender, bundle: Bundle, work: Run) -> Player:
    manifest = bundle.manifest.model_copy(update={"settings": bundle.manifest.settings | method.settings})
    bundle = replace(bundle, manifest=manifest)
    identity = Identity(
        version=bundle.checksum + " served" * method.served,
        experts=manifest.experts,
        belief_lasts=manifest.belief_lasts,
        losses=_loss_curve(work, manifest.experts) if method.losses else (),
    )
    return Player(identity, bundle, method.served)


def _loss_curve(work: Run, experts: tuple[str, ...]) -> tuple[tuple[int, float], ...]:
    networks = [work.arrays(network_file(name)) for name in experts]
    if not all(networks):
        return ()
    losses = np.mean([network["losses"][:, 0] for network in networks], axis=0)
    if shared := work.arrays(SHARED_NETWORK):
        losses = np.concatenate([shared["losses"][:, 0], losses])
    spans = np.array_split(np.arange(len(losses)), min(_CURVE_POINTS, len(losses)))
    return tuple((int(span[-1]) + 1, round(float(losses[span].mean()), 4)) for span in spans)


def _missing(path: Path, source: str) -> AateamError:
    if source in preset_names():
        return UntrainedError(f"there is no {path}. Run `aateam train {source}`, or give --trained.")
    return AateamError(f"There is no {path}. Make it with `aateam train`, or give --trained or --bundle.")
