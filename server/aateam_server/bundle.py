"""Finds, reads and writes bundles: a manifest with ONNX graphs and plain arrays."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from aateam_core.errors import AateamError
from aateam_server.manifest import FORMAT_VERSION, Manifest

MANIFEST = "manifest.json"
SHIPPED = Path(__file__).with_name("shipped")


@dataclass(frozen=True)
class Bundle:
    """A bundle held whole in memory, so that later changes on disk cannot reach it."""

    name: str
    manifest: Manifest
    files: Mapping[str, bytes]

    @classmethod
    def of(cls, name: str, manifest: Manifest, files: Mapping[str, bytes]) -> "Bundle":
        """Make a bundle whose manifest lists the checksums of `files`."""
        checksums = {file: _sha256(content) for file, content in sorted(files.items())}
        return cls(name, manifest.model_copy(update={"checksums": checksums}), files)

    @property
    def checksum(self) -> str:
        """Names this version, on any machine."""
        return _sha256(self.manifest.model_dump_json(exclude_defaults=True).encode())[:16]

    def file(self, name: str) -> bytes:
        if name not in self.files:
            raise damaged(self.name, f"its manifest lists no {name}")
        return self.files[name]

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        try:
            return safetensors.numpy.load(self.file(name))
        except safetensors.SafetensorError as error:
            raise damaged(self.name, f"{name} holds no arrays ({error})") from None


def damaged(bundle: object, cause: str) -> AateamError:
    return AateamError(f"Bundle {bundle} is damaged: {cause}. Copy or train it again.")


def shipped_names() -> list[str]:
    return sorted(manifest.parent.name for manifest in SHIPPED.glob(f"*/{MANIFEST}"))


def find_bundle(name_or_folder: str | Path) -> Path:
    """Return a bundle's folder. A bare name means the shipped bundle; `./name` means the folder."""
    if name_or_folder in shipped_names():
        return SHIPPED / name_or_folder
    folder = Path(name_or_folder).absolute()
    if not (folder / MANIFEST).is_file():
        raise AateamError(
            f"There is no bundle {str(name_or_folder)!r}. "
            f"Give a folder that holds {MANIFEST}, or one of: {', '.join(shipped_names())}."
        )
    return folder


def read_bundle(name_or_folder: str | Path) -> Bundle:
    folder = find_bundle(name_or_folder)
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if isinstance(fields, dict) and fields.get("format_version") != FORMAT_VERSION:
            raise AateamError(
                f"Bundle {folder} has format version {fields.get('format_version')!r}, "
                f"but this aateam reads version {FORMAT_VERSION}. Upgrade aateam."
            )
        manifest = Manifest.parse(fields, folder / MANIFEST)
        files = {name: (folder / name).read_bytes() for name in manifest.checksums}
    except ValueError as error:
        raise damaged(folder, f"{MANIFEST} is not JSON ({error})") from None
    except OSError as error:
        raise damaged(folder, f"{error.filename} cannot be read ({error.strerror})") from None
    for name, content in files.items():
        if _sha256(content) != manifest.checksums[name]:
            raise damaged(folder, f"{name} does not match its checksum")
    return Bundle(folder.name, manifest, files)


def check_writable(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that holds anything, unless it is a bundle that the user asked to replace."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file():
        raise AateamError(f"{folder} exists and is not a bundle. Choose another folder.")
    if not overwrite:
        raise AateamError(f"{folder} already holds a bundle. Choose another folder, or pass --overwrite.")


def write_bundle(bundle: Bundle, folder: Path, overwrite: bool = False) -> None:
    """Write the bundle beside `folder` and rename it, so that no reader sees half of it."""
    check_writable(folder, overwrite)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch:
        staged = Path(scratch, "new")
        staged.mkdir()
        for name, content in bundle.files.items():
            (staged / name).write_bytes(content)
        (staged / MANIFEST).write_text(bundle.manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
        if folder.exists():
            folder.rename(Path(scratch, "old"))
        staged.rename(folder)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
