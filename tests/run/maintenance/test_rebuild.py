import json
from pathlib import Path

import pytest
from support import PAGE

LEDGERS = ("state.json", "wiki/log.md", "wiki/index.md")
NEW_PAGE = 'echo "# Page" > wiki/$AUTO_RUN.md; echo \'{"memory": {"seen": 1}}\' > "$AUTO_RESULT"'


@pytest.mark.parametrize("damage", ['{"version": 1, "autom', '{"mine": 1, "automations": {"task": 5}}'])
def test_a_damaged_state_is_kept_aside_and_derived_again(desk, damage):
    desk.put("state.json", '{"mine": 1}')
    desk.automation(run=NEW_PAGE, wiki_targets=["wiki/"])
    desk.run()
    good = json.loads(desk.text("state.json"))
    desk.put("state.json", damage)
    desk.commit()
    assert "auto rebuild" in desk.auto("run", "task", exits=2).stderr

    rebuilt = desk.json("rebuild")

    assert json.loads(desk.text("state.json")) == good
    assert Path(rebuilt["kept_aside"]).read_text() == damage
    assert desk.uncommitted() == []


def test_a_damaged_entry_with_no_receipt_is_mended_and_foreign_entries_are_kept(desk):
    desk.put("state.json", '{"automations": {"task": {"consecutive_failures": "many", "mine": 1}, "_note": "x"}}')
    desk.automation(run="true")
    desk.auto("run", "task", exits=2)

    desk.auto("rebuild")

    assert desk.run()["status"] == "no-op"
    assert (desk.state()["mine"], desk.state("_note")) == (1, "x")


@pytest.mark.parametrize(
    ("moment", "style", "shared_start"),
    [("during", "merge", True), ("after", "diff3", True), ("after", "merge", False)],
)
def test_conflict_markers_in_all_three_ledgers(desk, moment, style, shared_start):
    for slug in ("main", "other"):
        desk.automation(slug, run=NEW_PAGE, wiki_targets=["wiki/"])
    runs = [desk.run("main", at="2026-03-01T09:00")] if shared_start else []
    desk.git("branch", "other")
    for branch in ("other", "main"):
        desk.git("switch", branch)
        (desk.root / "wiki/index.md").touch()
        desk.put("wiki/index.md", f"Curated on {branch}\n{desk.text('wiki/index.md')}")
        desk.commit()
        runs.append(desk.run("main" if shared_start else branch, at=f"2026-03-0{len(runs) + 2}T09:00"))
    desk.git("-c", f"merge.conflictStyle={style}", "merge", "other", check=False)
    assert all("<<<<<<<" in desk.text(path) for path in LEDGERS)
    if moment == "after":
        desk.commit()

    rebuilt = desk.json("rebuild")

    assert (rebuilt["commit"] is None) == (moment == "during")
    assert not any(marker * 7 in desk.text(path) for path in LEDGERS for marker in "<|=>")
    index = desk.text("wiki/index.md")
    assert [index.count(words) for words in ("Curated on main", "Curated on other", "<!-- auto:index -->")] == [1] * 3
    for receipt in runs:
        assert desk.text("wiki/log.md").count(f"run `{receipt['run']}`") == index.count(f"{receipt['run']}.md") == 1
    assert desk.state("main")["last_run_id"] == runs[-1]["run"]
    desk.commit()
    assert set(desk.json("rebuild")["changed"]) <= {"state.json"}  # commits of one second have no order


def test_deleted_ledgers_come_back_and_a_draft_stays_a_draft(desk):
    desk.automation(run=NEW_PAGE, wiki_targets=["wiki/"])
    desk.run()
    before = [desk.text(path) for path in LEDGERS]
    desk.git("rm", *LEDGERS)
    desk.commit()
    desk.put(PAGE, "draft\n")

    desk.auto("rebuild")

    assert [desk.text(path) for path in LEDGERS] == before
    assert desk.uncommitted() == [f" M {PAGE}"]
