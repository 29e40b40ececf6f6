"""What the last run learnt of each file. Without it, a run is only slower."""

import json
import multiprocessing
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mdauto import files, limits
from mdauto.wiki import links
from mdauto.wiki.links import Scan
from mdauto.workspace.git.objects import blob_id

_PAGES_PER_PROCESS = 500


class _Known(NamedTuple):
    signature: str  # of the file on disk, which spares reading it
    blob: str
    scan: str  # as JSON, since most are never needed
    targets: str | None = None  # where its links led, if nothing was wrong with the page


class Cache:
    """Scans by blob id, and the pages that were sound among the files that `names` stands for."""

    def __init__(self, root: Path, found: Mapping[str, os.stat_result], names: str) -> None:
        self._file = Path(os.environ.get("XDG_CACHE_HOME") or files.cache_folder(), f"pages-{links.VERSION}.json")
        self._names, stored_names, self._stored = names, None, dict[str, _Known]()
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored_names, rows = json.loads(self._file.read_bytes())
            self._stored = {path: _Known(*row) for path, row in rows.items()}
        self._has_same_names = stored_names == names
        self._known = self._bring_up_to_date(root, found)

    def _bring_up_to_date(self, root: Path, found: Mapping[str, os.stat_result]) -> dict[str, _Known]:
        known, unscanned = {}, []
        by_blob = {each.blob: each.scan for each in self._stored.values()}
        for path, status in found.items():
            signature, old = f"{status.st_size} {status.st_ctime_ns} {status.st_ino}", self._stored.get(path)
            if old and old.signature == signature:
                known[path] = old
            elif status.st_size <= limits.PAGE_BYTES:
                with open(f"{root}/{path}", "rb", buffering=0) as file:
                    content = file.read()
                blob = blob_id(content, "sha1") + links.CANVAS * path.endswith(links.CANVAS)
                known[path] = _Known(signature, blob, by_blob.get(blob, ""))
                unscanned += [] if blob in by_blob else [(path, content)]
        for (path, _), scan in zip(unscanned, _scan_all(unscanned), strict=True):
            known[path] = known[path]._replace(scan=scan)
        return known

    def scans(self, paths: Iterable[str]) -> dict[str, Scan]:
        wanted = [path for path in paths if path in self._known]
        loaded = json.loads(f"[{','.join(self._known[path].scan for path in wanted)}]")
        return {path: Scan(*fields) for path, fields in zip(wanted, loaded, strict=True)}

    def still_sound(self) -> dict[str, list[str]]:
        """Return the pages that were sound, with their targets, where neither has changed and no file came or went."""
        known, stored = self._known, self._stored
        if not self._has_same_names:
            return {}
        changed = known.keys() ^ stored.keys()
        changed |= {path for path, each in known.items() if path in stored and each.blob != stored[path].blob}
        if any(scan.aliases for scan in self.scans(changed).values()):  # it may take a name from another page
            return {}
        were = {path: each.targets.split("\0")[1:] for path, each in stored.items() if each.targets is not None}
        return {path: targets for path, targets in were.items() if path not in changed and changed.isdisjoint(targets)}

    def save(self, sound: Mapping[str, Iterable[str]]) -> None:
        rows = {
            path: (*each[:3], "\0".join(["", *sound[path]]) if path in sound else None)
            for path, each in self._known.items()
        }
        if not self._has_same_names or rows != self._stored:
            with suppress(OSError):
                files.replace(self._file, json.dumps([self._names, rows], separators=(",", ":")).encode())


def _scan_all(pages: list[tuple[str, bytes]]) -> list[str]:
    processes = min(len(pages) // _PAGES_PER_PROCESS, os.cpu_count() or 1)
    if processes > 1:
        with suppress(OSError), multiprocessing.get_context("fork").Pool(processes) as pool:  # it needs /dev/shm
            return pool.starmap(_scan, pages)
    return [_scan(*page) for page in pages]


def _scan(path: str, content: bytes) -> str:
    return json.dumps(links.scan(path, content))
