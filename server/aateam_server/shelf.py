"""The bundles that a server has loaded, kept up with their folders."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress
from pathlib import Path

from aateam_core.errors import AateamError
from aateam_server import logs
from aateam_server.bundle import find_bundle, read_bundle, shipped_names
from aateam_server.config import ServerConfig
from aateam_server.roster import Roster
from aateam_server.version import Version


class Shelf:
    def __init__(self, config: ServerConfig) -> None:
        self.rosters: dict[str, Roster] = {}
        self.reloads: Counter[tuple[str, str]] = Counter()
        """By bundle and result."""
        self._config = config
        self._stamps: dict[Path, object] = {}
        for folder in map(find_bundle, config.bundles or shipped_names()):
            if folder.name in self.rosters:
                raise AateamError(f"Two bundles are named {folder.name!r}. Rename one of the folders.")
            self._stamps[folder] = _stamp(folder)
            version = Version(read_bundle(folder), config.limits.agents, config.runtime)
            self.rosters[folder.name] = Roster(version, config.limits)

    async def keep_current(self, asked: asyncio.Event) -> None:
        """Reload when asked to, and when a folder changes. The disk is read on another thread."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(asked.wait(), self._config.watch_s or None)
            forced = asked.is_set()
            asked.clear()
            stamps = await asyncio.to_thread(lambda: {folder: _stamp(folder) for folder in self._stamps})
            for folder, stamp in stamps.items():
                if forced or stamp != self._stamps[folder]:
                    await self._reload(folder)
            self._stamps = stamps

    async def _reload(self, folder: Path) -> None:
        episodes = self.rosters[folder.name].episodes
        try:
            version = await asyncio.to_thread(self._successor, folder, episodes.current)
        except Exception as error:  # Whatever the new files do, the old version serves on.
            self.reloads[folder.name, "refused"] += 1
            logs.event("reload_refused", logging.ERROR, bundle=folder.name, cause=error)
            return
        if version is None:
            logs.event("reload_unchanged", bundle=folder.name)
            return
        episodes.upgrade(version)
        self.reloads[folder.name, "loaded"] += 1
        logs.event("reloaded", bundle=folder.name, checksum=version.checksum)

    def _successor(self, folder: Path, current: Version) -> Version | None:
        bundle = read_bundle(folder)
        if bundle.checksum == current.checksum:
            return None
        if bundle.manifest.spec != current.method.spec:
            raise AateamError(
                f"Bundle {folder} now has other features, actions or visible teammates, which agents in play "
                "cannot follow. Serve it under another name, or restart."
            )
        return Version(bundle, self._config.limits.agents, self._config.runtime)


def _stamp(folder: Path) -> object:
    """Return something that changes whenever a file in the folder does."""
    try:
        stats = {file.name: file.stat() for file in folder.iterdir() if file.exists()}
    except OSError:
        return None
    return {name: (stat.st_ino, stat.st_size, stat.st_ctime_ns) for name, stat in stats.items()}
