"""What the last run learnt of each file. Without it, a run is only slower."""

import marshal
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mdauto import files, limits
from mdauto.tasks.wiki_health import parallel
from mdauto.wiki import links
from mdauto.wiki.links import Scan
from mdauto.workspace.git.objects import blob_id

_FORMAT = 2


class Cache:
    """Scans by blob id, and the pages that were sound among the files that `names` stands for.

    `blobs` has each file's id, or None for a draft. The scans stay packed, since most are never needed.
    """

    def __init__(self, root: Path, blobs: Mapping[str, str | None], names: str) -> None:
        folder = os.environ.get("XDG_CACHE_HOME") or files.cache_folder()
        self._file = Path(folder, f"pages-{_FORMAT}-{links.VERSION}.{sys.implementation.cache_tag}")
        self._root, self._names = root, names
        self._stored: tuple[str, dict[str, str], dict[str, bytes], dict[str, list[str]]] = ("", {}, {}, {})
        with suppress(OSError, EOFError, ValueError, TypeError):
            stored_names, *tables = marshal.loads(self._file.read_bytes())
            old_blobs, scans, sound = map(dict, tables)
            self._stored = (stored_names, old_blobs, scans, sound)
        self._blobs = {
            path: (blob or self._id_of_draft(path)) + links.CANVAS * path.endswith(links.CANVAS)
            for path, blob in blobs.items()
        }
        known = self._stored[2]
        unscanned = {blob: path for path, blob in self._blobs.items() if blob not in known}
        self._scans = {blob: known[blob] for blob in self._blobs.values() if blob in known}
        self._scans |= zip(unscanned, parallel.for_each([*unscanned.values()], self._scan), strict=True)

    def _id_of_draft(self, path: str) -> str:
        content = self._read(path)
        return "unread" if content is None else blob_id(content, "sha1")

    def _read(self, path: str) -> bytes | None:
        with suppress(FileNotFoundError), open(f"{self._root}/{path}", "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size <= limits.PAGE_BYTES:
                return file.read()
        return None

    def _scan(self, path: str) -> bytes:
        content = self._read(path)
        return b"" if content is None else marshal.dumps(tuple(links.scan(path, content)))

    def scans(self, paths: Iterable[str]) -> dict[str, Scan]:
        packed = {path: self._scans[self._blobs[path]] for path in paths if path in self._blobs}
        return {path: Scan(*marshal.loads(scan)) for path, scan in packed.items() if scan}

    @cached_property
    def still_sound(self) -> dict[str, list[str]]:
        """The pages that were sound, with their targets, where neither has changed and no file came or went."""
        names, blobs, _, sound = self._stored
        if names != self._names:
            return {}
        changed = {path for path, _ in self._blobs.items() ^ blobs.items()}
        if any(scan.aliases for scan in self.scans(changed).values()):  # it may take a name from another page
            return {}
        return {path: targets for path, targets in sound.items() if path not in changed and changed.isdisjoint(targets)}

    def save(self, sound: dict[str, list[str]]) -> None:
        """Keep what was learnt, unless that is so little that learning it again takes less time."""
        learnt = max(len(self._scans.keys() - self._stored[2].keys()), len(sound) - len(self.still_sound))
        if learnt > len(self._blobs) // 100:
            with suppress(OSError):
                files.replace(self._file, marshal.dumps((self._names, self._blobs, self._scans, sound)))
