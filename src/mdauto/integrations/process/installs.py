"""Finding what installed programs need to be able to read, without opening the folders of the person's own files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mdauto import files

_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin")
# What lies beside such a folder in a prefix, a virtual environment or a version manager. Settings and tokens do too.
_PARTS = ("bin", "lib", "lib64", "libexec", "pyvenv.cfg", "versions", "version", "installs", "Cellar", "opt", "ssl")
_SYSTEM_FOLDERS = ("/usr/bin", "/usr/sbin")


def on_path(folders: Iterable[Path]) -> list[Path]:
    """Return these folders of programs, with what their programs and the links among them need."""
    found = []
    for folder in folders:
        if _is_shared(folder):
            continue
        found += [folder, *_prefix_of(Path(os.path.realpath(folder)))]
        with suppress(OSError):
            entries = () if os.path.realpath(folder) in _SYSTEM_FOLDERS else os.scandir(folder)
            for link in [entry.path for entry in entries if entry.is_symlink() and entry.is_file()]:
                if os.path.dirname(os.path.realpath(link)) not in _SYSTEM_FOLDERS:
                    found += of_program(Path(link))
    return list(dict.fromkeys(found))


def of_program(program: Path) -> list[Path]:
    """Return a program, and the package or prefix that it is installed in."""
    file = Path(os.path.realpath(program))
    if "node_modules" in file.parts:
        return [program, Path(*file.parts[: file.parts.index("node_modules") + 1])]
    return [program, *_prefix_of(file.parent)]


def of_command(argv: Sequence[Path]) -> list[Path]:
    """Return what a command needs: its program with the folder and interpreter of that, and the files that it names."""
    program, folder = argv[0], Path(os.path.realpath(argv[0])).parent
    found = [*of_program(program), *([] if _is_shared(folder) else [folder]), *filter(os.path.isfile, argv[1:])]
    with suppress(OSError, IndexError), program.open("rb") as stream:
        if (line := stream.readline(256)).startswith(b"#!"):
            found += of_program(Path(os.fsdecode(line[2:].split()[0])))
    return [path for path in found if path.is_absolute()]


def environments_in(folder: Path) -> list[Path]:
    """Return the virtual environments at the top of a folder, and those with a usual name one level down."""
    inner = [entry.path for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)]
    places = [f"{path}{name}" for path in inner for name in ("", "/.venv", "/venv")]
    return [Path(place) for place in places if os.path.isfile(f"{place}/pyvenv.cfg")]


def _prefix_of(folder: Path) -> Iterator[Path]:
    if folder.name not in _PROGRAM_FOLDERS:
        return
    prefix = folder.parent
    yield from (prefix / part for part in (_PARTS if not _is_shared(prefix) else ("lib", "lib64", "libexec")))
    if not _is_shared(prefix) and prefix.name != ".local":
        yield prefix / "share"
    for line in os.fsdecode(files.read_regular(prefix / "pyvenv.cfg", 4096) or b"").splitlines():
        key, _, base = (part.strip() for part in line.partition("="))
        if key == "home" and os.path.isabs(base):
            yield from (Path(base), Path(base).with_name("lib"), Path(base, "python3"))


def _is_shared(folder: Path) -> bool:
    """Return whether a folder holds far more than programs: the home folder, one above it, or the temp folder."""
    found = Path(os.path.realpath(folder))
    return Path.home().resolve().is_relative_to(found) or found == Path("/tmp")
