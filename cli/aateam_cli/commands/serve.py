from collections.abc import Sequence
from typing import Annotated

import typer

from aateam_cli.output import JsonFlag, print_json


def command(
    bundles: Annotated[
        list[str] | None,
        typer.Argument(envvar="AATEAM_SERVE_BUNDLES", help="Names or folders. Default: all that ship."),
    ] = None,
    listen: Annotated[str, typer.Option(help="HOST:PORT. Port 0 picks a free one.")] = "127.0.0.1:50051",
    provider: Annotated[str, typer.Option(help="An onnxruntime provider.")] = "CPUExecutionProvider",
    threads: Annotated[int, typer.Option(min=1, help="onnxruntime's threads.")] = 1,
    as_json: JsonFlag = False,
) -> None:
    """Serve bundles over gRPC."""
    from aateam_server.engine import Runtime
    from aateam_server.server import ServerConfig, serve

    def ready(address: str, names: Sequence[str]) -> None:
        if as_json:
            print_json({"address": address, "bundles": names})
        else:
            print(f"Serving {', '.join(names)} on {address}", flush=True)

    serve(ServerConfig(bundles or (), listen, Runtime(provider, threads)), ready)
