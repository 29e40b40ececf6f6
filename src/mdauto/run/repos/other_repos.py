"""The steps of a run for `repos`: cloning them, and bringing their edits back as attachments and pull requests."""

import json
from pathlib import Path

from mdauto import files, limits, markup
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, RunFailure
from mdauto.run import repos
from mdauto.run.prepare import RunInputs
from mdauto.run.run import CONTEXT, Run
from mdauto.vocabulary import Reason
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.scratch import pool
from mdauto.workspace.scratch.checkout import RUN_FOLDER, Checkout

_FOLDER = f"{RUN_FOLDER}/repos"
_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")


def listed(contract: Contract) -> dict[str, repos.Repo]:
    """Return a contract's repositories, by the name of the folder that each is cloned into."""
    named = [repos.Repo(entry) if isinstance(entry, str) else repos.Repo(*entry) for entry in contract.repos]
    by_folder = {repo.folder_name: repo for repo in named}
    if len(set(map(str.casefold, by_folder))) < len(named):
        raise AutoError("Two of `repos` would be cloned into the same folder.", "Give one of them a `name`.")
    return by_folder


def token_name(secret_names: list[str] | tuple[str, ...]) -> str | None:
    """Return the name of the secret that holds the GitHub token, if it is among these."""
    return next((name for name in _TOKENS if name in secret_names), None)


def clone_all(run: Run, inputs: RunInputs, checkout: Checkout) -> list[str]:
    """Clone each repository into the run's checkout, list the folders in its context file, and return them."""
    name = token_name(run.contract.secrets)
    token = run.secrets([name])[name] if name else None
    for folder, repo in listed(run.contract).items():
        run.observer.stage(f"Cloning {folder}")
        inputs.clones[folder] = repos.clone(
            repo,
            workspace=run.workspace.root,
            cache=pool.repos_cache(),
            into=checkout.root / _FOLDER / folder,
            timeout=run.contract.timeout,
            token=token,
            commit=inputs.clones.get(folder),  # every attempt, and every side of a comparison, starts from the same
        )
    folders = [f"{_FOLDER}/{folder}" for folder in inputs.clones]
    context = checkout.root / CONTEXT
    context.write_text(json.dumps(json.loads(context.read_bytes()) | {"repos": folders}, indent=2) + "\n")
    return folders


def collect(run: Run, inputs: RunInputs, checkout: Checkout) -> None:
    """Attach each repository's edits to the run as a patch, and note the pull requests to be opened."""
    for folder, repo in listed(run.contract).items():
        base, clone = inputs.clones[folder], checkout.root / _FOLDER / folder
        patch = repos.changes(repo, workspace=run.workspace.root, cache=pool.repos_cache(), folder=clone, base=base)
        if secret := run.mask.secret_in(patch) or _secret_in_binary(run, clone, patch):
            raise RunFailure(Reason.LOGIC, f"The edits to {folder} would contain the value of the secret {secret}.")
        if not patch:
            continue
        name = f"{folder}.patch"
        while name in run.outcome.attachments:  # the run has attached a file of that name itself
            name = f"repo-{name}"
        run.outcome.attachments[name] = run.mask.content(patch)
        if run.outcome.attachments[name] != patch:
            files.replace(unmasked_patch(run.folder, name), patch)
        note = f"The edits to {markup.inline(folder)} are attached as a patch."
        if repo.pull_request:
            adds = _undeclared_added(run, patch)
            run.outcome.publications.append({"repo": list(repo), "base": base, "patch": name, "adds": adds})
            note += f" {_pull_request_note(run)}"
        run.note(note)


def unmasked_patch(run_folder: Path, name: str) -> Path:
    """Return where a patch is kept on this machine, if its attachment had to be masked."""
    return run_folder / f"unmasked-{name}"


def _undeclared_added(run: Run, patch: bytes) -> str | None:
    """Return what kind of password or token a patch adds, if any."""
    lines = patch.splitlines(keepends=True)
    new, old = (b"".join(line[1:] for line in lines if line[:1] in marks) for marks in (b"+", b"- "))
    return next((found.what for found in run.mask.undeclared_in(new, old)), None)


def _pull_request_note(run: Run) -> str:
    if run.receipt.test or run.receipt.dry_run:
        return f"A {'dry' if run.receipt.dry_run else 'test'} run opens no pull request."
    branch = branch_of(run.outcome)
    return f"They go to a draft pull request from `{branch}`, unless the run fails, or is held and not accepted."


def _secret_in_binary(run: Run, clone: Path, patch: bytes) -> str | None:
    """Return the name of a secret in the clone's files, if the patch has a binary one.

    A patch compresses binary files, so those must be read where they lie.
    """
    if not run.mask or b"\nGIT binary patch\n" not in patch:
        return None
    contents = (files.read_regular(clone / name, limits.CHANGE_BYTES) or b"" for name in files.walk(clone))
    return next(filter(None, map(run.mask.secret_in, contents)), None)


def branch_of(outcome: Outcome) -> str:
    """Return the branch that a run's edits are pushed to."""
    return f"auto/{outcome.receipt.slug}/{outcome.receipt.run}"
