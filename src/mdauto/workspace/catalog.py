"""The contracts and settings on disk. Checking is slow to import, so its results are cached by digest."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from mdauto import limits
from mdauto.contract import model
from mdauto.contract.model import CLOUD, Contract
from mdauto.contract.settings import Settings
from mdauto.errors import AutoError, InvalidFile, Problem
from mdauto.workspace.db.cache import cached
from mdauto.workspace.db.database import Database
from mdauto.workspace.record import renames
from mdauto.workspace.record.receipt import digest

FOLDER = "automations"
SETTINGS = "auto.yaml"


class Catalog:
    """Reads contracts, each in this machine's variant. Finding out `runtimes` takes a git call, so it is asked late."""

    def __init__(self, root: Path, database: Database, runtimes: Callable[[], list[str]]) -> None:
        self._runtimes = runtimes
        self._root = root
        self._database = database

    def slugs(self) -> list[str]:
        with os.scandir(self._root / FOLDER) as entries:
            names = [entry.name for entry in entries if not entry.is_dir()]
        contracts = [name for name in names if name.endswith(".md") and not name.startswith(("_", "."))]
        return sorted(name.removesuffix(".md") for name in contracts if name.lower() != "readme.md")

    def all(self) -> dict[str, Contract | InvalidFile]:
        """Return every automation by slug. One broken contract never hides the others."""
        return {slug: self._here(checked) for slug, checked in self._all_checked().items()}

    def valid(self) -> list[Contract]:
        return [contract for contract in self.all().values() if isinstance(contract, Contract)]

    def valid_in_cloud(self) -> list[Contract]:
        """Return the valid contracts as a machine in the cloud has them, wherever this one is."""
        return [Contract.from_data(_variants(data)[-1]) for data in self._all_checked().values() if _variants(data)]

    def variants(self) -> list[Contract]:
        """Return each valid contract, followed by its cloud variant if it has one."""
        return [Contract.from_data(data) for checked in self._all_checked().values() for data in _variants(checked)]

    def contract(self, slug: str) -> Contract:
        path = f"{FOLDER}/{self.known(slug)}.md"
        contract = self._here(self._checked([path])[path])
        if isinstance(contract, InvalidFile):
            raise contract
        return contract

    def known(self, slug: str) -> str:
        """Return the slug that was meant, also when its file's name was typed."""
        slug, slugs = slug.removeprefix("./").removeprefix(f"{FOLDER}/").removesuffix(".md"), self.slugs()
        if slug in slugs:
            return slug
        if (now := renames.name_now(renames.on_disk(self._root), slug)) in slugs:
            raise AutoError(f"The automation {slug} has been renamed.", f"It is now called {now}.")
        from difflib import get_close_matches

        close = get_close_matches(slug.lower(), slugs, n=1)
        fix = f"Did you mean {close[0]}?" if close else "`auto list` shows what there is, and `auto new` adds one."
        raise AutoError(f"There is no automation {slug!r}: {FOLDER}/{slug}.md is not a contract here.", fix)

    def line_of(self, contract: Contract, key: str) -> int | None:
        for data in _variants(self._checked([contract.path])[contract.path]):
            if key in data.get("lines", ()) and Contract.from_data(data) == contract:
                return int(data["lines"][key])
        lines = (self._root / contract.path).read_bytes().splitlines()
        return next((number for number, line in enumerate(lines, 1) if line.lstrip().startswith(key.encode())), None)

    def settings(self) -> Settings:
        if not os.path.lexists(self._root / SETTINGS):
            if (self._root / "auto.yml").exists():
                raise InvalidFile([Problem("auto.yml", None, "This file is not read.", f"Rename it to {SETTINGS}.")])
            return Settings()
        checked = self._checked([SETTINGS])[SETTINGS]
        if isinstance(checked, list):
            raise InvalidFile([Problem(*problem) for problem in checked])
        return Settings.from_data(checked)

    def _here(self, checked: Any) -> Contract | InvalidFile:
        if isinstance(checked, list):
            return InvalidFile([Problem(*problem) for problem in checked])
        is_overridden = "in_cloud" in checked and CLOUD in self._runtimes()
        return Contract.from_data(checked["in_cloud"] if is_overridden else checked)

    def _all_checked(self) -> dict[str, Any]:
        paths = {slug: f"{FOLDER}/{slug}.md" for slug in self.slugs()}
        checked = self._checked(list(paths.values()))
        return {slug: checked[path] for slug, path in paths.items()}

    def _checked(self, paths: list[str]) -> dict[str, Any]:
        """Return each file's data, or the list of its problems."""
        contents, unreadable = {}, {}
        for path in paths:
            try:
                with open(f"{self._root}/{path}", "rb") as stream:
                    contents[path] = stream.read(min(os.fstat(stream.fileno()).st_size, limits.CONTRACT_BYTES + 1))
                path.encode()
            except (OSError, UnicodeError) as error:
                contents.pop(path, None)
                cause = error.strerror if isinstance(error, OSError) else "its name is not UTF-8"
                unreadable[path] = [Problem(path, None, f"It cannot be read: {cause}.", "Mend the file or remove it.")]
        rules = _rules_key()
        cache_keys = {path: f"{rules} {digest(content)}" for path, content in contents.items()}
        return cached(self._database, "checked", cache_keys, lambda missing: _check(missing, contents)) | unreadable


@cache
def _rules_key() -> int:
    """Return a number that changes whenever any of the code that checks a contract is installed or edited."""
    checker = os.path.dirname(model.__file__)
    newest, folders = 0, [os.path.dirname(checker), checker]  # the package's own modules, such as the limits
    for folder in folders:
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_file():
                    newest = max(newest, entry.stat().st_ctime_ns)
                elif folder.startswith(checker) and entry.name != "__pycache__":
                    folders.append(entry.path)
    return newest


def _check(paths: list[str], contents: Mapping[str, bytes]) -> dict[str, Any]:
    from mdauto.contract.checking import check_contract, check_settings

    results: dict[str, Any] = {}
    for path in paths:
        try:
            results[path] = (check_settings if path == SETTINGS else check_contract)(path, contents[path])
        except InvalidFile as error:
            results[path] = error.problems
    return results


def _variants(checked: Any) -> list[dict[str, Any]]:
    """Return a contract's data and that of its cloud variant, or nothing for an invalid file."""
    return [] if isinstance(checked, list) else list(filter(None, (checked, checked.get("in_cloud"))))
