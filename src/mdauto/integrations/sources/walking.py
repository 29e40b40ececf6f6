"""Finding the files that a folder or a glob stands for."""

import os
import re
from collections.abc import Callable, Container, Iterator, Sequence
from fnmatch import fnmatchcase

from mdauto.contract.targets import is_glob

_JUNK_FILE = re.compile(
    r"""\.git(?:keep)? | \.DS_Store | \._.* | \.Spotlight-V100 | \.fseventsd | \.[Tt]rash(?:es|-\d+)? | Icon\r
    | Thumbs\.db | [Dd]esktop\.ini | \.directory | \.nfs[0-9a-f]+ | \.fuse_hidden.* | __pycache__
    | \..*\.sw[a-p] | 4913 | \.\#.* | \#.*\# | ~\$.* | \.~lock\..* | \.goutputstream-.* | \.auto-.*\.tmp""",
    re.X | re.S,
)
_JUNK_ENDINGS = (".swo", ".swp", ".swx", "~", ".kate-swp", "___jb_tmp___", "___jb_old___", ".crswap", ".crdownload")


class Walk:
    """A search for files that reports the folders which it cannot read.

    Paths are spelled as the source spells them. Only a link that the source names leads into a folder.
    """

    def __init__(self, root: str, on_error: Callable[[str, OSError], None], known: Container[str] = ()) -> None:
        """`known` are paths that an earlier walk has found, which need no second look at their names."""
        self._root = root
        self._known = known
        self._on_error = on_error

    def below(self, folder: str) -> Iterator[str]:
        """Yield every file below a folder, but for the junk that editors and systems leave."""
        waiting = [folder]
        while waiting:
            for path, entry in self._entries(waiting.pop()):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(path)
                else:
                    yield path

    def matching(self, pattern: str) -> Iterator[str]:
        """Yield the files that a glob matches.

        `glob` cannot be used: its `**` follows link loops, and it hides errors.
        """
        return self._match("/" if pattern.startswith("/") else "", pattern.lstrip("/").split("/"))

    def _match(self, path: str, parts: Sequence[str]) -> Iterator[str]:
        if not parts:
            file = os.path.join(self._root, path)
            if os.path.isdir(file) and not os.path.islink(file.rstrip("/")):
                yield from self.below(path)
            else:
                yield path
            return
        part, rest = parts[0], parts[1:]
        if not is_glob(part):
            yield from self._match(path if part == "." else os.path.join(path, part), rest)
            return
        if part == "**" and rest:
            yield from self._match(path, rest)
        for child, entry in self._entries(path):
            if (entry.name.startswith(".") and not part.startswith(".")) or not fnmatchcase(entry.name, part):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from self._match(child, parts if part == "**" else rest)
            elif not rest:
                yield child
            elif part != "**" and entry.is_symlink() and os.path.isdir(entry.path):
                yield from self._match(child, rest)

    def _entries(self, folder: str) -> list[tuple[str, os.DirEntry[str]]]:
        try:
            with os.scandir(os.path.join(self._root, folder)) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self._on_error(folder, error)
            return []
        inside, known = os.path.join(folder, ""), self._known
        return [
            (path, entry)
            for entry in entries
            if (path := inside + entry.name) in known or not _is_junk(inside, entry.name)
        ]


def _is_junk(folder: str, name: str) -> bool:
    is_obsidians = name.startswith("workspace") and f"/{folder}".endswith("/.obsidian/")
    return bool(is_obsidians or name.endswith(_JUNK_ENDINGS) or _JUNK_FILE.fullmatch(name))
