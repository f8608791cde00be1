"""`aateam train`."""

from pathlib import Path
from typing import Annotated

import typer

from aateam_cli.output import JsonFlag, OverwriteFlag, RayOption, print_json, progress
from aateam_core.errors import AateamError


def command(
    config: Annotated[str, typer.Argument(help="A preset's name or a TOML file.")],
    out: Annotated[Path | None, typer.Option(help="The bundle's folder. [default: runs/CONFIG]")] = None,
    work: Annotated[Path | None, typer.Option(help="Keeps finished stages. [default: OUT.work]")] = None,
    untrained: Annotated[bool, typer.Option("--untrained", help="Write seeded weights, for timing.")] = False,
    device: Annotated[str, typer.Option(help="The torch device that fits the networks.")] = "cpu",
    workers: Annotated[int | None, typer.Option(min=1, help="Jobs at a time. [default: a core each]")] = None,
    ray: RayOption = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a bundle. Run the same command again to resume."""
    from aateam_server.bundle import check_writable, write_bundle
    from aateam_training.config import load_config
    from aateam_training.jobs import usable_cores
    from aateam_training.run import Run

    trainer, configuration = load_config(config)
    out = (out or Path("runs", Path(config).stem)).resolve()
    work = (work or Path(f"{out}.work")).resolve()
    check_writable(out, overwrite)
    if not untrained:
        if work.is_relative_to(out):
            raise AateamError(f"The bundle would replace the work folder {work}. Put --work outside {out}.")
        with progress() as report:
            run = Run(work, device, workers or usable_cores(), report, ray)
            with run.claim(configuration):
                bundle = trainer.train(configuration, run)
    elif trainer.untrained:
        bundle = trainer.untrained(configuration)
    else:
        raise AateamError(f"The method {configuration.method!r} has no untrained form. Drop --untrained.")
    write_bundle(bundle, out, overwrite)
    manifest = bundle.manifest
    if as_json:
        described = manifest.model_dump(mode="json", include={"method", "experts", "trained", "training"})
        print_json({"bundle": str(out), "checksum": bundle.checksum, **described})
    else:
        print(f"Wrote {out}, with {'untrained ' * untrained}experts for {', '.join(manifest.experts)}.")
