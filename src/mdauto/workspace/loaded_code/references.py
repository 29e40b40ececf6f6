"""What reading code yields: the files and folders that it names, not yet resolved."""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

SOMEWHERE = "*"  # stands for a part of a name that is only known at run time
CODE_SUFFIXES = (
    *(".sh", ".bash", ".zsh", ".fish", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx"),
    *(".rb", ".pl", ".pm", ".php", ".lua", ".r", ".awk", ".jq", ".sed", ".mk", ".just"),
)


class How(IntEnum):
    RUN = auto()  # stands where a program would, from the working folder or beside its file
    SOURCED = auto()  # likewise, but it is code whatever its name
    IMPORTED = auto()  # relative to its file
    MODULE = auto()  # on the module search path


class Reference(NamedTuple):
    origin: str  # the file that names it, or "" for a command
    name: str
    how: How


@dataclass
class References:
    """All that has been read so far. Sourced scripts share variables and a working folder, so these are shared too."""

    files: set[Reference] = field(default_factory=set)
    folders: set[Reference] = field(default_factory=set)  # entered, or put on PATH
    module_folders: set[Reference] = field(default_factory=set)
    variables: dict[str, list[str]] = field(default_factory=dict)

    def add(self, origin: str, how: How, *names: str) -> None:
        self.files.update(Reference(origin, name, how) for name in names if name.strip(f"{SOMEWHERE}/."))

    def enter(self, origin: str, *names: str) -> None:
        self.folders.update(Reference(origin, name, How.RUN) for name in names)

    def search(self, origin: str, *names: str) -> None:
        """Put folders on the module search path. A relative one may start at any folder above its file."""
        anchored = (name if name.startswith(("/", "~", SOMEWHERE)) else f"{SOMEWHERE}/{name}" for name in names)
        self.module_folders.update(Reference(origin, name, How.RUN) for name in anchored)


def is_code(path: str) -> bool:
    return path.lower().endswith(CODE_SUFFIXES)
