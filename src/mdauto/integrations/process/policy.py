"""What a confined command may read, write and reach, whichever mechanism holds it to that."""

import os
from collections.abc import Mapping, Sequence
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import NamedTuple

ROOT = Path("/")
SYSTEM = tuple(
    Path(name)
    for name in (
        *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/etc/resolv.conf", "/opt", "/sys", "/snap"),
        *("/nix", "/gnu", "/run/current-system", "/var/lib/ca-certificates", "/System/Library", "/Library"),
    )
)


class Mechanism(StrEnum):
    """The system's means of confining a program."""

    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "landlock"
    SEATBELT = "seatbelt"
    NONE = "none"


class Needs(NamedTuple):
    """What a program needs from the sandbox around it. A path that is missing after `launch` is to be skipped."""

    hosts: Sequence[str] = ()  # its vendor's and its provider's, each as `host`, `*.host` or `host:port`
    state: Sequence[Path] = ()  # writable: its login and sessions
    read_only: Sequence[Path] = ()  # to be read and never written, also where it lies inside `state`
    hidden: Sequence[Path] = ()  # inside `state`, and none of its business
    has_own_sandbox: bool = False  # on macOS, where sandboxes do not nest, it runs in that and not in ours

    def plus(self, other: "Needs") -> "Needs":
        return Needs(
            (*self.hosts, *other.hosts),
            (*self.state, *other.state),
            (*self.read_only, *other.read_only),
            (*self.hidden, *other.hidden),
            self.has_own_sandbox or other.has_own_sandbox,
        )


class Access(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


class Gateway(NamedTuple):
    """The only way out for a command whose network is narrowed."""

    proxy: str = ""  # a socket's path under bubblewrap, and else a port of the loopback; empty for no way out
    ports: Sequence[int] = ()  # of the machine's loopback, which the command may also reach directly


class Policy(NamedTuple):
    """A path stands for all below it, and the innermost decides. Paths that do not exist are passed over."""

    checkout: Path
    place: Path  # the real repository, which is out of reach; bubblewrap shows the checkout there
    reads_all: bool  # or only the system, and the paths here
    hidden: Sequence[Path] = ()
    read: Sequence[Path] = ()
    write: Sequence[Path] = ()
    read_only: Sequence[Path] = ()  # also where it lies in what may be written
    moved: Mapping[Path, tuple[Path, Access]] = {}  # what bubblewrap shows at a path that is not its own
    gateway: Gateway | None = None  # None leaves the network open

    def named(self) -> list[Path]:
        """Return the paths that the command must be able to open, as they were spelt."""
        return [*(() if self.reads_all else SYSTEM), *self.read, *self.write, *self.read_only]

    def layers(self, *covered: Path) -> dict[Path, Access]:
        """Return the real paths at which access changes, outer ones first. `covered` count as hidden."""
        found = {ROOT: Access.READ if self.reads_all else Access.NONE}
        readable = real([*(() if self.reads_all else SYSTEM), *self.read])
        found |= dict.fromkeys(readable, Access.READ) | dict.fromkeys(real(self.write), Access.WRITE)
        firm = real(self.read_only)
        found |= dict.fromkeys(firm, Access.READ)
        found = dict.fromkeys(real([*self.hidden, *covered]), Access.NONE) | found | {self.place: Access.NONE}
        layers: dict[Path, Access] = {}
        for path, access in sorted(found.items()):
            around = access_in(layers, path) if layers else None
            if access != around and not (access == Access.READ and around == Access.WRITE and path not in firm):
                layers[path] = access
        return layers


def access_in(layers: Mapping[Path, Access], path: Path) -> Access:
    """Return what the layers allow at a real path."""
    return next(layers[folder] for folder in (path, *path.parents) if folder in layers)


def real(paths: Sequence[Path]) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in dict.fromkeys(paths) if os.path.exists(path)]
