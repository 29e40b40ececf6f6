"""Naming what the sandbox denied a command, with the line that would allow it."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mdauto import markup
from mdauto.integrations.process.policy import Access, access_in
from mdauto.run.confinement import Confinement
from mdauto.run.run import Obstacle, Run
from mdauto.workspace.workspace import ORIGIN

_REFUSED = re.compile(r"read-only file system|permission denied|operation not permitted", re.IGNORECASE)
_MISSING = re.compile(r"no such file|directory nonexistent|not found|can(no|')t (cd|open)", re.IGNORECASE)
_WRITING = re.compile(r"read-only file|cannot (create|touch|remove|move)|mkdir|writ(e|ing)", re.IGNORECASE)
_MAX_NAMED = 5


def found(run: Run, confinement: Confinement, said: str, hosts: Iterable[str]) -> list[Obstacle]:
    """Return the denials among these refused hosts, and in what a command said.

    No mechanism reports a path that it denied, so each path in an error is held against the policy.
    """
    obstacles = [_obstacle(run, "reach", host, "network", host) for host in hosts]
    for line in said.splitlines() if confinement.policy else ():
        if ORIGIN in line and _MISSING.search(line):
            fix = "If it is a copy of a built-in task, such as spend-review, replace `run` with `uses` and that name."
            obstacles.append(Obstacle("The sandbox hides the real workspace, which the script asked for.", fix))
        elif _REFUSED.search(line) or _MISSING.search(line):
            denied = (_of_path(run, confinement, line, name) for name in _paths_in(line))
            obstacles += filter(None, [next(filter(None, denied), None)])
    return list(dict.fromkeys(obstacles))[:_MAX_NAMED]


def _paths_in(line: str) -> Iterator[str]:
    """Yield what may be the path that an error is about: quoted text, then its clauses but for the program's name."""
    yield from reversed(re.findall(r"(?<!\w)['\"\u2018]([^'\"\u2019]+)['\"\u2019]", line))
    for clause in line.split(": ")[1:]:
        if path := re.search(r"(?:^| )(/.+|[^\s'\"]+/\S+$)", clause):
            yield path[1]


def _of_path(run: Run, confinement: Confinement, line: str, name: str) -> Obstacle | None:
    policy, repo = confinement.policy, run.workspace.repo
    if not policy or "\0" in name:
        return None
    path = Path(os.path.realpath(policy.checkout / repo.prefix / name))
    if path.is_relative_to(policy.checkout) or path.is_relative_to("/proc"):
        return None
    access, writes = access_in(policy.layers(), path), bool(_WRITING.search(line))
    if path.is_relative_to(repo.top) and not access:
        return _in_workspace(run, confinement, path, line)
    existing = next(each for each in (path, *path.parents) if os.path.exists(each))
    if access == Access.NONE and not writes and existing == path and os.access(path, os.R_OK):
        return _obstacle(run, "read", _spelt(path), "read", _spelt(path))
    was_refused = _REFUSED.search(line) or (writes and not access and existing in (path, path.parent))
    if access != Access.WRITE and was_refused and (writes or access) and os.access(existing, os.W_OK):
        return _obstacle(run, "write", _spelt(path), "write", _spelt(existing))
    return None


def _in_workspace(run: Run, confinement: Confinement, path: Path, line: str) -> Obstacle | None:
    name = os.path.relpath(path, run.workspace.root)
    is_covered = confinement.tree == run.workspace.repo.top
    assert confinement.policy
    is_copied = os.path.lexists(confinement.policy.checkout / run.workspace.repo.full(name))
    if os.path.exists(path) and not is_copied:
        return _obstacle(run, "read", name, "read", name)
    if is_covered or not _REFUSED.search(line):
        return None
    what = f"The sandbox did not let it open {markup.printable(name)} in the real workspace."
    return Obstacle(what, "Have it use that relative path, which is the checkout's copy.")


def _spelt(path: Path) -> str:
    home = Path.home().resolve()
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) else str(path)


def _obstacle(run: Run, verb: str, what: str, key: str, grant: str) -> Obstacle:
    """Return a denial whose fix is the contract's whole `sandbox` line, with what it grants already."""
    stated = {} if isinstance(run.contract.sandbox, bool) else run.contract.sandbox._asdict()
    grants = {name: list(values) for name, values in stated.items() if values or (name == "network" and values == ())}
    grants[key] = [*grants.get(key, ()), markup.printable(grant).replace("`", "")]
    line = ", ".join(f"{name}: {json.dumps(values, ensure_ascii=False)}" for name, values in grants.items())
    fix = f"To allow it, write `sandbox: {{{line}}}` in {run.contract.path}."
    return Obstacle(run.mask.text(f"The sandbox did not let it {verb} {markup.printable(what)}."), run.mask.text(fix))
