"""Turns a server's counts into Prometheus metrics, and serves them over HTTP."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate

from prometheus_client import Metric, ProcessCollector, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from aateam_proto import policy_pb2 as pb
from aateam_server.access import Address
from aateam_server.counts import Histogram
from aateam_server.door import Door
from aateam_server.roster import Roster
from aateam_server.shelf import Shelf

_FAMILIES = {
    "latency_seconds": ("histogram", "For each step, from reading its request to having its answer."),
    "batch_rows": ("histogram", "Steps in a batch."),
    "steps": ("counter", "Steps answered, with any status."),
    "decisions": ("counter", "Steps that ran the policy."),
    "deadline_misses": ("counter", "Steps that spent longer than their budget in the server."),
    "failed_steps": ("counter", "Steps whose status was not OK."),
    "refusals": ("counter", "Streams and messages that were turned away."),
    "reloads": ("counter", "Attempts to load a changed bundle."),
    "agents": ("gauge", "Agents whose state is held."),
    "streams": ("gauge", "Open Play streams."),
    "belief": ("gauge", "An expert's mean weight among the agents held."),
    "bundle_info": ("gauge", "The version that new episodes begin on."),
}

Sample = tuple[str, str, dict[str, str], float]
"""Family, suffix, labels and value."""


def collect(shelf: Shelf, door: Door, worker: int) -> list[Metric]:
    """Call it on the event loop, which owns what it reads."""
    samples: list[Sample] = [("streams", "", {}, len(door.visits))]
    samples += [("refusals", "_total", {"reason": why}, count) for why, count in door.refusals.items()]
    for name, roster in shelf.rosters.items():
        own = list(_of_roster(roster))
        own += [("reloads", "_total", {"result": r}, shelf.reloads[name, r]) for r in ("loaded", "refused")]
        samples += [(family, suffix, {"bundle": name} | labels, v) for family, suffix, labels, v in own]
    families = {name: Metric(f"aateam_{name}", text, kind) for name, (kind, text) in _FAMILIES.items()}
    for family, suffix, labels, value in samples:
        families[family].add_sample(f"aateam_{family}{suffix}", labels, value)
    metrics = [*families.values(), *ProcessCollector(registry=None).collect()]
    for metric in metrics:
        metric.samples = [s._replace(labels=s.labels | {"worker": str(worker)}) for s in metric.samples]
    return metrics


def _of_roster(roster: Roster) -> Iterator[Sample]:
    counts, info = roster.counts, roster.episodes.current.info
    yield from _of_histogram("latency_seconds", counts.latency_us, 1e6)
    yield from _of_histogram("batch_rows", counts.batch_rows, 1)
    yield "steps", "_total", {}, counts.batch_rows.total
    yield "decisions", "_total", {}, counts.decisions
    yield "deadline_misses", "_total", {}, counts.misses
    for status, number in pb.Status.items()[1:]:
        yield "failed_steps", "_total", {"status": status}, int(counts.failures[number])
    yield "agents", "", {}, len(roster)
    for expert, weight in zip(info.experts, roster.episodes.mean_belief().tolist(), strict=True):
        yield "belief", "", {"expert": expert}, weight
    yield "bundle_info", "", {"checksum": info.checksum, "method": info.method}, 1


def _of_histogram(family: str, histogram: Histogram, per_unit: float) -> Iterator[Sample]:
    bounds = [*(str(bound / per_unit) for bound in histogram.bounds), "+Inf"]
    for bound, count in zip(bounds, accumulate(histogram.counts), strict=True):
        yield family, "_bucket", {"le": bound}, count
    yield family, "_count", {}, sum(histogram.counts)
    yield family, "_sum", {}, histogram.total / per_unit


class _Merged:
    """A collector that names each family once, however many workers report it."""

    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._families: dict[str, Metric] = {}
        for metric in metrics:
            empty = Metric(metric.name, metric.documentation, metric.type)
            self._families.setdefault(metric.name, empty).samples += metric.samples

    def collect(self) -> Iterable[Metric]:
        return self._families.values()


@contextmanager
def expose(address: Address, read: Callable[[], list[Metric]], ready: Callable[[], bool]) -> Iterator[str]:
    """Serve /metrics and /ready on other threads, and yield the address."""

    class Pages(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            path, body = self.path.partition("?")[0], b""
            status = HTTPStatus.OK if path in ("/metrics", "/ready") else HTTPStatus.NOT_FOUND
            try:
                if path == "/metrics":
                    body = generate_latest(_Merged(read()))
                elif path == "/ready" and not ready():
                    status = HTTPStatus.SERVICE_UNAVAILABLE
            except TimeoutError:
                status = HTTPStatus.SERVICE_UNAVAILABLE
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def handle(self) -> None:
            with suppress(ConnectionError):  # Health checks hang up once they have the status.
                super().handle()

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("", 0), Pages, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = address.listen()
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield str(replace(address, port=server.socket.getsockname()[1]))
        finally:
            server.shutdown()
