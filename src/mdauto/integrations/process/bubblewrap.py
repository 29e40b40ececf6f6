"""A policy as bubblewrap's options: the checkout in place of the real repository, and namespaces of its own."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from mdauto import files
from mdauto.integrations.process.policy import ROOT, Access, Policy, access_in

TEMP = Path("/tmp")
OURS = TEMP / ".auto"  # for what has no path of its own inside
PROXY, PROXY_PORT = OURS / "proxy", 61080
_MAX_LINKS = 40
_ALWAYS = (
    *("--unshare-pid", "--unshare-ipc", "--die-with-parent"),  # when the command or the runner ends, all inside ends
    *("--cap-drop", "ALL"),  # or root could mount everything writable again
)


@contextmanager
def options(policy: Policy, folder: Path) -> Iterator[list[str]]:
    """Yield the options, and afterwards take out of the checkout what was made there to mount things on."""
    layers = policy.layers(TEMP, *policy.moved)
    mounts = {path: _mount(path, access, path) for path, access in layers.items() if path != ROOT or access}
    mounts |= {path: _mount(source, access, path) for path, (source, access) in policy.moved.items()}
    mounts.setdefault(TEMP, ["--tmpfs", str(TEMP)])
    if not policy.reads_all:  # programs expect a home, and this one is thrown away
        mounts |= {path: ["--tmpfs", str(path)] for path in _unmounted_home(layers)}
    mounts |= {Path("/dev"): ["--dev", "/dev"], Path("/proc"): ["--proc", "/proc"]}
    mounts[policy.place] = ["--bind", str(policy.checkout), str(policy.place)]
    if policy.gateway and policy.gateway.proxy:
        mounts[PROXY] = ["--ro-bind", policy.gateway.proxy, str(PROXY)]
    for link in {link for path in policy.named() for link in _links_to(path)}:
        if not (access_in(layers, link.parent) or link.is_relative_to(policy.place) or link.parts[1] == "proc"):
            mounts.setdefault(link, ["--symlink", os.readlink(link), str(link)])
    made = []
    for path in [path for path in mounts if policy.place in path.parents]:
        name = str(path.relative_to(policy.place))
        if files.obstacle(policy.checkout, name) or os.path.islink(policy.checkout / name):
            del mounts[path]
        else:
            made += [each for each in (Path(name), *Path(name).parents) if not (policy.checkout / each).exists()]
    words = [word for path in sorted(mounts) for word in mounts[path]]
    words += [] if layers[ROOT] else ["--remount-ro", "/"]
    try:
        yield [*words, *_ALWAYS, *(["--unshare-net"] if policy.gateway else []), "--chdir", str(folder)]
    finally:
        for each in sorted(set(made), reverse=True):
            _remove_if_empty(policy.checkout, str(each))


def _mount(source: Path, access: Access, at: Path) -> list[str]:
    if access == Access.NONE:
        return ["--tmpfs", str(at)] if at.is_dir() else ["--dev-bind", os.devnull, str(at)]
    writable = "--dev-bind" if at.is_relative_to("/dev") else "--bind"
    return [writable if access == Access.WRITE else "--ro-bind", str(source), str(at)]


def _unmounted_home(layers: Mapping[Path, Access]) -> list[Path]:
    home = Path.home().resolve()
    return [] if home == ROOT or access_in(layers, home) else [home]


def _links_to(path: Path) -> Iterator[Path]:
    """Yield each symbolic link on the way to a path, by the real path of the link itself."""
    reached, ahead, followed = "/", str(path).split("/")[::-1], 0
    while ahead and followed < _MAX_LINKS:
        step = os.path.normpath(os.path.join(reached, ahead.pop()))
        if os.path.islink(step):
            yield Path(step)
            target, followed = os.readlink(step), followed + 1
            step = "/" if target.startswith("/") else reached
            ahead += target.split("/")[::-1]
        reached = step


def _remove_if_empty(checkout: Path, name: str) -> None:
    path = checkout / name
    with suppress(OSError):
        if files.obstacle(checkout, name):
            return
        if files.is_regular(path) and not path.stat().st_size:
            path.unlink()
        else:
            path.rmdir()
