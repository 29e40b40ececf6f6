"""The text of a run's sources, as it finds them in `.auto/sources/`."""

import re
from collections.abc import Sequence
from pathlib import Path

from mdauto.integrations.sources.model import Entry, Json, Reading
from mdauto.workspace.scratch.checkout import RUN_FOLDER, Checkout

FOLDER = f"{RUN_FOLDER}/sources"


class Texts:
    """The files for that folder, and `listed`, which is the context's `fetched`."""

    def __init__(self) -> None:
        self.listed: list[Json] = []
        self._contents: dict[str, bytes | Path] = {}

    def add_reading(self, source: str, reading: Reading, entries: Sequence[Entry]) -> None:
        lines = _of_entries(entries) if reading["kind"] == "feed" else reading["lines"]
        if reading["facts"]:
            lines = [f"The answer has {reading['facts']['bytes']:,} bytes, and is not text."]
        if cut := reading["left_out"].get("characters"):
            lines = [*lines, f"({cut:,} more characters are left out.)"]
        self.add_text(source, reading["kind"], "\n".join(lines), reading["title"])

    def add_text(self, source: str, kind: str, text: str, title: str = "") -> None:
        self._add(source, kind, title, ".txt", f"{text}\n".encode(errors="replace"))

    def add_copy(self, source: str, file: Path) -> None:
        """Add a file that has no place in the checkout, since it lies outside the repository."""
        self._add(source, "file", "", re.sub(r"[^.\w]", "", file.suffix)[:10], file)

    def _add(self, source: str, kind: str, title: str, suffix: str, content: bytes | Path) -> None:
        words = re.findall(r"\w+", source.rpartition("://")[2].partition("?")[0])
        path = f"{FOLDER}/{len(self.listed) + 1:02}-{'-'.join(words)[-50:]}{suffix}"
        self._contents[path] = content
        self.listed.append({"source": source, "kind": kind, "title": title, "file": path})

    def write(self, checkout: Checkout) -> None:
        for path, content in self._contents.items():
            checkout.write(path, content)


def _of_entries(entries: Sequence[Entry]) -> list[str]:
    facts = (
        (
            f"## {entry['title']}",
            *(f"{key}: {entry[key]}" for key in ("id", "link", "date") if entry[key]),
            "",
            entry["text"],
            "",
        )
        for entry in entries
    )
    return [line for lines in facts for line in lines]
