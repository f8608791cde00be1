"""The paper's training: teachers, then recordings, then one network per type, then a bundle."""

import itertools
import logging
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from aateam_core.episode import Episode
from aateam_core.errors import AateamError
from aateam_core.spec import Spec
from aateam_server.bundle import Bundle
from aateam_server.manifest import Gating
from aateam_server.methods.aateam import Settings
from aateam_training import parity
from aateam_training.config import Trainer, TrainingConfig
from aateam_training.export import export
from aateam_training.fitting import FittingConfig, check_device, fit
from aateam_training.jobs import Job, job_seed
from aateam_training.networks import AttentionNetwork, seeded_networks
from aateam_training.recordings import RecordingConfig, record, recorded_episodes
from aateam_training.run import SHARED_NETWORK, Run, network_file
from aateam_training.samples import Sample, SamplesConfig, cut_samples
from aateam_training.teachers.lessons import TeachersConfig, train_teachers
from aateam_training.teachers.teacher import Arrays

Recordings = Mapping[str, list[Path]]
Networks = dict[str, AttentionNetwork]

_PARITY_EPISODES = 20
_AGREEMENT_EPISODES = 1000


class AateamConfig(TrainingConfig):
    teachers: TeachersConfig = TeachersConfig()
    recording: RecordingConfig = RecordingConfig()
    gating: Gating = Gating(threshold=0.2, reset="possession")
    samples: SamplesConfig = SamplesConfig()
    network: Settings = Settings()
    fitting: FittingConfig = FittingConfig()


def untrained_networks(config: AateamConfig) -> Networks:
    networks = seeded_networks(config.spec(), config.network, len(config.teammates), config.seed)
    return dict(zip(config.teammates, networks, strict=True))


def untrained(config: AateamConfig) -> Bundle:
    """Return a bundle of the configured size with seeded weights, for timing and tests."""
    return _amended(export(untrained_networks(config), config.spec(), config.gating), trained=False)


def train(config: AateamConfig, run: Run) -> Bundle:
    check_device(run.device)
    teachers = train_teachers(config, config.teachers, run)
    return imitate(config, record(config, config.recording, teachers, run), run)


def imitate(config: AateamConfig, recordings: Recordings, run: Run) -> Bundle:
    """Fit a network to each type's recordings, which may be another run's, and export them."""
    spec = config.spec()
    networks, summaries = {}, {}
    for name, kept in _fit_networks(config, spec, recordings, run).items():
        episodes, successes, samples, decisions = kept["counts"].tolist()
        losses = kept["losses"]
        action_loss, distance_loss = losses[-max(1, len(losses) // 10) :].mean(axis=0).tolist()
        counts = {"episodes": episodes, "successes": successes, "samples": samples, "decisions": decisions}
        summaries[name] = counts | {"action_loss": action_loss, "distance_loss": distance_loss}
        networks[name] = AttentionNetwork(spec, config.network).eval()
        networks[name].load_arrays(kept)
    bundle, checks = _checked_export(config, spec, networks, recordings)
    # The commands of outside teams are the trainer's own business, and hold paths of that machine.
    hidden: Any = {"setting": {"teams"}, "teachers": {"shared": {"__all__": {"setting": {"teams"}}}}}
    settings = config.model_dump(mode="json", exclude=hidden)
    return _amended(bundle, training={"config": settings, "types": summaries, **checks})


def _fit_networks(config: AateamConfig, spec: Spec, recordings: Recordings, run: Run) -> dict[str, Arrays]:
    fitted = {name: run.arrays(network_file(name)) for name in recordings}
    if all(fitted.values()):
        return fitted
    cut = {name: _samples(config, spec, name, files) for name, files in recordings.items()}
    start = _shared_network(config, spec, [each for samples, _ in cut.values() for each in samples], run)
    jobs: deque[Job[str, Arrays]] = deque(
        (name, partial(_fit, config, spec, samples, job_seed(config.seed, name), run.device, start))
        for name, (samples, _) in cut.items()
        if not fitted[name]
    )
    for name, arrays in run.jobs(jobs):
        fitted[name] = arrays | {"counts": np.array(cut[name][1])}
        run.write(network_file(name), safetensors.numpy.save(fitted[name]))
        run.report("networks", sum(map(bool, fitted.values())), len(fitted))
    return fitted


def _shared_network(config: AateamConfig, spec: Spec, samples: Sequence[Sample], run: Run) -> Arrays:
    if config.fitting.shared_updates and not run.arrays(SHARED_NETWORK):
        fitting = config.fitting.model_copy(update={"updates": config.fitting.shared_updates})
        shared = config.model_copy(update={"fitting": fitting})
        call = partial(_fit, shared, spec, samples, config.seed, run.device, {})
        for file, arrays in run.jobs(deque([(SHARED_NETWORK, call)])):
            run.write(file, safetensors.numpy.save(arrays))
            run.report("shared network", 1, 1)
    return run.arrays(SHARED_NETWORK)


def _samples(
    config: AateamConfig, spec: Spec, name: str, files: list[Path]
) -> tuple[list[Sample], list[int]]:
    outcomes: Counter[str] = Counter()

    def counted(episode: Episode) -> Episode:
        outcomes[episode.outcome] += 1
        return episode

    samples = cut_samples(map(counted, recorded_episodes(files, spec)), spec, config.gating, config.samples)
    episodes, successes = outcomes.total(), outcomes[spec.outcomes[0]]
    if not samples:
        raise AateamError(
            f"The {episodes} episodes beside {name}, {successes} of which ended in {spec.outcomes[0]}, gave "
            "no sample. Train the teachers longer, record more, or loosen [samples]."
        )
    return samples, [episodes, successes, len(samples), sum(len(sample.action) for sample in samples)]


def _fit(
    config: AateamConfig, spec: Spec, samples: Sequence[Sample], seed: int, device: str, start: Arrays
) -> Arrays:
    network, losses = fit(samples, spec, config.network, config.fitting, seed, device, start)
    if not np.isfinite(losses).all():
        raise AateamError("A network's loss is no longer finite. Lower fitting.learning_rate.")
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()} | {"losses": losses}


def _checked_export(
    config: AateamConfig, spec: Spec, networks: Networks, recordings: Recordings
) -> tuple[Bundle, dict[str, float]]:
    def first_episodes(total: int) -> list[Episode]:
        each = max(1, total // len(recordings))
        return [
            e for files in recordings.values() for e in itertools.islice(recorded_episodes(files, spec), each)
        ]

    exact, episodes = export(networks, spec, config.gating, "fp32"), first_episodes(_PARITY_EPISODES)
    samples = cut_samples(episodes, spec, config.gating, SamplesConfig(successes_only=False, min_length=1))
    error = np.abs(parity.served_votes(exact, episodes) - parity.torch_votes([*networks.values()], samples))
    checks = {"parity_error": float(error.max())}
    if not error.max() <= parity.MAX_ERROR:
        raise AateamError(f"The export differs from the networks by {error.max():.2g}. Report this as a bug.")
    if config.network.precision == "fp32":
        return exact, checks
    quantised, episodes = export(networks, spec, config.gating), first_episodes(_AGREEMENT_EPISODES)
    actions = [parity.served_votes(bundle, episodes).argmax(axis=1) for bundle in (exact, quantised)]
    agreement = float(np.mean(actions[0] == actions[1]))
    checks |= {"int8_agreement": agreement, "int8_decisions": len(actions[0])}
    if agreement >= parity.MIN_AGREEMENT:
        return quantised, checks
    logging.getLogger(__name__).warning(
        "int8 picks the fp32 action on only %.2f%% of decisions, so the bundle stays fp32.", 100 * agreement
    )
    return exact, checks


def _amended(bundle: Bundle, **fields: object) -> Bundle:
    return replace(bundle, manifest=bundle.manifest.model_copy(update=fields))


TRAINER = Trainer(AateamConfig, train, untrained)
