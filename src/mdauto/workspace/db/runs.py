"""Reading the index of runs: named kinds of run, filters on their fields, and summaries."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime
from enum import Enum
from typing import NamedTuple, TypedDict

from mdauto.vocabulary import PASSING_HOLDS, SLEPT, Decision, Reason, RunTrigger, Status
from mdauto.workspace.db.database import Database
from mdauto.workspace.record.receipt import DECIDED_FIELDS, DecisionRecord, Receipt, Remarks

SKIP, DRY_RUN = 1, 2  # the values of the column `local`
# Where one machine has accepted a run and another rejected it, its change is in the pages, whichever came last.
_DECISION = """(SELECT decision FROM decisions WHERE decisions.run = runs.run
    ORDER BY decision = 'undone' DESC, decision = 'accepted' DESC LIMIT 1)"""
_REASON = _DECISION.replace("SELECT decision", "SELECT remarks")
_ACCEPTANCE = "(SELECT remarks FROM decisions WHERE decisions.run = runs.run AND decision = 'accepted')"
# The values of `DECIDED_FIELDS`.
_DECIDED = f"""CASE WHEN run IN (SELECT run FROM decisions) THEN json_array(json_extract({_REASON}, '$.reason'),
    json(json_extract({_ACCEPTANCE}, '$.turned_down')), json(json_extract({_ACCEPTANCE}, '$.edited'))) END"""
_LABELS = "(SELECT labels FROM labels WHERE labels.run = runs.run)"
_COMPARISON = "json_extract(receipt, '$.comparison')"
_COMPLETED = "status IN ('promoted', 'no-op', 'held') AND NOT test"
_DID_WORK = f"{_COMPLETED} AND reason IS NOT 'unchanged'"
_UNDECIDED = "status = 'held' AND NOT EXISTS (SELECT 1 FROM decisions WHERE decisions.run = runs.run)"
_SUPERSEDED_BY = """(SELECT newer.run FROM supersessions JOIN runs AS newer ON newer.run = supersessions.later
    WHERE supersessions.run = runs.run AND newer.position IS NOT NULL)"""
_AWAITS_DECISION = f"{_UNDECIDED} AND {_SUPERSEDED_BY} IS NULL"
_DID_NOTHING = "(status = 'no-op' AND json_extract(receipt, '$.brief') IS NOT 1) OR reason IS 'unchanged'"
_IS_ARCHIVED = f"json_extract({_LABELS}, '$.archived') IS 1"
_IS_NEWEST = f"""(json_extract(receipt, '$.trigger') = 'event' OR json_extract(receipt, '$.queue.taken') OR NOT EXISTS (
    SELECT 1 FROM runs AS newer WHERE slug = runs.slug AND position > runs.position AND {_DID_WORK}
    AND {_COMPARISON} IS NULL))"""


class Kind(Enum):
    """A named condition on a run. One that `when` found nothing for has the reason `unchanged` here."""

    ON_BRANCH = "position IS NOT NULL"
    COMMITTED = "NOT local"  # on any branch or clone
    SKIP = f"local AND local = {SKIP}"  # the first term lets SQLite use its index
    VISIBLE = "local OR position"
    LISTED = f"position OR local = {SKIP}"
    NOT_TEST = "NOT test"
    REPAIR = "test AND json_extract(receipt, '$.repair')"
    STARTED = "status != 'skipped'"
    ATTEMPTED = "status != 'skipped' OR reason = 'unchanged'"
    MAY_COST = "status != 'skipped' AND reason IS NOT 'unchanged'"
    NOT_FAILED = "status != 'failed'"
    NOT_TRANSIENT_FAILURE = "NOT (status = 'failed' AND reason IN ('network', 'rate-limit'))"
    NOT_STOPPED = "reason IS NOT 'stopped'"
    NOT_SLEPT = f"NOT (reason IS 'interrupted' AND json_extract(receipt, '$.summary') IS '{SLEPT}')"
    # The same rule as `Receipt.is_quiet`.
    NOT_QUIET = f"reason IS 'blocked' OR ({_AWAITS_DECISION}) OR NOT ({_DID_NOTHING} OR {_IS_ARCHIVED})"
    NOT_BARE = "json_extract(receipt, '$.bare') IS NOT 1"
    WORTH_READING = f"status != 'failed' AND reason IS NOT 'unchanged' AND NOT {_IS_ARCHIVED}"
    COMPLETED = _COMPLETED
    DID_WORK = _DID_WORK
    FRESHENS = f"({_COMPLETED}) OR reason = 'unchanged'"
    # The same rule as `Receipt.is_taken_in`.
    TAKEN_IN = f"{_DID_WORK} AND ((reason IS NULL AND {_COMPARISON} IS NULL) OR {_DECISION} IN ('accepted', 'undone'))"
    AWAITS_DECISION = _AWAITS_DECISION
    HELD_FOR_NOW = "reason IN ({})".format(", ".join(f"'{reason}'" for reason in PASSING_HOLDS))
    # No later run has had the chance to do its work again. One with an event or items has work of its own.
    NOT_REDONE = _IS_NEWEST
    HAS_MEMORY = "json_type(receipt, '$.memory') = 'object'"
    ACCEPTED = "run IN (SELECT run FROM decisions WHERE decision = 'accepted')"
    ACCEPTED_OFF_BRANCH = f"{ACCEPTED} AND +position IS NULL"  # the plus makes SQLite start from the few decisions
    # A person took it other than as it was, or said why.
    HAS_FEEDBACK = """run IN (SELECT run FROM decisions WHERE decision != 'accepted' OR json_extract(remarks, '$.local')
        OR coalesce(json_extract(remarks, '$.reason'), json_extract(remarks, '$.turned_down'),
            json_extract(remarks, '$.edited')) IS NOT NULL) AND json_extract(receipt, '$.repair') IS NOT 1"""
    CHANGED_PAGES = f"(status = 'promoted' OR {ACCEPTED}) AND json_extract(receipt, '$.repair') IS NOT 1"
    HAS_SLOT = "slot IS NOT NULL"
    HAS_NO_SLOT = "slot IS NULL"
    HAS_SOURCES = "json_extract(receipt, '$.sources') IS NOT NULL"
    HAS_QUEUE = "json_extract(receipt, '$.queue') IS NOT NULL"
    HAS_NO_QUEUE = "json_extract(receipt, '$.queue') IS NULL"
    HAS_METRICS = "json_type(receipt, '$.metrics') = 'object'"


class Filter(TypedDict, total=False):
    """Conditions on a run's fields. One that is None is left out. Times include their bounds."""

    run: str
    runs: Collection[str]
    run_prefix: str
    slug: str | None
    slugs: Collection[str] | None
    status: Status
    standing: str | None  # its decision, `superseded` or `blocked`, and else its status
    reason: Reason
    trigger: RunTrigger
    key: str | None
    other_key_than: str
    commit: str  # that holds the run, or a decision on it
    text: str | None  # as `run.review.search.prepared` gives it
    session: str | None
    comparison: str
    contract: str  # its digest
    positive_metric: str  # the name of a metric that is above 0
    started_from: datetime | None
    started_until: datetime | None
    slot: datetime
    slot_from: datetime
    slot_until: datetime
    after_position: int
    until_position: int
    landed_after: str  # a run's id
    started_before: str | None  # a run's id, for paging
    without_event: str  # the suffix of the id of the event that the run has not yet caused


_CONDITIONS = {
    **{name: f"{name} = ?" for name in ("run", "slug", "status", "reason", "key", "slot")},
    **{name: f"json_extract(receipt, '$.{name}') = ?" for name in ("trigger", "session", "comparison", "contract")},
    "run_prefix": "run >= ? AND run < ? || char(1114111)",
    "runs": "run IN (SELECT value FROM json_each(?))",
    "slugs": "slug IN (SELECT value FROM json_each(?))",
    "commit": "commit_id = ? OR run IN (SELECT run FROM decisions WHERE commit_id = ?)",
    "text": "run IN (SELECT run FROM texts WHERE instr(text, ?))",
    "standing": f"""coalesce({_DECISION}, CASE WHEN {_SUPERSEDED_BY} IS NOT NULL THEN 'superseded'
        WHEN reason = 'blocked' THEN reason END, status) = ?""",
    "other_key_than": "key IS NOT ?",
    "positive_metric": "json_extract(receipt, '$.metrics.' || ?) > 0",
    "started_from": "started >= ?",
    "started_until": "started <= ?",
    "slot_from": "slot >= ?",
    "slot_until": "slot <= ?",
    "after_position": "position > ?",
    "until_position": "position <= ?",
    "landed_after": "position > (SELECT position FROM runs WHERE run = ?)",
    "started_before": "(started, rowid) < (SELECT started, rowid FROM runs WHERE run = ?)",
    "without_event": "NOT EXISTS (SELECT 1 FROM events WHERE id = 'run:' || runs.run || ?)",
}


class Order(Enum):
    """Which runs come first: those that landed last, started last, or have the latest slot."""

    LANDED = "position DESC"
    STARTED = "started DESC, rowid DESC"
    SLOT = "slot DESC, rowid DESC"


def select(
    database: Database, kinds: Sequence[Kind], fields: Filter, order: Order, limit: int | None = None
) -> list[Receipt]:
    """Return the runs that are of all these kinds and fit the filter."""
    where, values = _where(kinds, fields)
    columns = f"receipt, slug, {_DECISION}, {_DECIDED}, {_SUPERSEDED_BY}, {_LABELS}"
    rows = database.query(
        f"SELECT {columns} FROM runs WHERE {where} ORDER BY {order.value} LIMIT ?", *values, limit or -1
    )
    return [
        Receipt.from_json(
            json.loads(stored)
            | {"slug": slug, "decision": decision, "superseded_by": later, "labels": labels and json.loads(labels)}
            | (dict(zip(DECIDED_FIELDS, json.loads(decided), strict=True)) if decided else {})
        )
        for stored, slug, decision, decided, later, labels in rows
    ]


def ids(database: Database, kinds: Sequence[Kind], fields: Filter, limit: int | None = None) -> set[str]:
    """Return the ids of the runs that `select` would, without parsing their receipts."""
    where, values = _where(kinds, fields)
    return {run for (run,) in database.query(f"SELECT run FROM runs WHERE {where} LIMIT ?", *values, limit or -1)}


def _where(kinds: Sequence[Kind], fields: Filter) -> tuple[str, list[object]]:
    given = {name: value for name, value in fields.items() if value is not None}
    terms = [*(kind.value for kind in kinds), *(_CONDITIONS[name] for name in given)]
    values = [_bound(value) for name, value in given.items() for _ in range(_CONDITIONS[name].count("?"))]
    return " AND ".join(f"({term})" for term in terms) or "1", values


def _bound(value: object) -> object:
    if isinstance(value, datetime):
        return value.timestamp()
    return json.dumps(list(value)) if isinstance(value, Collection) and not isinstance(value, str) else value


def slugs(database: Database) -> list[str]:
    """Return every slug that has had a run, with or without a contract now."""
    return [slug for (slug,) in database.query("SELECT DISTINCT slug FROM runs")]


def changed_by(database: Database, slugs: Collection[str]) -> set[str]:
    """Return the paths that the promoted and accepted runs of these slugs have changed."""
    query = f"""SELECT DISTINCT path.value FROM runs, json_each(receipt, '$.changed') AS path
        WHERE {_CONDITIONS["slugs"]} AND position IS NOT NULL AND (status = 'promoted' OR {Kind.ACCEPTED.value})"""
    return {path for (path,) in database.query(query, json.dumps(list(slugs)))}


def newest_position(database: Database) -> int:
    return int(database.query("SELECT ifnull(max(position), 0) FROM runs")[0][0])


def decisions(database: Database, run: str) -> dict[Decision, str]:
    """Return each decision on a run, with its commit."""
    rows = database.query("SELECT decision, commit_id FROM decisions WHERE run = ?", run)
    return {Decision(decision): commit for decision, commit in rows}


def decision_records(database: Database, runs: Collection[str]) -> list[DecisionRecord]:
    """Return the decisions on some runs, newest first."""
    query = (
        f"SELECT run, decision, commit_id, remarks FROM decisions WHERE {_CONDITIONS['runs']} ORDER BY position DESC"
    )
    return [
        DecisionRecord(run, Decision(decision), commit, Remarks.from_json(json.loads(remarks)))
        for run, decision, commit, remarks in database.query(query, _bound(runs))
    ]


def outputs_of(database: Database, runs: dict[str, str]) -> dict[str, tuple[str, str]]:
    """Return the output and the commit of each slug's run, where the branch has it."""
    query = """SELECT slug, json_extract(receipt, '$.output'), commit_id FROM json_each(?) AS asked CROSS JOIN runs
        WHERE run = asked.value AND +slug = asked.key AND +position IS NOT NULL"""
    return {slug: (output, commit) for slug, output, commit in database.query(query, json.dumps(runs))}


class RunSummary(NamedTuple):
    run: str
    status: str
    reason: str | None
    started: float
    decision: str | None = None
    superseded_by: str | None = None
    brief: bool = False


def recent(database: Database, slugs: list[str], limit: int) -> dict[str, list[RunSummary]]:
    """Return the newest landed runs of each slug, newest first, without parsing a receipt."""
    newest = "SELECT rowid FROM runs WHERE slug = asked.value AND position IS NOT NULL ORDER BY position DESC LIMIT ?"
    query = f"""SELECT slug, run, status, reason, started, {_DECISION}, {_SUPERSEDED_BY},
        json_extract(receipt, '$.brief') FROM json_each(?) AS asked CROSS JOIN runs
        WHERE runs.rowid IN ({newest}) ORDER BY position DESC"""
    found: dict[str, list[RunSummary]] = {slug: [] for slug in slugs}
    for slug, *fields in database.query(query, json.dumps(slugs), limit):
        found[slug].append(RunSummary(*fields))
    return found


def cost_by_slug(database: Database, start: datetime, end: datetime) -> dict[str, float | None]:
    """Return the dollars that each slug's runs cost in a period, or None where no run reported a cost."""
    query = """SELECT slug, sum(json_extract(receipt, '$.cost_usd')) FROM runs WHERE started BETWEEN ? AND ?
        GROUP BY +slug"""
    return dict(database.query(query, start.timestamp(), end.timestamp()))


def slugs_with_estimates(database: Database, start: datetime, end: datetime) -> set[str]:
    """Return the slugs of which a run in a period has an estimated cost."""
    query = "SELECT slug FROM runs WHERE started BETWEEN ? AND ? AND json_extract(receipt, '$.cost_estimated')"
    return {slug for (slug,) in database.query(query, start.timestamp(), end.timestamp())}


def cache_keys(database: Database, latest: float) -> dict[str, list[object]]:
    """Return, by slug, a value that changes as it gains or loses a run, or `latest` passes the start of one."""
    query = """SELECT slug, count(*), count(position), total(position), total(rowid), total(started > ?) FROM runs
        GROUP BY slug"""
    return {slug: key for slug, *key in database.query(query, latest)}
