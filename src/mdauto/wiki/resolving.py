"""Which file a link leads to. Paths are normalised, and all start at one folder, which is `.`."""

import posixpath
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from unicodedata import normalize

from mdauto.contract.targets import fold

_SUFFIXES = (".md", "", ".markdown")


def join(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def is_inside(path: str, *folders: str) -> bool:
    for folder in folders:  # noqa: SIM110  # a generator would triple the cost of what runs for each link
        if folder in (".", path) or path.startswith(f"{folder}/"):
            return True
    return False


def _beside(source: str, target: str) -> str:
    """Return the path of a target from a file's folder."""
    way, slash, name = target.rpartition("/")
    if name in ("", ".", ".."):
        return join(posixpath.dirname(source), target)
    return _folder(source.rpartition("/")[0], way + slash) + name


@lru_cache(maxsize=100_000)
def _folder(start: str, way: str) -> str:
    return f"{join(start, way)}/".removeprefix("./")


def literal_path(source: str, target: str) -> str:
    """Return where a link points if it is taken as GitHub takes it."""
    return join(target.lstrip("/")) if target.startswith("/") else _beside(source, target)


class Resolver:
    """Finds files by Obsidian's rules or by GitHub's. `roots` are where a vault's paths start, the likeliest first."""

    def __init__(self, paths: Iterable[str], roots: Sequence[str], *, is_closed: bool = False) -> None:
        """No name finds a file in a hidden folder, such as `.trash`, or with `is_closed` one outside the roots."""
        self._paths = dict.fromkeys(paths)
        self._roots = roots
        self._by_name: dict[str, list[str]] = {}
        self._is_closed = is_closed
        is_in_sight = cache(self._is_in_sight)
        for path in self._paths:
            folder, _, name = path.rpartition("/")
            if is_in_sight(folder):
                self._by_name.setdefault(fold(name), []).append(path)
        self._endings: dict[str, list[str]] = {}

    def _is_in_sight(self, folder: str) -> bool:
        root = next((root for root in self._roots if is_inside(folder, root)), None)
        inside = folder if root in (None, ".") else folder.removeprefix(str(root))
        return "/." not in f"/{inside}" and not (root is None and self._is_closed)

    def by_name(self, source: str, target: str) -> list[str]:
        """Return the file that Obsidian opens, followed by any others that the name fits as well.

        Letter case is ignored. A path from the vault's root comes first, then one from the page, then any ending.
        """
        _, slash, name = fold(target).rpartition("/")
        for suffix in _SUFFIXES:
            named = self._by_name.get(name + suffix)
            if not named:
                continue
            if len(named) == 1 and not slash:
                if "." in self._roots or is_inside(named[0], *self._roots):
                    return named
            elif found := self._among_several(source, target + suffix):
                return found
        return []

    def _among_several(self, source: str, target: str) -> list[str]:
        if target.startswith(("./", "../")) and (exact := _beside(source, target)) in self._paths:
            return [exact]
        folder = posixpath.dirname(source)
        starts = [folder] if target.startswith(("./", "../")) else self._roots
        for start in [*starts, "." if target.startswith("/") else folder]:
            exact = join(start, target.lstrip("/"))
            if alike := self._by_folded_path.get(fold(exact)):
                return [exact] if exact in alike else alike[:1]
        ending = f"/{fold(target)}"
        if ending not in self._endings:
            named = self._by_name[ending.rpartition("/")[2]]
            fitting = [path for path in named if fold(path).endswith(ending) and is_inside(path, *self._roots)]
            fitting.sort(key=lambda path: (not is_inside(path, self._roots[0]), len(path), path))
            self._endings[ending] = fitting
        return sorted(self._endings[ending], key=lambda path: not path.startswith(f"{folder}/"))

    def by_path(self, source: str, target: str) -> list[str]:
        """Return the file or folder that GitHub or a site builder opens, if there is one."""
        places = [literal_path(source, target)]
        if places[0] in self._paths:
            return places
        places += [join(self._roots[0], target.lstrip("/"))] if target.startswith("/") else []
        spelt = (normalize("NFC", place + suffix) for place in places for suffix in ("", ".md"))
        return next(([self._exactly[path]] for path in spelt if path in self._exactly), [])

    @cached_property
    def _by_folded_path(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in sorted(self._paths):
            found.setdefault(fold(path), []).append(path)
        return found

    @cached_property
    def _exactly(self) -> dict[str, str]:
        folders = {"."}
        for path in self._paths:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return {normalize("NFC", path): path for path in (*folders, *self._paths)}
