"""TLS, mutual TLS, tokens, and where a server may listen."""

import asyncio
import json
import subprocess
from pathlib import Path

import grpc
import pytest
from servers import AATEAM, Server, refusal

import aateam_client
from aateam_client import AateamError, Credentials, RefusedError, UnreachableError
from aateam_client.endpoint import Endpoint
from aateam_core.secrets import read_token
from aateam_proto import policy_pb2 as pb
from aateam_proto.policy_pb2_grpc import PolicyStub
from aateam_server.access import Access, Address
from aateam_server.config import ServerConfig

TOKEN = "a-token-for-tests"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "client", "stranger"):
        command = (
            f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} "
            f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    (folder / "token").write_text(f"{TOKEN}\n")
    return folder


def secured(keys, *flags):
    return Server("ecommerce", "--tls-cert", keys / "server.pem", "--tls-key", keys / "server.key", *flags)


@pytest.fixture(scope="module")
def with_token(keys):
    with secured(keys, "--token-file", keys / "token", "--log-level=debug") as server:
        yield server


@pytest.fixture(scope="module")
def mutual(keys):
    with secured(keys, "--tls-client-ca", keys / "client.pem") as server:
        yield server


def plays(server, connect_timeout_s=30, **credentials):
    options = {"deadline_ms": None, "connect_timeout_s": connect_timeout_s}
    with aateam_client.connect(server.address, credentials=Credentials(**credentials), **options) as agent:
        return not agent.step([0]).fallback


def test_the_right_token_plays_over_tls_blocking_and_with_asyncio(keys, with_token):
    credentials = {"tls_ca": keys / "server.pem", "token": TOKEN}

    async def play():
        options = {"deadline_ms": None, "connect_timeout_s": 30, "credentials": Credentials(**credentials)}
        async with aateam_client.aio.connect(with_token.address, **options) as agent:
            return await agent.step([0])

    assert plays(with_token, **credentials)
    assert not asyncio.run(play()).fallback
    assert TOKEN not in repr(Credentials(**credentials))


@pytest.mark.parametrize("token", ["", "wrong", TOKEN[:-1], f"{TOKEN}x"])
def test_a_wrong_token_can_neither_play_nor_describe(keys, with_token, token):
    with pytest.raises(RefusedError, match="token is missing or wrong"):
        plays(with_token, tls_ca=keys / "server.pem", token=token)
    endpoint = Endpoint(with_token.address, Credentials(tls_ca=keys / "server.pem", token=token))
    with endpoint.channel() as channel, pytest.raises(grpc.RpcError) as raised:
        PolicyStub(channel).Describe(pb.DescribeRequest(), metadata=endpoint.metadata)
    assert raised.value.code() == grpc.StatusCode.UNAUTHENTICATED
    assert with_token.events("stream_refused")[-1]["reason"] == "token"


@pytest.mark.parametrize("authority", [None, "stranger.pem"])
def test_a_client_without_tls_or_trust_does_not_connect(keys, with_token, authority):
    with pytest.raises(UnreachableError):
        plays(with_token, 0.3, tls_ca=authority and keys / authority, token=TOKEN)


def test_mutual_tls_admits_only_certificates_of_its_authority(keys, mutual):
    trust = {"tls_ca": keys / "server.pem"}
    assert plays(mutual, **trust, tls_cert=keys / "client.pem", tls_key=keys / "client.key")
    for identity in ({}, {"tls_cert": keys / "stranger.pem", "tls_key": keys / "stranger.key"}):
        with pytest.raises(UnreachableError):
            plays(mutual, 0.5, **trust, **identity)


@pytest.mark.parametrize(
    "command", ["play --sim ecommerce --episodes 1", "loadtest --agents 1 --seconds 0.2"]
)
def test_commands_take_credentials(keys, with_token, command):
    flags = ["--server", with_token.address, "--tls-ca", keys / "server.pem", "--token-file", keys / "token"]
    run = subprocess.run([*AATEAM, *command.split(), *flags, "--json"], capture_output=True, check=True)
    report = json.loads(run.stdout)
    assert (report["steps"] > 0, report["errors"]) == (True, 0)


def test_a_key_that_is_not_the_certificates_is_one_line(keys):
    flags = "--listen=127.0.0.1:0", "--tls-cert", keys / "server.pem", "--tls-key", keys / "client.key"
    assert "are not a certificate and its key" in refusal("serve", "ecommerce", *flags)


def test_an_empty_token_or_authority_is_an_error_and_not_an_open_door(keys, tmp_path):
    (empty := tmp_path / "empty").write_text("\n")
    with pytest.raises(AateamError, match="must be one word"):
        Access(token_file=empty).token()
    with pytest.raises(AateamError, match="holds no certificate"):
        Access(keys / "server.pem", keys / "server.key", tls_client_ca=empty).tls()


@pytest.mark.parametrize("content", [b"secret", b"secret\r\n", b"\xef\xbb\xbfsecret\n\n"])
def test_a_token_reads_as_editors_save_it(tmp_path, content):
    (tmp_path / "token").write_bytes(content)
    assert read_token(tmp_path / "token") == "secret"


FILE = Path("unread")
TLS = {"tls_cert": FILE, "tls_key": FILE}
EVERYWHERE = Address("0.0.0.0", 50051, "--listen")


@pytest.mark.parametrize("listen", [ServerConfig().listen, "localhost:1", "[::1]:1"])
def test_loopback_is_the_default_and_needs_nothing(listen):
    assert Address.parse(listen, "--listen").is_loopback()
    Access().check(Address.parse(listen, "--listen"), None)


@pytest.mark.parametrize("half", [{}, TLS, {"token_file": FILE}, {"public_metrics": True}])
def test_another_address_needs_both_encryption_and_authentication(half):
    with pytest.raises(AateamError, match="--insecure"):
        Access(**half).check(EVERYWHERE, None)


@pytest.mark.parametrize("whole", [TLS | {"token_file": FILE}, TLS | {"tls_client_ca": FILE}])
def test_credentials_open_another_address_but_not_its_metrics(whole):
    Access(**whole, public_metrics=True).check(EVERYWHERE, EVERYWHERE)
    Access(insecure=True).check(EVERYWHERE, EVERYWHERE)
    with pytest.raises(AateamError, match="--public-metrics"):
        Access(**whole).check(EVERYWHERE, EVERYWHERE)


@pytest.mark.parametrize("listen", ["50051", ":50051", "localhost", "localhost:http", "localhost:65536"])
def test_an_address_needs_a_host_and_a_port(listen):
    with pytest.raises(AateamError, match="HOST:PORT"):
        Address.parse(listen, "--listen")
