"""The pool of scratch checkouts, which are reused since resetting one costs a twentieth of making one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from mdauto import files, limits, locks
from mdauto.errors import AutoError
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.scratch.checkout import Checkout
from mdauto.workspace.scratch.layout import layout_of

_ahead: dict[Repository, tuple[Checkout, locks.Lock]] = {}


def home_of(repo: Repository) -> Path:
    return files.cache_folder() / "checkouts" / digest(bytes(repo.git_dir / repo.prefix))[:16]


def named(repo: Repository, name: str, tree: Path | None = None) -> Checkout:
    """Return a checkout outside the pool, for a caller that sees to it that only one run uses it."""
    home = home_of(repo)
    return Checkout(repo, tree or home / name, repo.local / "checkouts" / home.name / name)


@contextmanager
def borrowed(repo: Repository, run: str, name: str | None = None) -> Iterator[Checkout]:
    """Borrow the first free checkout, or the one of that name once it is free."""
    checkout, lock = _first_free(repo) if name is None else (named(repo, name), None)
    user = _user_file(checkout)
    with lock or locks.wait_for(checkout.git_dir.with_suffix(".held")):
        if killed := files.read(user):
            from mdauto.integrations.process import reaper

            reaper.end_marked(killed.decode(errors="replace"))
            checkout.wipe()
        user.write_text(run)
        try:
            yield checkout
        finally:
            checkout.abandon_reset()
            if checkout.name.isdigit() and int(checkout.name) >= limits.SCRATCH_CHECKOUTS:
                checkout.wipe()
            user.unlink(missing_ok=True)


@contextmanager
def resetting_ahead(repo: Repository) -> Iterator[None]:
    """Have git reset a checkout to HEAD during the block, for the first run there that borrows one."""
    with suppress(AutoError, OSError):  # the run meets the same fault, and records it
        checkout, _ = _ahead[repo] = _first_free(repo)
        if not (checkout.is_new or _user_file(checkout).exists()):
            commit = repo.head().commit
            checkout.begin_reset(commit, layout_of(repo, commit), is_ahead=True)
    try:
        yield
    finally:
        if unused := _ahead.pop(repo, None):
            with unused[1]:
                unused[0].abandon_reset()


def _user_file(checkout: Checkout) -> Path:
    """Return the file that names the run in a checkout. It is left behind if that run is killed."""
    return checkout.git_dir.with_suffix(".user")


def _first_free(repo: Repository) -> tuple[Checkout, locks.Lock]:
    if repo in _ahead:
        return _ahead.pop(repo)
    checkouts = (named(repo, str(number)) for number in count())
    attempts = ((checkout, locks.attempt(checkout.git_dir.with_suffix(".held"))) for checkout in checkouts)
    return next((checkout, lock) for checkout, lock in attempts if lock)


def wipe_idle(repo: Repository, *, keep: int) -> None:
    """Delete the checkouts that no run is using, except the pool's first few."""
    for held in named(repo, "0").git_dir.parent.glob("*.held"):
        if not (held.stem.isdigit() and int(held.stem) < keep) and (lock := locks.attempt(held)):
            with lock:
                named(repo, held.stem).wipe()


def beside(checkout: Checkout) -> Path:
    """Return the folder for what a command needs outside its checkout, while it runs."""
    return checkout.tree.with_name(f"{checkout.tree.name}.beside")


def caches_of(repo: Repository) -> Path:
    """Return the folder that holds each automation's own cache, by slug."""
    return files.cache_folder() / "automations" / home_of(repo).name


def repos_cache() -> Path:
    """Return the folder that holds the bare copies of other repositories."""
    return files.cache_folder() / "repos"
