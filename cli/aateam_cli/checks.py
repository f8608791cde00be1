"""What `aateam doctor` looks at. A missing package fails its own check and no other."""

import platform
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import Literal

from aateam_core.errors import AateamError

_REINSTALL = "In aateam's folder, run: pip install ."


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "missing", "broken"]
    """What is missing is optional. What is broken was meant to work."""
    detail: str
    """What was found, or else the cause and its mend."""


def examine(teams: Mapping[str, str], hfo_expected: bool) -> Iterator[Finding]:
    yield Finding("python", "ok", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    yield _check("packages", partial(_packages, None))
    for extra in ("train", "ray"):
        yield _check(f"extra {extra}", partial(_packages, extra), needed=False)
    yield _check("onnxruntime providers", _providers)
    yield from _bundles()
    yield (hfo := _check("hfo", _hfo, needed=hfo_expected))
    if hfo.status == "ok":
        for name in dict.fromkeys(["agent2d", "helios13", *teams]):
            yield _check(f"team {name}", partial(_team, name, teams), needed=name in teams)
        yield _check("private network", _private_network, needed=False)


def _check(name: str, look: Callable[[], str], needed: bool = True) -> Finding:
    try:
        return Finding(name, "ok", look())
    except (AateamError, ImportError) as error:
        mend = f". {_REINSTALL}" if isinstance(error, ImportError) else ""
        return Finding(name, "broken" if needed else "missing", f"{error}{mend}")


def _packages(extra: str | None) -> str:
    found, missing = [], []
    for requirement in metadata.requires("aateam") or ():
        marker = re.search(r"extra == ['\"](.+?)['\"]", requirement)
        if (marker[1] if marker else None) == extra:
            name = re.split(r"[^\w.-]", requirement)[0]
            try:
                found.append(f"{name} {metadata.version(name)}")
            except metadata.PackageNotFoundError:
                missing.append(name)
    if missing:
        mend = f"In aateam's folder, run: pip install '.[{extra}]'" if extra else _REINSTALL
        raise AateamError(f"Not installed: {', '.join(missing)}. {mend}")
    return ", ".join(sorted(found))


def _providers() -> str:
    import onnxruntime

    return ", ".join(onnxruntime.get_available_providers())


def _bundles() -> Iterator[Finding]:
    if (listing := _check("bundles", _shipped)).status != "ok":
        yield listing
        return
    for name in listing.detail.split(", "):
        yield _check(f"bundle {name}", partial(_bundle, name))


def _shipped() -> str:
    from aateam_server.bundle import shipped_names

    if not (names := shipped_names()):
        raise AateamError(f"No bundle is installed. {_REINSTALL}")
    return ", ".join(names)


def _bundle(name: str) -> str:
    from aateam_server.bundle import read_bundle
    from aateam_server.methods import load_method

    bundle = read_bundle(name)
    load_method(bundle, slots=1)
    return f"{bundle.manifest.method}, checksum {bundle.checksum}"


def _hfo() -> str:
    import ctypes

    from aateam_client.hfo import install

    home = install.find_hfo()
    try:
        ctypes.CDLL(str(home / install.LIBRARY))
    except OSError as error:
        raise AateamError(f"HFO's library does not load: {error}. Build HFO on this system.") from None
    return str(home)


def _team(name: str, teams: Mapping[str, str]) -> str:
    from aateam_client.hfo.install import find_hfo
    from aateam_client.hfo.programs import teammate_command

    return teams[name] if teammate_command(find_hfo(), name, teams) else "comes with HFO"


def _private_network() -> str:
    from aateam_client.hfo.network import can_go_private

    if not can_go_private():
        raise AateamError(
            "This system allows no network namespace, so HFO will listen on UDP ports 10000-32001 of every "
            "interface. Allow user namespaces, or keep those ports behind a firewall or inside a container."
        )
    return "each match gets its own"
