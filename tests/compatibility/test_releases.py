"""What a release offered is still offered, and what it stored still opens."""

import sqlite3
from contextlib import closing

import pytest
from compatibility import stored, surface, week
from support import PAGE

from mdauto.errors import AutoError
from mdauto.server.service import tokens
from mdauto.workspace.db import database
from mdauto.workspace.db.facts import Facts
from mdauto.workspace.workspace import Workspace


def test_no_name_is_removed_and_each_new_one_is_recorded(make_desk):
    promised, offered = surface.recorded(), surface.current(make_desk(commit=False))
    assert surface.lacking(offered, of=promised) == {}, "Programs depend on these."
    assert surface.lacking(promised, of=offered) == {}, "Record these with tests/compatibility/record.py."


@pytest.mark.parametrize("version", stored.versions())
def test_a_stored_workspace_goes_on_where_it_was(make_desk, version):
    desk = make_desk(commit=False)
    facts, now = stored.restore(desk, version), {"at": week.WEDNESDAY}
    for was, run in zip(facts["history"], desk.json("history", **now), strict=True):
        assert {key: run[key] for key in was} == was
    assert tokens.caller_of_token(Workspace(desk.root), facts["token"]).name == "phone"

    ticked = {(run["slug"], run["status"], run["reason"]) for run in desk.json("tick", **now)}
    assert {("days", "promoted", None), ("watching", "no-op", None)} <= ticked
    assert desk.text("wiki/days.md").splitlines()[-1] == f"day {desk.state('days')['memory']['count']}" == "day 3"
    assert "changed" not in desk.text(desk.state("watching")["last_output"]).partition("\n---\n")[2].split()
    assert desk.json("history", "resting", **now)[0]["reason"] == "paused"
    assert desk.state("late")["last_run_id"] == facts["pending"]
    assert desk.run("failing", "--key", "once", exits=1, **now)["run"] == facts["keyed"]
    assert desk.json("emit", "deploy", "--id", "first", **now)["duplicates"] == 1
    inbox = desk.auto("inbox", **now).stdout
    assert [
        each for each in ("Deployed one.", "Deployed two.", "dead letter", facts["held"]) if each not in inbox
    ] == []

    desk.auto("accept", facts["held"], **now)
    assert "fact 3, checked" in desk.text(PAGE)
    assert (desk.json("rebuild", **now)["changed"], desk.uncommitted()) == ([], [])


@pytest.mark.parametrize("version", stored.versions())
def test_a_stored_database_migrates_whole_or_not_at_all(tmp_path, monkeypatch, version):
    file, known = tmp_path / "local.db", database.MIGRATIONS
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript((stored.FOLDER / version / "local.sql").read_text())
    opened = database.Database(file)
    facts, step = Facts("").all(opened), "ALTER TABLE facts ADD COLUMN later"

    monkeypatch.setattr(database, "MIGRATIONS", [*known, (step, "NOT SQL")])
    with pytest.raises(AutoError, match="syntax error"):
        Facts("").all(opened)
    monkeypatch.setattr(database, "MIGRATIONS", [*known, (step,)])
    assert (Facts("").all(opened), opened.query("SELECT DISTINCT later FROM facts")) == (facts, [(None,)])
    monkeypatch.setattr(database, "MIGRATIONS", known)
    with pytest.raises(AutoError, match="written by a newer mdauto"):
        Facts("").all(opened)


@pytest.mark.parametrize("version", [each for each in stored.versions() if each != "0.1.0"])
def test_a_stored_queue_rename_and_reason_go_on(make_desk, version):
    desk, now = make_desk(commit=False), {"at": week.WEDNESDAY}
    stored.restore(desk, version)
    desk.auto("tick", **now)
    assert sorted(desk.text("wiki/taken.md").split()) == [f"drop/{name}.txt" for name in "abcd"]
    assert [run["status"] for run in desk.json("history", "ingest", **now)] == ["promoted"] * 4
    assert "One is enough." in desk.auto("history", "pair", "--json", **now).stdout
