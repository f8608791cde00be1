"""The paper's training: teachers, then recordings, then one network per type, then a bundle."""

from dataclasses import replace

from aateam_server.bundle import Bundle
from aateam_server.manifest import Gating
from aateam_server.methods.aateam import Settings
from aateam_training.config import Trainer, TrainingConfig
from aateam_training.export import export
from aateam_training.networks import AttentionNetwork, seeded_networks
from aateam_training.run import Run


class AateamConfig(TrainingConfig):
    gating: Gating = Gating(threshold=0.2, reset="possession")
    network: Settings = Settings()


def untrained_networks(config: AateamConfig) -> dict[str, AttentionNetwork]:
    networks = seeded_networks(config.spec(), config.network, len(config.teammates), config.seed)
    return dict(zip(config.teammates, networks, strict=True))


def untrained(config: AateamConfig) -> Bundle:
    """Return a bundle of the configured size with seeded weights, for timing and tests."""
    bundle = export(untrained_networks(config), config.spec(), config.gating)
    return replace(bundle, manifest=bundle.manifest.model_copy(update={"trained": False}))


def train(config: AateamConfig, run: Run) -> Bundle:
    raise NotImplementedError


TRAINER = Trainer(AateamConfig, train, untrained)
