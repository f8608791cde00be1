from pathlib import Path
from typing import Annotated, Literal

import typer

from aateam_cli.output import JsonFlag, print_json
from aateam_server.limits import Limits


def command(
    bundles: Annotated[
        list[str] | None,
        typer.Argument(envvar="AATEAM_SERVE_BUNDLES", help="Names or folders. Default: all that ship."),
    ] = None,
    listen: Annotated[str, typer.Option(help="HOST:PORT. Port 0 picks a free one.")] = "127.0.0.1:50051",
    workers: Annotated[int, typer.Option(min=1, help="Processes that share the port, a core each.")] = 1,
    provider: Annotated[str, typer.Option(help="An onnxruntime provider.")] = "CPUExecutionProvider",
    threads: Annotated[int, typer.Option(min=1, help="onnxruntime's threads in each worker.")] = 1,
    metrics: Annotated[str | None, typer.Option(help="HOST:PORT for /metrics and /ready over HTTP.")] = None,
    log_level: Annotated[Literal["debug", "info", "warning", "error"], typer.Option()] = "info",
    watch_s: Annotated[
        float, typer.Option(min=0, help="Seconds between looks for changed bundles. 0: only on SIGHUP.")
    ] = 2.0,
    drain_s: Annotated[float, typer.Option(min=0, help="Seconds that streams go on after SIGTERM.")] = 20.0,
    tls_cert: Annotated[Path | None, typer.Option(help="The server's certificate, as PEM.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its key.")] = None,
    tls_client_ca: Annotated[Path | None, typer.Option(help="Admit only clients that this signed.")] = None,
    token_file: Annotated[Path | None, typer.Option(help="Holds a token that clients must send.")] = None,
    insecure: Annotated[
        bool, typer.Option("--insecure", help="Listen beyond loopback without credentials.")
    ] = False,
    public_metrics: Annotated[
        bool, typer.Option("--public-metrics", help="Serve metrics beyond loopback.")
    ] = False,
    max_agents: Annotated[int, typer.Option(min=1, max=10**7, help="On each bundle.")] = Limits.agents,
    max_agents_per_stream: Annotated[int, typer.Option(min=1)] = Limits.agents_per_stream,
    max_streams: Annotated[int, typer.Option(min=1)] = Limits.streams,
    max_rows: Annotated[int, typer.Option(min=1, help="Steps in one message.")] = Limits.rows_per_message,
    max_message_bytes: Annotated[int, typer.Option(min=1, max=2**31 - 1)] = Limits.message_bytes,
    max_episode_steps: Annotated[int, typer.Option(min=1)] = Limits.episode_steps,
    agent_idle_s: Annotated[
        float, typer.Option(min=0.01, help="Seconds that an idle agent's state is kept.")
    ] = Limits.idle_s,
    stream_idle_s: Annotated[
        float, typer.Option(min=0.01, help="Seconds that an idle stream stays open.")
    ] = Limits.stream_idle_s,
    json: JsonFlag = False,
) -> None:
    """Serve bundles over gRPC. Each flag can be set in the environment too, as AATEAM_SERVE_LISTEN is."""
    from dataclasses import asdict

    from aateam_server.access import Access
    from aateam_server.config import ServerConfig, Serving
    from aateam_server.engine import Runtime
    from aateam_server.server import serve

    def ready(serving: Serving) -> None:
        if json:
            print_json(asdict(serving))
        else:
            print(f"Serving {', '.join(serving.bundles)} on {serving.address}", flush=True)

    limits = Limits(
        agents=max_agents,
        agents_per_stream=max_agents_per_stream,
        streams=max_streams,
        rows_per_message=max_rows,
        message_bytes=max_message_bytes,
        episode_steps=max_episode_steps,
        idle_s=agent_idle_s,
        stream_idle_s=stream_idle_s,
    )
    config = ServerConfig(
        bundles or (),
        listen,
        Runtime(provider, threads),
        limits,
        Access(tls_cert, tls_key, tls_client_ca, token_file, insecure, public_metrics),
        metrics=metrics,
        workers=workers,
        watch_s=watch_s,
        drain_s=drain_s,
        log_level=log_level,
    )
    serve(config, ready)
