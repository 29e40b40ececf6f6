"""The folders that macOS keeps from programs which run in the background."""

import sys
from pathlib import Path

from mdauto.scheduling.backends.entry import Entry

_PROTECTED = ("Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage", "/Volumes")


def is_macos() -> bool:
    return sys.platform == "darwin"


def protected_folder_advice(entry: Entry, starter: str) -> list[str]:
    """Return a warning for each protected folder that holds the workspace or its interpreter."""
    home = Path(entry.env["HOME"]).resolve()
    needed = [Path(path.lower()) for path in (entry.root, entry.local, entry.python)]
    return [
        f"macOS keeps background programs out of {folder}, so ticks may fail with `Operation not permitted`. "
        f"Move out of it, or give {starter} and {Path(entry.python).resolve()} Full Disk Access "
        "(System Settings, Privacy & Security)."
        for folder in (home / name for name in _PROTECTED)
        if any(path.is_relative_to(str(folder).lower()) for path in needed)
    ]
