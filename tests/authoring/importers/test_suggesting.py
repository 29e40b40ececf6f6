import random
import shlex
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from mdauto import clock
from mdauto.authoring.importers import suggest as suggesting
from mdauto.authoring.importers.rhythm import rhythm_of
from mdauto.contract.schedule import Timetable
from mdauto.workspace.workspace import Workspace

NOW = datetime(2027, 6, 16, 12, tzinfo=UTC)  # a Wednesday
DAYS = [NOW.replace(hour=9, minute=10) - timedelta(days=ago) for ago in range(199, 0, -1)]
MONDAYS = [day for day in DAYS if day.weekday() == 0][-9:]


def commit_all(desk, edits, message="Edit"):
    """`edits` are pairs of a moment and the paths that were committed then."""
    stream = ""
    for number, (moment, paths) in enumerate(sorted(edits)):
        stream += f"commit refs/heads/main\ncommitter Owner <owner@example.invalid> {int(moment.timestamp())} +0000\n"
        stream += f"data <<END\n{message}\nEND\n" + ("" if number else f"from {desk.head()}\n")
        for path in paths:
            stream += f"M 644 inline {desk.root.relative_to(desk.top) / path}\ndata <<END\n{moment}\nEND\n"
    subprocess.run(["git", "fast-import", "--quiet"], cwd=desk.root, env=desk.env, input=stream.encode(), check=True)
    desk.git("reset", "--hard", "--quiet")


@pytest.fixture
def suggest(monkeypatch):
    monkeypatch.setattr(clock, "local_now", lambda _zone: NOW)
    return lambda desk: suggesting.suggestions(Workspace(desk.root))


@pytest.mark.parametrize(
    ("moments", "schedule"),
    [
        (DAYS[-30:], "daily at 9:00"),
        ([day for day in DAYS[-30:-3] + DAYS[-2:] if day.weekday() < 5], "weekdays at 9:00"),
        (MONDAYS[-6:], "weekly on monday at 9:00"),
        (MONDAYS[:4] + MONDAYS[5:], "weekly on monday at 9:00"),
        ([day for day in DAYS if day.day == 2 + day.month % 3], "monthly on 3rd at 9:00"),
        ([day - timedelta(days=1) for day in DAYS if day.day == 1], "monthly on 31st at 9:00"),
    ],
)
def test_rhythms(moments, schedule):
    assert rhythm_of(moments, NOW.date()).schedule == schedule
    assert Timetable.parse([schedule], UTC).by_clock


@pytest.mark.parametrize("moments", [MONDAYS[-4:], MONDAYS[:-2], DAYS[:-4], MONDAYS + DAYS[::3]])
def test_a_short_ended_or_blurred_rhythm_is_none(moments):
    assert rhythm_of(moments, NOW.date()) is None


@pytest.mark.parametrize("chance", [0.03, 0.1, 0.2, 0.35])
def test_random_editing_has_no_rhythm(chance):
    dice = random.Random(1)
    pages = [[day for day in DAYS if dice.random() < chance] for _ in range(500)]
    assert not any(rhythm_of(moments, NOW.date()) for moments in pages)


def test_pages_that_go_together_make_one_suggestion_among_random_edits(make_desk, suggest):
    desk, dice, pages = make_desk(folder="notes"), random.Random(2), ("wiki/it's due.md", "wiki/prices.md")
    noise = [(day + timedelta(hours=hour), [f"wiki/{dice.randrange(30)}.md"]) for day in DAYS for hour in (1, 2, 3)]
    commit_all(desk, [*noise, *((day, list(pages)) for day in MONDAYS)])
    [found] = suggest(desk)
    assert (found.pages, found.schedule) == (pages, "weekly on monday at 9:00")
    assert "8 of the last 8 Mondays" in found.evidence
    _, build, request = shlex.split(found.command)
    assert build == "build"
    assert pages[0] in request


@pytest.mark.parametrize(
    ("name", "series"),
    [
        ("wiki/log/%Y-%m-%d %A.md", "wiki/log/*.md"),
        ("wiki/%Y/%m/review-%Y%m%d.md", "wiki/**/review-*.md"),
        ("wiki/weeks/%G-W%V.md", "wiki/weeks/*.md"),
    ],
)
def test_dated_files_count_as_one_page(desk, suggest, name, series):
    commit_all(desk, [(day, [day.strftime(name)]) for day in MONDAYS])
    assert [found.pages for found in suggest(desk)] == [(series,)]


@pytest.mark.parametrize("trailer", ["Auto-Run", "Auto-Decision", "Auto-Upkeep"])
def test_the_runners_commits_do_not_count(desk, suggest, trailer):
    commit_all(desk, [(day, ["wiki/prices.md"]) for day in MONDAYS], f"Edit\n\n{trailer}: x")
    assert suggest(desk) == []


def test_bulk_commits_targets_ledgers_and_autosaves_do_not_count(desk, suggest):
    desk.automation(wiki_targets=["wiki/kept/"])
    bulk = [(day, [f"wiki/{number}.md" for number in range(20)]) for day in MONDAYS]
    owned = [(day + timedelta(hours=1), ["wiki/kept/a.md", "wiki/log.md"]) for day in MONDAYS]
    saves = [(day + timedelta(minutes=5 * save), ["wiki/open.md"]) for day in DAYS[-30:] for save in range(1, 9)]
    commit_all(desk, bulk + owned + saves)
    assert suggest(desk) == []


def test_no_commit_no_suggestion(make_desk, suggest):
    assert suggest(make_desk(commit=False)) == []


def test_an_id_is_stable_and_a_dismissal_outlasts_a_change_of_rhythm(desk):
    commit_all(desk, [(day, ["wiki/prices.md"]) for day in MONDAYS])
    [found] = desk.json("suggest", at=NOW.isoformat())
    commit_all(desk, [(NOW + timedelta(days=day), ["wiki/prices.md"]) for day in range(30)])
    later = (NOW + timedelta(days=30)).isoformat()
    assert f"{found['id']}  wiki/prices.md" in desk.auto("suggest", at=later).stdout
    assert "no suggestion" in desk.auto("suggest", "--dismiss", "nothing", at=later, exits=2).stderr
    desk.auto("suggest", "--dismiss", found["id"], at=later)
    assert desk.json("suggest", at=later) == []


def test_an_automation_that_is_run_by_hand_gets_a_schedule(desk, suggest):
    desk.automation(run="echo done", timezone="UTC")
    for day in MONDAYS[-6:]:
        desk.run(at=day.isoformat())
    [found] = suggest(desk)
    assert (found.kind, found.slug, found.schedule) == ("schedule", "task", "weekly on monday at 9:00")
    desk.automation(run="echo done", schedule=found.schedule)
    assert suggest(desk) == []
