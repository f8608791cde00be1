"""`aateam watch`"""

from pathlib import Path
from typing import Annotated

import typer

from aateam_cli.output import JsonFlag, OverwriteFlag, print_json
from aateam_core.errors import AateamError


def command(
    recording: Annotated[Path, typer.Argument(metavar="FILE", help="A recording, as Parquet or CSV.")],
    gif_file: Annotated[Path | None, typer.Argument(metavar="[GIF]", help="After --gif: its name.")] = None,
    out: Annotated[Path | None, typer.Option(help="Where to write. Default: beside the recording.")] = None,
    gif: Annotated[bool, typer.Option("--gif", help="Write an animation in place of the page.")] = False,
    start: Annotated[int, typer.Option(min=0, help="The first episode to show, counting from 0.")] = 0,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Turn a recording into a web page that plays it, or into a GIF."""
    outputs = _outputs(recording, out, gif, gif_file)
    for path in outputs.values():
        if path.exists() and path.samefile(recording):
            raise AateamError(f"{path} is the recording itself. Give --out another name.")
        if path.exists() and not overwrite:
            raise AateamError(f"{path} already exists. Give --out another name, or add --overwrite.")
        if not path.parent.is_dir() and recording.exists():
            raise AateamError(f"There is no folder {path.parent}. Make it, or give --out another name.")

    from aateam_training.watch.animation import render_gif
    from aateam_training.watch.page import render_page

    report: dict[str, object] = {"gif": None, "page": None}
    for kind, path in outputs.items():
        rendering = (render_gif if kind == "gif" else render_page)(recording, start)
        with path.open("wb" if overwrite else "xb") as file:
            file.write(rendering.content)
        report |= {kind: str(path), "episodes": rendering.outcomes.total(), "shown": rendering.shown}
        report |= {"outcomes": rendering.outcomes, "notice": rendering.notice}
        if not as_json:
            print(f"Wrote {path}. Open it in a browser. {rendering.notice}".rstrip())
    if as_json:
        print_json(report)


def _outputs(recording: Path, out: Path | None, gif: bool, gif_file: Path | None) -> dict[str, Path]:
    if gif_file is not None:
        if not gif or gif_file.suffix.lower() != ".gif":
            raise AateamError(f"Unexpected {gif_file}. Run: aateam watch FILE [--gif NAME.gif]")
        return {"gif": gif_file} | ({"page": out} if out else {})
    stem = Path(recording.name.removesuffix(".gz")).stem
    if gif or (out is not None and out.suffix.lower() == ".gif"):
        return {"gif": out or recording.parent / f"{stem}.gif"}
    return {"page": out or recording.parent / f"{stem}.html"}
