"""The audit of a workspace: each automation's checks, and those of the state, the schedulers and waiting work."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from mdauto import damage, files, markup, text
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, InvalidFile
from mdauto.events import attention
from mdauto.findings import Finding, error, warning
from mdauto.health import sources, sync_checks
from mdauto.health.audiences import audiences
from mdauto.health.checks import Checks
from mdauto.health.codes import Code
from mdauto.health.results import Audit, Audited
from mdauto.run.review import queries
from mdauto.scheduling import approval, backends, heartbeat
from mdauto.wiki import index
from mdauto.workspace import build_state
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.db import follow_ups, runs
from mdauto.workspace.git import objects
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.landing import index_block, ledgers
from mdauto.workspace.record import state
from mdauto.workspace.workspace import Workspace


class Checked(NamedTuple):
    """One automation's audit, with what the checks of the whole workspace need to know about it."""

    audited: Audited
    recurs: bool = False
    needs_a_scheduler: bool = False


def check(
    workspace: Workspace,
    contract: Contract,
    *,
    running: bool,
    thorough: bool,
    status: approval.ApprovalStatus | None = None,
) -> Checked:
    """Run the checks of one valid automation."""
    checks = Checks(workspace, contract, running=running, status=status)
    return Checked(checks.audited(thorough=thorough), checks.is_recurring, checks.needs_a_scheduler)


def audit(
    workspace: Workspace,
    *,
    thorough: bool = True,
    contracts: Mapping[str, Contract | InvalidFile] | None = None,
    known: Mapping[str, Checked] | None = None,
) -> Audit:
    """Audit the workspace, or only these `contracts`.

    Without `thorough`, the slow checks are left out. `known` has the results that need not be worked out again.
    """
    try:
        workspace.ledgers  # noqa: B018
    except InvalidFile as invalid:
        return Audit(_invalid(invalid), [Audited(slug, None, []) for slug in workspace.catalog.slugs()])
    with workspace.database.connected():
        return _audit(workspace, contracts or workspace.catalog.all(), known or {}, thorough=thorough)


def _audit(
    workspace: Workspace,
    contracts: Mapping[str, Contract | InvalidFile],
    known: Mapping[str, Checked],
    *,
    thorough: bool,
) -> Audit:
    workspace.history.refresh()
    result, running = Audit([], []), {run.slug for run in queries.running(workspace)}
    guide, scheduled = files.read(workspace.root / "AGENTS.md") or b"", False
    unchecked = [each for slug, each in contracts.items() if isinstance(each, Contract) and slug not in known]
    statuses = approval.statuses_of(workspace, unchecked)
    for slug, contract in contracts.items():
        if isinstance(contract, InvalidFile):
            result.automations.append(Audited(slug, None, _invalid(contract)))
            continue
        try:
            checked = known.get(slug) or check(
                workspace, contract, running=slug in running, thorough=thorough, status=statuses.get(slug)
            )
        except OSError as cause:
            unread = error(Code.INVALID, f"{cause.filename} cannot be read: {cause.strerror}.", "Make it readable.")
            checked = Checked(Audited(slug, None, [unread]))
        result.automations.append(checked.audited)
        checked.audited.findings.extend(sources.findings(workspace, contract, thorough=thorough))
        scheduled |= checked.needs_a_scheduler
        if checked.recurs and not any(name.encode() in guide for name in (f"{FOLDER}/{slug}.md", f"`{slug}`")):
            unlisted = warning(Code.UNLISTED, "It recurs, but AGENTS.md does not list it.", "Run `auto index`.")
            checked.audited.findings.append(unlisted)
    own = {each.slug: each.findings for each in result.automations}
    for owner, finding in (
        *_unproven(workspace),
        *_waiting(workspace),
        *_rules(workspace),
        *_schedulers(workspace, scheduled),
        *(_sync(workspace) if workspace.settings.sync else ()),
    ):
        if owner and owner not in own and owner not in workspace.catalog.slugs():
            result.findings.append(finding._replace(message=f"{owner} has no contract any more. {finding.message}"))
        else:
            own.get(owner or "", result.findings).append(finding)
    result.findings.extend(_follow_ups(workspace))
    result.findings.extend(_builds(workspace))
    result.findings.extend(_index(workspace) if thorough else ())
    fix = "Take from that file what you need, and delete it."
    result.findings.extend(warning(Code.SET_ASIDE, each.message, fix) for each in damage.listed(workspace.local))
    return result


def _sync(workspace: Workspace) -> Iterator[tuple[str | None, Finding]]:
    yield from ((None, finding) for finding in sync_checks.findings(workspace))
    yield from sync_checks.unpinned_rules(workspace)


def _invalid(invalid: InvalidFile) -> list[Finding]:
    return [error(Code.INVALID, str(problem).partition("\n  Fix: ")[0], problem.fix) for problem in invalid.problems]


def _unproven(workspace: Workspace) -> Iterator[tuple[str | None, Finding]]:
    """Yield an error for each run that state.json names, and whose commit, output or log entry is missing."""
    try:
        stored = workspace.state()
        named = {slug: state.keys_of(stored, slug) for slug in workspace.catalog.slugs()}
    except AutoError as damaged:
        yield None, error(Code.INVALID, damaged.message, damaged.fix)
        return
    repo, log = workspace.repo, files.read(workspace.root / workspace.log_path) or b""
    ids = {slug: str(keys["last_run_id"]) for slug, keys in named.items() if keys["last_run_id"]}
    workspace.history.refresh()  # after the state was read, so that a run which lands meanwhile is known
    landed = runs.outputs_of(workspace.database, ids)
    committed = objects.tree_entries(repo.git, repo.head().commit, [repo.full(output) for output, _ in landed.values()])
    for slug, run in ids.items():
        output, commit = landed.get(slug, (None, ""))
        if output is None:
            missing, fix = "commit", "Run `auto rebuild`."
        elif repo.full(output) not in committed or not os.path.exists(f"{workspace.root}/{output}"):
            missing, fix = "output", f"Run `git checkout {commit[:12]} -- {output}`, and commit."
        elif log.rfind(run.encode()) < 0 and run not in ledgers.rotated_runs(workspace):
            missing, fix = "log entry", "Run `auto rebuild`."
        else:
            continue
        message = f"The state names the run {markup.one_line(run)}, whose {missing} is missing."
        yield slug, error(Code.UNPROVEN, message, fix)


def _waiting(workspace: Workspace) -> Iterator[tuple[str | None, Finding]]:
    """Yield a warning for each run that is held, or is waiting to land."""
    for run in queries.awaiting_decision(workspace):
        fix = f"Read `auto show {run.run}`, then `auto accept {run.run}` or `auto reject {run.run}`."
        claims = markup.some([markup.one_line(each["text"], 60) for each in run.unsourced], 3)
        twin = f", since another machine's run {run.duplicate_of} did its work first" if run.duplicate_of else ""
        words = [f"The run {run.run} of {run.date} is held ({run.reason}){twin}.", run.summary]
        message = " ".join(filter(None, [*words, claims and f"No source found for: {claims}"]))
        yield run.slug, warning(Code.HELD, message, fix, run.run)
    for run in queries.pending(workspace):
        outcome = workspace.journal.read(run.run)
        cause, _, fix = ((outcome and outcome.waiting) or "Its runner was killed.").partition("\n  Fix: ")
        fix = f"{fix} The next tick or `auto index` lands it.".strip()
        yield run.slug, warning(Code.PENDING, f"The run {run.run} is waiting to land. {cause}", fix, run.run)


def _rules(workspace: Workspace) -> Iterator[tuple[str | None, Finding]]:
    """Yield the findings about rules: dead letters, failing channels, held actions, waiting events and notes."""
    for item in attention.items(workspace):
        level = error if item.code == Code.CHANNEL_FAILING else warning
        yield item.slug, level(item.code, item.message, item.fix, item.id)


def _builds(workspace: Workspace) -> Iterator[Finding]:
    """Yield a warning for each build that waits for a person, or has stalled."""
    kinds = {
        build_state.BuildStatus.WAITING: (Code.BUILD_WAITING, "waits for you"),
        build_state.BuildStatus.STALLED: (Code.BUILD_STALLED, "has stalled"),
    }
    for build in build_state.load_all(workspace):
        if build.status in kinds:
            code, words = kinds[build.status]
            cause = " ".join(build.questions) or build.message.partition("\n  Fix: ")[0]
            message = f"The build “{markup.one_line(build.request, 80)}” {words}. {markup.one_line(cause, 500)}"
            yield warning(code, message, f"Run {build.next_step} `auto build --discard {build.id}` drops it.", build.id)


def _schedulers(workspace: Workspace, needed: bool) -> Iterator[tuple[str | None, Finding]]:
    yield from backends.findings(workspace)
    if needed and not heartbeat.is_watched(workspace) and not backends.installed(workspace):
        fix = "Run `auto schedule install`, or keep `auto watch` running."
        yield None, warning(Code.NO_SCHEDULER, "No scheduler is installed for this workspace on this machine.", fix)


def _follow_ups(workspace: Workspace) -> Iterator[Finding]:
    """Yield a warning for each hook, publication or notification that keeps failing."""
    database, listening = workspace.database, {each.name for each in audiences(workspace)}
    undelivered = follow_ups.NOTIFICATIONS.all(database)
    errors = {
        Code.HOOK_FAILING: [each.error for each in follow_ups.HOOKS.all(database).values()],
        Code.PUBLISH_FAILING: [each.error for each in follow_ups.PUBLICATIONS.all(database).values()],
        Code.NOTIFY_FAILING: [each.error for name, each in undelivered.items() if name in listening],
    }
    for code, found in errors.items():
        for message in filter(None, found):
            cause, _, fix = message.partition("\n  Fix: ")
            yield warning(code, cause, fix or "Mend the cause. It is tried again by itself.")


def _index(workspace: Workspace) -> Iterator[Finding]:
    """Yield a warning if the committed index does not list the committed pages."""
    repo, path, commit = workspace.repo, workspace.index_path, workspace.repo.head().commit
    oids = [entry.oid for entry in objects.tree_entries(repo.git, commit, [repo.full(path)]).values()]
    with suppress(AutoError):
        blobs = [Conversions(repo, [path]).readable(path, *blob) for blob in objects.read_blobs(repo.git, oids)]
        committed = blobs[0] if blobs else b""
        if index_block.IndexBuilder(workspace, commit).edit(committed).lines != (
            text.block_of(committed, index.BLOCK) or b""
        ):
            yield warning(Code.INDEX_OUTDATED, f"{path} does not list the pages as they are now.", "Run `auto index`.")
