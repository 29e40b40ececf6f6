"""Reading what earlier commits did, through GitPython."""

from collections.abc import Collection, Iterator, Mapping

from mdauto.workspace.git import objects
from mdauto.workspace.git.command import GitError
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import digest


def ask(repo: Repository, *args: str) -> str:
    """Run a git command through GitPython's wrapper, since `git.Repo` cannot open SHA-256 or reftable repositories."""
    import git  # slow, and most commands that load this module never ask

    try:
        return str(
            git.Git(repo.top).execute(repo.git.command(*args), env=repo.git.env | {"GIT_DIR": str(repo.git_dir)})
        )
    except git.GitCommandError as error:
        raise GitError(f"git {args[0]} failed: {error.stderr.strip()}") from None


def is_shallow_edge(repo: Repository, commit: str) -> bool:
    """Return whether the commit's parents were left out of this clone."""
    shallow = repo.common_dir / "shallow"
    return shallow.exists() and commit in shallow.read_text().split()


def changes_in(repo: Repository, commit: str, paths: Collection[str]) -> list[PageChange]:
    """Return what a commit did to these workspace paths."""
    parents = ask(repo, "log", "-1", "--format=%P", commit, "--").split()
    before, after = files_at(repo, parents[0] if parents else None, paths), files_at(repo, commit, paths)
    return [
        PageChange(path, before.get(path), after.get(path)) for path in paths if before.get(path) != after.get(path)
    ]


def files_at(repo: Repository, commit: str | None, paths: Collection[str]) -> dict[str, bytes]:
    entries = objects.tree_entries(repo.git, commit, [repo.full(path) for path in paths])
    oids = {repo.relative(name): entry.oid for name, entry in entries.items() if entry.mode in objects.REGULAR}
    blobs, conversions = dict(objects.read_blobs(repo.git, oids.values())), Conversions(repo, oids)
    return {path: conversions.readable(path, oid, blobs[oid]) for path, oid in oids.items()}


def files_in(repo: Repository, commit: str | None, folder: str) -> dict[str, bytes]:
    """Return the content of each file below a folder, by path."""
    paths = map(repo.relative, objects.tree_entries(repo.git, commit, [repo.full(folder)], "-r"))
    return files_at(repo, commit, list(paths))


def blobs_passed(repo: Repository, before: str, after: str) -> dict[str, list[str]]:
    """Return, by path, the blobs that came and went between two commits."""
    flags = ("-z", "--raw", "--no-abbrev", "--no-renames", "--no-relative", "--reverse", "--format=")
    records = [each for each in repo.git.records("log", *flags, after, f"^{before}", "--") if each.strip()]
    oids: dict[str, list[str]] = {}
    for facts, name in zip(records[::2], records[1::2], strict=True):
        oids.setdefault(repo.relative(name), []).append(facts.split()[3])
    return {path: its[:-1] for path, its in oids.items() if len(its) > 1}


def digests_of(repo: Repository, passed: Mapping[str, list[str]]) -> dict[str, list[str | None]]:
    """Return the digest of each of these blobs' contents. None stands for no file."""
    paths, conversions = {oid: path for path, its in passed.items() for oid in its}, Conversions(repo, passed)
    digests = {
        oid: digest(conversions.readable(paths[oid], oid, blob)) for oid, blob in objects.read_blobs(repo.git, paths)
    }
    return {path: list(map(digests.get, its)) for path, its in passed.items()}


def versions_of(repo: Repository, path: str, limit: int = 1000) -> Iterator[bytes]:
    """Return a file's committed contents, newest first."""
    if repo.head().commit:
        for commit in ask(repo, "rev-list", f"-{limit}", "HEAD", "--", repo.full(path)).split():
            yield from files_at(repo, commit, [path]).values()


def changing(repo: Repository, path: str) -> set[str]:
    """Return the commits on the branch that changed a file."""
    return set(ask(repo, "rev-list", "--full-history", "--ignore-missing", "HEAD", "--", repo.full(path)).split())


def is_ours(repo: Repository, commit: str) -> bool:
    """Return whether a commit is as mdauto made it. Amending, squashing or rebasing it changes its committer."""
    return ask(repo, "log", "-1", "--format=%ce", commit, "--") == objects.COMMITTER_EMAIL


def names_now(repo: Repository, commit: str, paths: Collection[str]) -> dict[str, str]:
    """Return what each of a commit's files is called at HEAD, through all the renames since."""
    flags = ("-z", "--reverse", "--topo-order", "--find-renames", "--diff-filter=R", "--name-status", "--format=")
    records = [
        each for each in repo.git.records("log", *flags, "--no-relative", f"{commit}..HEAD", "--") if each.strip()
    ]
    names = {path: path for path in paths}
    for old, new in zip(records[1::3], records[2::3], strict=True):
        names |= {path: repo.relative(new) for path, name in names.items() if repo.full(name) == old}
    return names
