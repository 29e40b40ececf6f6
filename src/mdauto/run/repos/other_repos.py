"""`repos`: cloned for the run, and their edits brought back as attachments and pull requests."""

import json
from pathlib import Path
from typing import Any

from mdauto import files, limits, locks, markup
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.integrations import secrets
from mdauto.run import repos
from mdauto.run.follow_up import debts
from mdauto.run.follow_up.close_out import PUBLICATIONS
from mdauto.run.judge.result import Unusable
from mdauto.run.prepare import RunInputs
from mdauto.run.request import Observer
from mdauto.run.run import CONTEXT, Run
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.scratch import pool
from mdauto.workspace.scratch.checkout import RUN_FOLDER, Checkout
from mdauto.workspace.workspace import Workspace

_FOLDER = f"{RUN_FOLDER}/repos"
_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")


def listed(contract: Contract) -> dict[str, repos.Repo]:
    named = [repos.Repo(entry) if isinstance(entry, str) else repos.Repo(*entry) for entry in contract.repos]
    by_folder = {repo.folder_name: repo for repo in named}
    if len(set(map(str.casefold, by_folder))) < len(named):
        raise AutoError("Two of `repos` would be cloned into the same folder.", "Give one of them a `name`.")
    return by_folder


def _cache() -> Path:
    return pool.cache_folder() / "repos"


def _token_name(secret_names: list[str] | tuple[str, ...]) -> str | None:
    return next((name for name in _TOKENS if name in secret_names), None)


def clone_all(run: Run, inputs: RunInputs, checkout: Checkout) -> list[str]:
    name = _token_name(run.contract.secrets)
    token = run.secrets([name])[name] if name else None
    for folder, repo in listed(run.contract).items():
        run.observer.stage(f"Cloning {folder}")
        inputs.clones[folder] = repos.clone(
            repo,
            workspace=run.workspace.root,
            cache=_cache(),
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
    for folder, repo in listed(run.contract).items():
        base, clone = inputs.clones[folder], checkout.root / _FOLDER / folder
        patch = repos.changes(repo, workspace=run.workspace.root, cache=_cache(), folder=clone, base=base)
        if secret := run.mask.secret_in(patch) or _secret_in_binary(run, clone, patch):
            raise Unusable(f"The edits to {folder} would contain the value of the secret {secret}.")
        if not patch:
            continue
        name = f"{folder}.patch"
        while name in run.outcome.attachments:  # the run has attached a file of that name itself
            name = f"repo-{name}"
        run.outcome.attachments[name] = patch
        news = f"The edits to {markup.inline(folder)} are attached as a patch."
        if repo.pull_request:
            run.outcome.publications.append({"repo": list(repo), "base": base, "patch": name})
            news += f" {_what_follows(run)}"
        run.note(news)


def _what_follows(run: Run) -> str:
    if run.receipt.test or run.receipt.dry_run:
        return f"A {'dry' if run.receipt.dry_run else 'test'} run opens no pull request."
    branch = _branch(run.outcome)
    return f"They go to a draft pull request from `{branch}`, unless the run fails, or is held and not accepted."


def _secret_in_binary(run: Run, clone: Path, patch: bytes) -> str | None:
    """A patch compresses binary files, so those must be read where they lie."""
    if not run.mask or b"\nGIT binary patch\n" not in patch:
        return None
    contents = (files.read_regular(clone / name, limits.CHANGE_BYTES) or b"" for name in files.walk(clone))
    return next(filter(None, map(run.mask.secret_in, contents)), None)


def _branch(outcome: Outcome) -> str:
    return f"auto/{outcome.receipt.slug}/{outcome.receipt.run}"


def keep(workspace: Workspace, outcome: Outcome, *, released: bool) -> None:
    """Note the pull requests that a landed run owes. A held run's wait for `accept`."""
    receipt = outcome.receipt
    for number, publication in enumerate(outcome.publications):
        patch = workspace.journal.folder(receipt.run) / f"publication-{number}.patch"
        files.replace(patch, outcome.attachments[publication["patch"]])
        owed = {
            **publication,
            "patch": patch.name,
            "run": receipt.run,
            "branch": _branch(outcome),
            "title": markup.one_line(receipt.summary or outcome.contract["title"], 72),
            "body": f"{outcome.report[:30_000]}\n\nFrom the run `{receipt.run}` of `{receipt.slug}`.",
            "token": _token_name(outcome.contract["secrets"]),
            "timeout": outcome.contract["timeout"],
            "released": released,
            **debts.NEW,
        }
        workspace.database.set_fact(f"{PUBLICATIONS}{receipt.run}/{number}", owed)


def publish_released(workspace: Workspace, observer: Observer) -> None:
    with locks.wait_for(workspace.local / "publishing"):
        for name, owed in workspace.database.facts(PUBLICATIONS).items():
            if not owed["released"] or not debts.is_due(owed):
                continue
            observer.stage(f"Pushing {owed['branch']}")
            try:
                result = _publish(workspace, owed)
            except AutoError as error:
                observer.warn(f"{owed['branch']} is not published yet, and will be tried again later. {error}")
                workspace.database.set_fact(PUBLICATIONS + name, debts.postponed(owed, str(error)))
            else:
                workspace.database.set_fact(PUBLICATIONS + name, None)
                observer.tell(f"Pull request: {result}" if result.startswith(("https://", "http://")) else result)


def _publish(workspace: Workspace, owed: dict[str, Any]) -> str:
    return repos.publish(
        repos.Repo(*owed["repo"]),
        workspace=workspace.root,
        cache=_cache(),
        patch=(workspace.journal.folder(owed["run"]) / owed["patch"]).read_bytes(),
        token=secrets.resolve([owed["token"]])[owed["token"]] if owed["token"] else None,
        **{key: owed[key] for key in ("base", "branch", "title", "body", "timeout")},
    )
