"""Where a runner installs mdauto from. A bare name is never used: on PyPI, `mdauto` would be somebody else's."""

import json
import re
import tomllib
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mdauto.errors import AutoError
from mdauto.workspace.git.repository import Repository

SECRET = "secret:"
_FIX = (
    "Name it with --from: git+https://HOST/PATH@COMMIT, the https address of a wheel, a wheel or folder in this "
    "repository, or secret:NAME for an address that holds a login."
)


def parse(repo: Repository, typed: str) -> str:
    """Check what a person typed for `--from`, and return it as a runner needs it.

    A path is relative to the workspace, and comes back relative to the top of the repository.
    """
    typed = typed.strip()
    if re.fullmatch(f"{SECRET}[A-Za-z_][A-Za-z0-9_]*", typed) or _is_public_address(typed):
        return typed
    if ":" in typed or "@" in typed:  # not quoted, as it may hold a login
        raise AutoError("A runner cannot install from that: an address must be https, with no login in it.", _FIX)
    if path := _in_repository(repo, repo.root / typed):
        return path
    raise AutoError(f"{typed!r} is neither mdauto's source nor its wheel, in this repository.", _FIX)


def detect(repo: Repository) -> str:
    """Return this repository if it is mdauto's own, else the place that this copy came from (PEP 610)."""
    if path := _in_repository(repo, repo.top):
        return path
    origin = {}
    with suppress(PackageNotFoundError):
        origin = json.loads(distribution("mdauto").read_text("direct_url.json") or "{}")
    url, folder = origin.get("url", ""), origin.get("subdirectory", "")
    if url.startswith("file:") and (path := _in_repository(repo, Path(unquote(urlsplit(url).path), folder))):
        return path
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    sha256 = origin.get("archive_info", {}).get("hashes", {}).get("sha256")
    details = "&".join(f"{name}={value}" for name, value in (("sha256", sha256), ("subdirectory", folder)) if value)
    if _is_public_address(address := f"{url}#{details}".removesuffix("#")):
        return str(address)
    raise AutoError("mdauto is not on PyPI, and this copy came from no place that a runner can reach.", _FIX)


def _is_public_address(text: str) -> bool:
    return bool(re.fullmatch(r"(git\+)?https://[^\s/@]+/\S+", text))


def _in_repository(repo: Repository, place: Path) -> str | None:
    place, top = place.resolve(), repo.top.resolve()
    if not place.is_relative_to(top) or not _is_mdauto(place):
        return None
    return f"./{place.relative_to(top)}".removesuffix("/.")  # without the dot, pip would take it for a name


def _is_mdauto(place: Path) -> bool:
    with suppress(OSError, ValueError):
        if place.is_file():
            return bool(re.fullmatch(r"mdauto-.+\.(whl|tar\.gz)", place.name))
        project = tomllib.loads((place / "pyproject.toml").read_text("utf-8-sig")).get("project", {})
        return bool(project.get("name") == "mdauto")
    return False
