from pathlib import Path
from typing import Annotated

import typer

from aateam_cli.output import JsonFlag, OverwriteFlag, print_json


def command(
    file: Annotated[Path, typer.Argument(help="A recording made beside the teammate.")],
    name: Annotated[str, typer.Option(help="What the belief will call the new type.")],
    out: Annotated[Path, typer.Option(help="The new bundle's folder.")],
    bundle: Annotated[str, typer.Option(help="The bundle to add to: a name or a folder.")] = "hfo",
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Add a teammate type to a bundle, from a recording."""
    from aateam_core.recording import read_episodes
    from aateam_server.bundle import check_writable, read_bundle, write_bundle
    from aateam_training.adaptive.new_type import add_type

    check_writable(out, overwrite)
    old = read_bundle(bundle)
    learnt = add_type(old, name, read_episodes(file, old.manifest.spec))
    write_bundle(learnt.bundle, out, overwrite)
    if as_json:
        print_json(vars(learnt) | {"bundle": str(out), "experts": learnt.bundle.manifest.experts})
        return
    confused = max(learnt.mistaken, key=learnt.mistaken.__getitem__)
    print(f"Wrote {out}. It adds {name}, from {learnt.episodes} episodes and {learnt.nearest}'s expert.")
    print(f"One episode names it {learnt.recognised:.0%} of the time, on a held-out fifth of the recording.")
    print(f"The type most often taken for it is {confused}, in {learnt.mistaken[confused]:.0%} of episodes.")
