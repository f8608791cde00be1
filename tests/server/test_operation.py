"""Starting, watching, reloading and stopping a server."""

import json
import os
import shutil
import signal
import subprocess
import time
from itertools import count
from pathlib import Path

import grpc
import pytest
import safetensors.numpy
import typer
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from servers import Server, Stream, assert_same, free_address, numbers, refusal, steps, until, variant

from aateam_cli.main import build_app
from aateam_proto import policy_pb2 as pb
from aateam_server.bundle import Bundle, read_bundle, write_bundle

SERVING = health_pb2.HealthCheckResponse.SERVING


@pytest.fixture(scope="module")
def server():
    with Server("pursuit", "--max-streams=3") as server:
        yield server


def ending(stream):
    """Return the status with which the server ends a stream."""
    with pytest.raises(grpc.RpcError) as raised:
        list(stream.replies)
    return raised.value.code()


def is_gone(pid):
    stat = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return not stat or "Z" in stat


def test_health_and_reflection_are_the_standard_ones(server):
    with grpc.insecure_channel(server.address) as channel:
        for service in ("", "aateam.v1.Policy"):
            request = health_pb2.HealthCheckRequest(service=service)
            assert health_pb2_grpc.HealthStub(channel).Check(request).status == SERVING
        file = ProtoReflectionDescriptorDatabase(channel).FindFileContainingSymbol("aateam.v1.Policy")
    assert [method.name for method in file.service[0].method] == ["Describe", "Play"]
    assert server.page("/ready") == ""


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_the_protocol_pages_episode_plays_from_grpcurl(server):
    page = Path(__file__).parents[2].joinpath("docs/protocol.md").read_text()
    script = page.split("```sh\n")[1].split("```")[0].replace("127.0.0.1:50051", server.address)
    printed = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout
    opened, *replies = json.loads("[" + printed.replace("}\n{", "},{") + "]")
    assert opened["bundle"]["name"] == "pursuit"
    assert [reply["answers"]["status"] for reply in replies] == [["OK"]] * 3
    assert [reply["answers"]["action"][0] >= 0 for reply in replies] == [True, True, False]


def test_metrics_count_what_was_played(server):
    expected = {
        "aateam_steps_total": 8,
        "aateam_decisions_total": 7,
        "aateam_latency_seconds_count": 8,
        "aateam_batch_rows_count": 6,
        "aateam_deadline_misses_total": 1,
        "aateam_failed_steps_total": 1,
        "aateam_refusals_total": 1,
    }
    until(lambda: server.metric("aateam_streams") == 0)
    before = {name: server.metric(name) for name in expected}
    with Stream(server.address) as stream:
        stream.steps(*[(agent, 0, 0) for agent in range(3)])
        stream.steps((0, 0, 1), (0, 0, 2), (0, 0, 3))
        belief = stream.step(4, budget_us=1).belief
        stream.step(9)
        stream.ask(steps=pb.Steps())
        assert {name: server.metric(name) - before[name] for name in expected} == expected
        assert (server.metric("aateam_agents"), server.metric("aateam_streams")) == (3, 1)
        means = [server.metric("aateam_belief", expert=expert) for expert in stream.info.experts]
        assert_same(means, [(weight + 0.25 + 0.25) / 3 for weight in belief])


def test_a_stream_past_the_limit_is_refused_until_one_closes(server):
    until(lambda: server.metric("aateam_streams") == 0)
    with Stream(server.address), Stream(server.address), Stream(server.address) as third:
        with pytest.raises(grpc.RpcError, match="at most 3 streams") as raised:
            Stream(server.address)
        assert raised.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert third.step(0).status == [pb.OK]
    until(lambda: server.metric("aateam_streams") == 0)
    Stream(server.address).close()


def test_idle_agents_and_streams_are_told_so():
    with (
        Server("pursuit", "--agent-idle-s=0.1", "--stream-idle-s=3") as server,
        Stream(server.address) as stream,
    ):
        stream.steps((0, 0, 0), (1, 0, 0))
        until(lambda: server.metric("aateam_agents") == 0)
        assert stream.steps((0, 0, 1), (1, 1, 0)).status == [pb.EXPIRED] * 2
        assert stream.step(0, episode=1, agent=1).status == [pb.OK]
        assert ending(stream) == grpc.StatusCode.DEADLINE_EXCEEDED


def test_a_client_that_stops_reading_holds_up_nobody_and_is_dropped():
    with (
        Server("embedded", "--stream-idle-s=2") as server,
        Stream(server.address, "", attention=True) as deaf,
    ):
        message = steps(deaf.info, [(agent, 0, 0) for agent in range(1000)])
        for _ in range(500):
            deaf.send(steps=message)
        episodes = count()

        def others_play_until_it_is_dropped():
            with Stream(server.address, "") as other:
                assert other.step(0, episode=next(episodes)).status == [pb.OK]
            return server.metric("aateam_refusals_total", reason="idle")

        until(others_play_until_it_is_dropped)
        assert server.metric("aateam_steps_total") < 250_000
        until(lambda: server.metric("aateam_agents") == server.metric("aateam_streams") == 0)


@pytest.mark.parametrize(
    "flags", [["--listen"], ["--workers=2", "--listen"], ["--listen=127.0.0.1:0", "--metrics"]]
)
def test_a_port_in_use_is_one_line_and_its_server_plays_on(server, flags):
    line = refusal("serve", "pursuit", "--log-level=error", *flags, server.address)
    assert f"{server.address}: address already in use. Choose another with {flags[-1]}" in line
    with Stream(server.address) as stream:
        assert stream.step(0).status == [pb.OK]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_damaged_bundle_is_one_line(tmp_path, workers):
    write_bundle(read_bundle("ecommerce"), tmp_path)
    (tmp_path / "values.safetensors").write_bytes(b"cut short")
    line = refusal("serve", tmp_path, "--listen=127.0.0.1:0", f"--workers={workers}")
    assert "is damaged: values.safetensors does not match its checksum" in line


def test_every_flag_has_an_environment_variable():
    for parameter in typer.main.get_command(build_app()).commands["serve"].params:
        assert parameter.name.replace("_", "-") == parameter.opts[0].lstrip("-")
    settings = {
        "BUNDLES": "pursuit ecommerce",
        "LISTEN": free_address(),
        "JSON": "1",
        "MAX_EPISODE_STEPS": "1",
    }
    environment = os.environ | {f"AATEAM_SERVE_{name}": value for name, value in settings.items()}
    with Server(env=environment) as server, Stream(settings["LISTEN"]) as stream:
        assert server.serving["bundles"] == ["pursuit", "ecommerce"]
        assert stream.episode(2).status == [pb.OK, pb.OVER_LIMIT]


def test_sigterm_refuses_new_streams_and_lets_open_ones_finish():
    with Server("pursuit", "--drain-s=600") as server, grpc.insecure_channel(server.address) as channel:
        health = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
        assert next(health).status == SERVING
        with Stream(server.address) as stream:
            stream.step(0)
            server.process.terminate()
            assert next(health).status != SERVING
            with pytest.raises(OSError, match="503"):
                server.page("/ready")
            with pytest.raises(grpc.RpcError):
                Stream(server.address)
            assert stream.steps((0, 0, 1), (0, 0, 2)).status == [pb.OK] * 2
        assert server.process.wait(60) == 0
        assert server.events("draining")[0]["streams"] == 1


@pytest.mark.parametrize(
    ("drain_s", "signals"), [(0.2, [signal.SIGTERM]), (600, [signal.SIGTERM, signal.SIGINT])]
)
def test_the_drain_ends_at_its_limit_or_on_ctrl_c(drain_s, signals):
    with Server("pursuit", "--drain-s", drain_s) as server, Stream(server.address) as stream:
        for number in signals:
            server.process.send_signal(number)
        assert ending(stream) in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
        assert server.process.wait(60) == 0


def test_a_changed_folder_is_reloaded_and_no_episode_mixes_versions(tmp_path):
    folder, old = tmp_path / "pursuit", read_bundle("pursuit")
    values = {name: -array for name, array in old.arrays("values.safetensors").items()}
    new = Bundle.of(
        "pursuit", old.manifest, old.files | {"values.safetensors": safetensors.numpy.save(values)}
    )
    write_bundle(old, folder)
    with Server(folder, "--watch-s=0.05") as server, Stream(server.address) as stream:
        with Stream(server.address) as unbroken:
            on_old = numbers(unbroken.episode(9))
        start = stream.episode(3).starts
        write_bundle(new, folder, overwrite=True)
        assert until(lambda: server.events("reloaded"))[0]["checksum"] == new.checksum
        rest = stream.ask(steps=steps(stream.info, [(0, 0, step) for step in range(3, 9)]))
        assert rest.bundle.checksum == new.checksum
        assert_same(numbers(rest.answers), on_old[3:])
        with Stream(server.address) as later:
            assert abs(numbers(later.episode(9)) - on_old)[3:].max() > 0.1
            assert_same(numbers(later.episode(9, resume=start)), on_old)
        assert stream.step(0, episode=1).starts[0].checksum == new.checksum


def test_sighup_refuses_a_bad_bundle_then_loads_a_good_one_and_maps_beliefs_by_name(tmp_path):
    folder, old = tmp_path / "pursuit", read_bundle("pursuit")
    write_bundle(old, folder)

    def reload(bundle, event):
        before = len(server.events(event))
        if bundle:
            write_bundle(bundle, folder, overwrite=True)
        server.process.send_signal(signal.SIGHUP)
        return until(lambda: server.events(event)[before:])[0]

    with (
        Server(folder, "--watch-s=0") as server,
        Stream(server.address) as stream,
        Stream(server.address) as unchanged,
    ):
        unchanged.episode(20)
        memory = dict(unchanged.step(0, episode=1).starts[0].memory)
        stream.episode(19)
        (folder / "game.safetensors").write_bytes(b"cut short")
        assert "does not match its checksum" in reload(None, "reload_refused")["cause"]
        assert (
            "other features" in reload(variant("pursuit", features=tuple("abcd")), "reload_refused")["cause"]
        )
        assert "does not fit" in reload(variant("pursuit", experts=("one",)), "reload_refused")["cause"]
        assert stream.step(19).status == [pb.OK]
        reload(variant("pursuit", experts=old.manifest.experts[::-1]), "reloaded")
        assert dict(stream.step(0, episode=1).starts[0].memory) == pytest.approx(memory)
        assert server.metric("aateam_reloads_total", result="refused") == 3


def test_workers_share_a_port_are_replaced_reload_and_drain_together(tmp_path):
    write_bundle(read_bundle("pursuit"), folder := tmp_path / "pursuit")
    with Server(folder, "--workers=2", "--watch-s=0") as server:

        def both_play():
            with Stream(server.address, own_connection=True) as stream:
                assert stream.step(0).status == [pb.OK]
            time.sleep(0.05)
            return all(server.metric("aateam_steps_total", worker=worker) for worker in "01")

        until(both_play)
        write_bundle(variant("pursuit", forgetting=0.5), folder, overwrite=True)
        server.process.send_signal(signal.SIGHUP)
        until(lambda: len(server.events("reloaded")) == 2)
        os.kill(server.events("reloaded")[0]["pid"], signal.SIGKILL)
        until(lambda: server.events("worker_died"))
        until(both_play)
        assert "already in use" in refusal("serve", "pursuit", "--workers=2", "--listen", server.address)
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert len(server.events("stopped")) == 2


def test_workers_do_not_outlive_their_server():
    with Server("ecommerce", "--workers=2") as server:
        server.kill()
        until(lambda: len(server.events("stopped")) == 2)
        until(lambda: all(is_gone(event["pid"]) for event in server.events("stopped")))
