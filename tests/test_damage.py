"""A damaged file under .git/auto/ is set aside and named, and stops nothing else."""

import json
import os

import pytest
from support import ADD_FACT, PAGE, TALLY, TOPIC

from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing import lander
from mdauto.workspace.landing.edits import Merge, Proposal
from mdauto.workspace.landing.working import WorkingFiles


def named(desk):
    return [item["message"] for item in desk.json("inbox", exits=None) if item["code"] == "set-aside"]


@pytest.mark.parametrize("content", [b"\xff\0", b"[]", b'{"receipt": 1}'])
def test_each_kind_of_file_is_named_until_it_is_deleted(desk, content):
    desk.automation(run=ADD_FACT, sources=["wiki/"], when="sources-changed", schedule="daily")
    desk.git("config", "auto.trust", "committed")
    first = desk.run()["run"]
    local = desk.top / ".git/auto"
    names = "journal/a.json journal/b.landed landing/flight.json builds/c.json ticked/watch schedulers/cron.json"
    damaged = [*(local / name for name in names.split()), *local.glob("sources/*"), *local.glob("runs/*/edits.json")]
    for file in damaged:
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content)
    said = desk.auto("run", "task").stderr
    assert all(name in said for name in ("a.json", "b.landed", "flight.json")), said
    desk.auto("undo", first)
    assert desk.json("build", "--list") == []
    messages, kept = named(desk), list(local.glob("set-aside/*/*"))
    assert len(messages) == len(kept) == len(damaged) == 8
    for file in kept:
        assert (file.read_bytes(), sum(str(file) in message for message in messages)) == (content, 1)
        file.unlink()
    assert named(desk) == []


def test_a_field_of_the_wrong_type_is_damage_and_a_newer_file_is_not(desk):
    desk.automation(run=ADD_FACT)
    desk.git("switch", "--detach")
    file = desk.top / f".git/auto/journal/{desk.run(exits=75)['run']}.json"
    desk.git("switch", "main")
    sound = json.loads(file.read_text())
    for newer in ({"format": 2}, sound | {"later": 1}, sound | {"receipt": {"version": 99}}):
        file.write_text(json.dumps(newer))
        assert "newer mdauto" in desk.auto("index", exits=2).stderr
    for wrong in ({"notes": 1}, {"contract": {}}, {"pages": [[1, 2, 3]]}):
        file.write_text(json.dumps(sound | wrong))
        assert "will not land" in desk.auto("index").stderr
    assert desk.text(PAGE) == TOPIC


def test_a_landing_whose_intent_is_damaged_is_finished_all_the_same(desk, monkeypatch):
    desk.automation(run=ADD_FACT)
    repo, edit = Repository.around(desk.root), Merge(PAGE, TOPIC.encode(), b"new\n")
    monkeypatch.setattr(WorkingFiles, "update", lambda *_: os._exit(1))
    with pytest.raises(lander.Killed):
        lander.land(repo, lambda _: (Proposal("Run\n", [edit]), None))
    repo.landing_intent.write_text("{")
    desk.auto("index")
    assert (desk.text(PAGE), desk.uncommitted(), len(named(desk))) == ("new\n", [], 1)


@pytest.mark.parametrize("how", ["overwritten", "cut short", "emptied", "deleted", "rotten"])
def test_a_lost_database_approves_nothing_repeats_no_key_and_says_so(desk, how):
    desk.automation(run=f"{TALLY}; {ADD_FACT}", schedule="daily")
    desk.auto("approve", "task", "--yes", at="2026-03-01T08:00")
    run = desk.run("task", "--key", "once", at="2026-03-01T08:30")["run"]
    file, tally = desk.top / ".git/auto/local.db", desk.tally()
    old = file.read_bytes()
    new = {"overwritten": b"x" * 9000, "cut short": old[:5000], "rotten": old[:8192].ljust(len(old), b"x")}
    file.unlink() if how == "deleted" else file.write_bytes(new.get(how, b""))
    assert "approve and pause again" in desk.auto("history", exits=None if how == "rotten" else 0).stderr
    desk.auto("tick", at="2026-03-03T09:01", exits=None)
    assert (desk.run("task", "--key", "once")["run"], desk.tally(), len(named(desk))) == (run, tally, 1)
