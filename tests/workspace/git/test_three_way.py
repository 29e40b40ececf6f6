"""Landing a page's change on its committed, staged and working versions, whatever each holds."""

import os
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support import PAGE

from mdauto import text
from mdauto.errors import AutoError
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing import lander
from mdauto.workspace.landing.edits import Proposal
from mdauto.workspace.landing.rebase import rebase
from mdauto.workspace.landing.working import WorkingFiles
from mdauto.workspace.record.outcome import PageChange

SEEDED = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
LINES = 14
change = st.tuples(st.integers(0, LINES - 1), st.sampled_from(["replace", "insert", "delete"]))
changes = st.tuples(change, change, st.integers(0, 2)).map(lambda drawn: dict(drawn[: drawn[2]]))
loose_pages = st.none() | st.lists(st.sampled_from([b"a\n", b"b\n", b"\n", b"a\r\n", b"\xe9", b"\0"])).map(b"".join)


def page(line_end, **changes_by):
    lines = []
    for number in range(LINES):
        made = [(who, how[number]) for who, how in changes_by.items() if number in how]
        lines += [f"{who} {number}" for who, how in made if how != "delete"]
        lines += [f"line {number}"] if all(how == "insert" for _, how in made) else []
    return "".join(line + line_end for line in lines).encode()


@settings(SEEDED, max_examples=300)
@given(loose_pages, loose_pages, loose_pages)
def test_a_merge_is_clean_or_does_not_happen(base, new, current):
    assert merge("page", base, new, base) == new
    assert merge("page", base, base, current) == current
    with suppress(Conflict):
        assert text.count_conflict_markers(merge("page", base, new, current) or b"") == 0


@pytest.mark.slow
def test_each_version_gets_the_runs_change_and_keeps_its_own_or_none_changes(desk, monkeypatch):
    for name, value in desk.env.items():
        monkeypatch.setenv(name, value)
    repo, outcomes = Repository.around(desk.root), set()

    @settings(SEEDED, max_examples=30)
    @example({3: "replace"}, {}, {}, {3: "replace"}, "\n")
    @given(changes.filter(bool), changes, changes, changes, st.sampled_from(["\n", "\r\n"]))
    def check(run, committed, staged, working, line_end):
        layers = [{"committed": committed}, {"committed": committed, "staged": staged}]
        layers.append({**layers[-1], "working": working})
        for layer, record in zip(layers, (desk.commit, lambda: desk.git("add", PAGE), lambda: None), strict=True):
            desk.put(PAGE, page(line_end, **layer))
            record()
        change = PageChange(PAGE, page(line_end), page(line_end, run=run))

        try:
            lander.land(repo, lambda versions: (Proposal("Run\n", rebase(versions, [change]).edits), None))
            landed = run
        except AutoError:
            landed = {}
            assert any(abs(ours - theirs) <= 2 for ours in run for theirs in {*committed, *staged, *working})
        lander.wait_until_unlocked()

        outcomes.add(bool(landed))
        found = [desk.git("show", f"HEAD:{PAGE}"), desk.git("show", f":{PAGE}"), desk.text(PAGE)]
        assert [sorted(version.encode().splitlines(True)) for version in found] == [
            sorted(page(line_end, **layer, run=landed).splitlines(True)) for layer in layers
        ]

    check()
    assert outcomes == {True, False}


def test_recovery_does_not_merge_into_a_file_twice(desk, monkeypatch):
    base, new, mine = (
        lines.replace(" ", "\n").encode() for lines in ("b  b b a   ", "b  b b a  a   ", "b  c b b c a   ")
    )
    once = merge(PAGE, base, new, mine)
    assert merge(PAGE, base, new, once) != once
    desk.put(PAGE, base)
    desk.commit()
    desk.put(PAGE, mine)
    repo, update = Repository.around(desk.root), WorkingFiles.update

    with monkeypatch.context() as patched, pytest.raises(lander.Killed):
        patched.setattr(WorkingFiles, "update", lambda *args: update(*args) or os._exit(1))
        lander.land(
            repo, lambda versions: (Proposal("Run\n", rebase(versions, [PageChange(PAGE, base, new)]).edits), None)
        )
    lander.recover(repo)
    lander.wait_until_unlocked()

    assert (desk.text(PAGE).encode(), desk.git("show", f"HEAD:{PAGE}").encode()) == (once, new)
