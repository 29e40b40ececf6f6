"""A contract's entry in `repos`, and the parsing of its address."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from mdauto import markup
from mdauto.run.repos.errors import RepoError
from mdauto.vocabulary import Reason

_HOST = r"(?P<host>\w[\w.-]*|\[[0-9a-fA-F:]+\])"
_URL = re.compile(
    rf"(?P<scheme>https?|ssh)://((?P<user>[^-:/][^:/]*)(:(?P<password>[^/]*))?@)?{_HOST}(?P<port>:\d{{1,5}})?"
    r"(?P<path>/[^@?#\s]+)"
)
_SCP_LIKE = re.compile(rf"(\w[\w.+-]*@)?{_HOST}:(?P<path>(?!//)[^-:@][^@]*)")
_ON_GITHUB = re.compile(r"\w[\w-]*/(?!\.+$)[\w.-]+", re.ASCII)
_FORMS = "Give an https or ssh URL, `git@host:owner/name`, `owner/name` for GitHub, or the path of a repository."


class Repo(NamedTuple):
    """One entry of a contract's `repos`."""

    url: str
    branch: str | None = None
    name: str | None = None
    pull_request: bool = False

    @property
    def folder_name(self) -> str:
        bare = without_credentials(self.url).rstrip("/").removesuffix(".git").rstrip("/")
        wanted = self.name or re.split("[/:]", bare)[-1]
        return re.sub(r"[^\w.-]+", "-", wanted).strip(".-")[:60] or "repo"


class Address(NamedTuple):
    """The parts of a repository's URL or path."""

    url: str  # for git's arguments, so without a password
    scheme: str
    path: str
    host: str = ""
    port: str = ""  # with its colon
    user: str = ""
    password: str = ""

    def __str__(self) -> str:
        return self.url if self.scheme == "file" else without_credentials(self.url)

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}{self.port}"


def without_credentials(url: str) -> str:
    """Return a URL without its user, password and query, also one too malformed to parse.

    A user's name goes too, as it is often a token.
    """
    return re.sub(r"^([\w+:]*://)?.*@", r"\1", url, flags=re.DOTALL).partition("?")[0]


def locate(repo: Repo, workspace: Path) -> Address:
    """Return a repository's address, or raise RepoError.

    Only known forms pass, so that git can take none for an option or a remote helper.
    """
    text = repo.url.strip()
    if text and text.isprintable():
        if found := _URL.fullmatch(text):
            return _from_url(found)
        if text.startswith("file://"):
            return _local(Path("/", unquote(text.removeprefix("file://").removeprefix("localhost/"))))
        if ":" not in text.partition("/")[0]:
            folder = workspace / os.path.expanduser(text)
            if _ON_GITHUB.fullmatch(text) and not os.path.isdir(folder):
                path = text.removesuffix(".git")
                return Address(f"https://github.com/{path}.git", "https", path, "github.com")
            return _local(folder)
        if found := _SCP_LIKE.fullmatch(text):
            return Address(text, "ssh", found["path"], found["host"].lower())
    raise RepoError(
        Reason.CONFIG, f"`{markup.one_line(without_credentials(text))}` is not a repository's address.", _FORMS
    )


def _from_url(found: re.Match[str]) -> Address:
    scheme, user, password, host, port, path = (
        found[part] or "" for part in ("scheme", "user", "password", "host", "port", "path")
    )
    named = f"{user}@" if user and (scheme == "ssh" or not password) else ""
    url = f"{scheme}://{named}{host}{port}{path}"
    return Address(url, scheme, path, host.lower(), port, unquote(user), unquote(password))


def _local(folder: Path) -> Address:
    path = os.path.realpath(folder)
    return Address(path, "file", path)
