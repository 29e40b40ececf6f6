"""Page changes as a patch that `git apply` takes, and back."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mdauto.workspace.git import objects
from mdauto.workspace.git.command import NO_FSMONITOR, Git
from mdauto.workspace.git.objects import Entry
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record.outcome import PageChange


@contextmanager
def _aside(repo: Repository, also_from: Path | None = None) -> Iterator[tuple[Git, Path]]:
    """Return a git that writes its objects elsewhere, so that no draft enters the person's repository."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as temporary:
        store = Path(temporary, "objects")
        (store / "info").mkdir(parents=True, exist_ok=True)
        others = [repo.common_dir / "objects", *([also_from] if also_from and also_from.is_dir() else [])]
        (store / "info/alternates").write_bytes(b"".join(bytes(folder) + b"\n" for folder in others))
        index = Path(temporary, "index")
        git = repo.git.using("core.splitIndex=false", NO_FSMONITOR, "core.quotePath=false")
        yield git.using(GIT_OBJECT_DIRECTORY=store, GIT_INDEX_FILE=index), index


def make(repo: Repository, changes: Sequence[PageChange]) -> bytes:
    """Return changes as a patch."""
    if not changes:
        return b""
    with _aside(repo) as (git, _):

        def commit(contents: dict[str, bytes | None]) -> str:
            present = {repo.full(path): content for path, content in contents.items() if content is not None}
            entries = {path: Entry(objects.FILE, objects.blob_id(c, repo.object_format)) for path, c in present.items()}
            return objects.write_commit(git, None, "", entries, present.values())

        before = commit({change.path: change.base for change in changes})
        after = commit({change.path: change.new for change in changes})
        return git.run("diff-tree", "-r", "-p", "--binary", "--full-index", "--no-renames", before, after)


def read(repo: Repository, patch: bytes, bases: Iterable[bytes], more_objects: Path) -> list[PageChange]:
    """Return a patch's changes as whole files, so that they can be merged.

    It names the blobs that it was made from, which are among `bases`, in the repository, or in `more_objects`.
    """
    with _aside(repo, more_objects) as (git, index):
        objects.write_commit(git, None, "", {}, bases)

        def contents() -> dict[str, bytes]:
            listed = (record.partition("\t") for record in git.records("ls-files", "-z", "--stage"))
            oids = {repo.relative(path): facts.split(" ")[1] for facts, _, path in listed}
            blobs = dict(objects.read_blobs(git, oids.values()))
            return {path: blobs.get(oid, b"") for path, oid in oids.items()}

        exact = ("--whitespace=nowarn", "--no-ignore-whitespace")
        git.run("apply", *exact, f"--build-fake-ancestor={index}", stdin=patch)
        before = contents()
        git.run("apply", *exact, "--cached", stdin=patch)
        after = contents()
    return [PageChange(path, before.get(path), after.get(path)) for path in sorted({*before, *after})]
