"""Notifications: each problem is sent once to each audience that asks for it, and so is its recovery."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from mdauto import clock, locks, markup
from mdauto.errors import AutoError
from mdauto.health import sources, weekly
from mdauto.health.audiences import Audience, Topic, audiences
from mdauto.health.audit import audit
from mdauto.health.codes import Code, Shown, is_shown
from mdauto.health.results import Audit
from mdauto.idle import inputs
from mdauto.run.follow_up import notify
from mdauto.run.request import Observer
from mdauto.run.review import queries
from mdauto.scheduling import children, due
from mdauto.tasks import digest
from mdauto.vocabulary import Status
from mdauto.workspace.db import follow_ups
from mdauto.workspace.db.notices import LAST_CHECK, NOTIFIED, Notified
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record import outputs
from mdauto.workspace.workspace import Workspace

_CHECK_EVERY = 15 * 60  # seconds, when nothing has run
_WEEK = timedelta(days=7)
_OVERDUE = (Code.STALE, Code.NEVER_RUN, Code.MISSED)
_MAX_LINES = 30


def send_notifications(workspace: Workspace, observer: Observer, *, only_if_due: bool = False) -> None:
    """Send each audience what is new to it, and turn a failure into a warning."""
    try:
        if workspace.has_audience and (not only_if_due or _is_due(workspace)):
            _send_news(workspace, observer)
    except (AutoError, OSError) as error:
        observer.warn(f"No notification could be sent: {error}")


def _is_due(workspace: Workspace) -> bool:
    """Return whether it is time for a tick that ran nothing to check for news."""
    last = LAST_CHECK.get(workspace.database) or 0
    with inputs.foreseen():
        inputs.wake_at(datetime.fromtimestamp(last + _CHECK_EVERY, UTC))
        return abs(clock.now().timestamp() - last) >= _CHECK_EVERY


def _send_news(workspace: Workspace, observer: Observer) -> None:
    """Audit the workspace, and send each audience what it has not yet been told."""
    with locks.wait_for(workspace.local / "notifying"):
        LAST_CHECK.set(workspace.database, clock.now().timestamp())
        found = audit(workspace, thorough=False)
        for audience in audiences(workspace):
            _notify(workspace, audience, found, observer)


def _is_catching_up(workspace: Workspace, slug: str) -> bool:
    """Return whether the automation is running, or is due and about to be started by the tick under way.

    After downtime, the first run to end must not raise the alarm about those that follow it.
    """
    if any(run.slug == slug for run in queries.running(workspace)):
        return True
    return (
        children.any_running(workspace)
        and due.decide_and_record(workspace, workspace.catalog.contract(slug)).request is not None
    )


def _causes(workspace: Workspace, found: Audit, audience: Audience, notified: list[str]) -> Iterator[tuple[str, str]]:
    """Yield a key and a line for each finding that the audience wants. The key lasts as long as the cause does."""
    for slug, finding in found.by_slug():
        topic = Topic.HELD if finding.code == Code.HELD else Topic.PROBLEMS
        if not (audience.wants(slug, topic) and is_shown(finding, Shown.IN_NOTICES)):
            continue
        detail = finding.run if finding.code in (Code.HELD, Code.PENDING) else ""
        if finding.code == Code.SOURCE_FAILING:
            detail = sources.source_of(finding)
        if finding.code == Code.BLOCKED:
            detail = finding.level
        if finding.code == Code.FAILING and finding.run:
            paused = any(each.paused for each in found.automations if each.slug == slug)
            detail = "paused" if paused else workspace.history.find(finding.run).reason
        # What fails, or has changed since its approval, falls behind: that is one cause under two names.
        errors = {other.code for owner, other in found.by_slug() if owner == slug and other.level == "error"}
        explained = errors & {Code.FAILING, Code.UNAPPROVED, Code.MISSED} - {finding.code}
        key = f"{slug or ''} {finding.code} {detail}"
        if (
            slug
            and finding.code in _OVERDUE
            and (explained or (key not in notified and _is_catching_up(workspace, slug)))
        ):
            continue
        yield key, f"{slug or 'Workspace'}: {finding.message} {finding.fix}"


def _results(workspace: Workspace, audience: Audience, since: float) -> dict[str, str]:
    """Return, by run and oldest first, a line for each that changed pages or has a digest worth reading."""
    history, start = workspace.history, datetime.fromtimestamp(since, UTC)
    with_digests = history.landed(Kind.TAKEN_IN, started_from=start, positive_metric=digest.ITEMS_METRIC)
    rendering = {contract.slug for contract in workspace.catalog.valid() if contract.render}
    paths = {
        run.run: f"{outputs.folder_of(run)}/{digest.attachment_name(run.run)}"
        for run in with_digests
        if run.slug in rendering
    }
    lines = {}
    for run in reversed(history.landed(Kind.NOT_TEST, started_from=start)):
        news = [f"its digest is at {paths[run.run]}"] if run.run in paths else []
        news += [f"changed {markup.some(run.changed)}"] if run.status == Status.PROMOTED else []
        if news and audience.wants(run.slug, Topic.PROMOTED):
            lines[run.run] = f"{run.slug}: {' and it '.join(news)}. {run.summary or ''}".strip()
    return lines


def _recoveries(found: Audit, before: Iterable[str], now: Iterable[str]) -> list[str]:
    """Return a line for each automation that had a problem among the causes `before`, and has none `now`."""
    had, has = ({key.split(" ")[0] for key in keys if f" {Code.HELD} " not in key} for keys in (before, now))
    active = {"", *(each.slug for each in found.automations if not each.paused)}
    return [f"{slug or 'Workspace'}: it has recovered." for slug in sorted((had - has) & active)]


def _new_audience(workspace: Workspace, now: float) -> Notified:
    """Return the record of a new audience, which is told of the run that has just ended and not of earlier ones."""
    newest = workspace.history.landed(limit=1)
    start = min([now, *(run.started_at.timestamp() for run in newest if now - run.finished_at.timestamp() < 60)])
    return Notified(causes=[], runs=[], since=start, report=now)


def _notify(workspace: Workspace, audience: Audience, found: Audit, observer: Observer) -> None:
    """Send an audience all that is new to it, in one message. If that fails, queue another try."""
    database, name, now = workspace.database, audience.name, clock.now().timestamp()
    failed = follow_ups.NOTIFICATIONS.all(database).get(name)
    if failed and not failed.is_due:
        return
    notified = NOTIFIED.get(database, name) or _new_audience(workspace, now)
    if clock.is_ahead(notified["since"]):
        notified["since"] = _new_audience(workspace, now)["since"]
    notified["report"] = min(notified["report"], now)  # a wrong clock may have dated either after now
    causes = dict(_causes(workspace, found, audience, notified["causes"]))
    results = _results(workspace, audience, max(notified["since"], now - _WEEK.total_seconds()))
    lines = [line for key, line in causes.items() if key not in notified["causes"]]
    lines += _recoveries(found, notified["causes"], causes)
    lines += [line for run, line in results.items() if run not in notified["runs"]]
    more = [f"And {len(lines) - _MAX_LINES} more: see `auto inbox`."] if len(lines) > _MAX_LINES else []
    parts = ["\n".join([*(markup.one_line(line, 600) for line in lines[:_MAX_LINES]), *more])]
    if audience.wants(None, Topic.REPORT) and now - notified["report"] >= _WEEK.total_seconds():
        notified["report"], summary = now, weekly.summary(workspace, _WEEK)
        parts += [] if weekly.is_all_off(summary) else [weekly.as_text(summary)]
    try:
        if body := "\n\n".join(filter(None, parts)):
            notify.send(workspace, audience.destination, body)
    except AutoError as error:
        if not failed:
            follow_ups.NOTIFICATIONS.enqueue(database, name, {})
        follow_ups.NOTIFICATIONS.postpone(database, name, str(error))
        NOTIFIED.add(database, notified, name)  # a new audience keeps its starting point
        observer.warn(f"{error.message} It will be tried again later.")
    else:
        follow_ups.NOTIFICATIONS.remove(database, name)
        notified["causes"], notified["runs"] = list(causes), list(results)
        NOTIFIED.set(database, notified, name)


def send_report(workspace: Workspace, summary: weekly.Summary) -> bool:
    """Send the summary to the audiences in auto.yaml. If every automation is off, send nothing and return False."""
    destinations = [audience.destination for audience in audiences(workspace) if None in audience.topics]
    if not destinations:
        raise AutoError("There is nobody to send it to.", "Set `notify` in auto.yaml.")
    failures = []
    for destination in [] if weekly.is_all_off(summary) else destinations:
        try:
            notify.send(workspace, destination, weekly.as_text(summary))
        except AutoError as error:  # the others still get it
            failures.append(error)
    if failures:
        raise AutoError(" ".join(error.message for error in failures), failures[0].fix)
    return not weekly.is_all_off(summary)
