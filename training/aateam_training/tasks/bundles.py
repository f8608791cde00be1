"""Makes the bundle of a forecaster or a POMDP agent for a game."""

import numpy as np
import safetensors.numpy

from aateam_core.game import Game
from aateam_server.bundle import Bundle
from aateam_server.manifest import Manifest
from aateam_server.methods.pomdp import VALUES_FILE
from aateam_server.methods.task_method import GAME_FILE, GameSettings, game_file
from aateam_training.tasks.solver import solve

FORGETTING = 0.05


def make_bundle(method: str, game: Game) -> Bundle:
    files = {GAME_FILE: game_file(game)}
    if method == "pomdp":
        files[VALUES_FILE] = safetensors.numpy.save({"values": solve(game).astype(np.float32)})
    # A chase is over in a few rounds, so what one showed of the task is worth keeping for the next.
    lasting = bool(game.ends.any())
    manifest = Manifest(
        method=method,
        features=game.spec.features,
        actions=game.spec.actions,
        experts=game.tasks,
        visible_teammates=game.spec.visible_teammates,
        belief_lasts="agent" if lasting else "episode",
        forgetting=FORGETTING if lasting else 0,
        settings=GameSettings(memory=game.memory, rounds=game.rounds, torus=game.torus).model_dump(
            mode="json"
        ),
    )
    return Bundle.of(method, manifest, files)
