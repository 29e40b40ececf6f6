"""Each item is taken once, whatever starts the run and whatever becomes of it."""

import json

import pytest
from scheduling.clockwork import clone_of, feb, tick, trusted
from support import PAGE

TAKE = """import json, os, shutil, sys
outside, context = os.environ["OUTSIDE"], json.load(open(os.environ["AUTO_CONTEXT"]))
shutil.copy(os.environ["AUTO_CONTEXT"], f"{outside}/context.json")
orders = json.load(open(f"{outside}/orders")) if os.path.exists(f"{outside}/orders") else {}
paths = [path for change in context["changes"] for path in change["added"] + change["changed"]]
with open(orders.get("page", "wiki/topic.md"), "a") as page:
    page.writelines(f"took {open(path).read()}" for path in paths if path not in orders.get("left", ()))
json.dump({"left": orders.get("left")}, open(os.environ["AUTO_RESULT"], "w"))
sys.exit(orders.get("exit", 0))
"""
WATCHING = {"schedule": "hourly", "when": "sources-changed", "sources": ["raw/"]}


def taker(desk, **keys):
    desk.put("scripts/take.py", TAKE)
    trusted(desk, run='"$AUTO_PYTHON" scripts/take.py', **keys)


def drop(desk, *names):
    for name in names:
        desk.put(f"raw/{name}.md", f"{name}\n")


def order(desk, **orders):
    (desk.outside / "orders").write_text(json.dumps(orders))


def taken(desk):
    return [line.removeprefix("took ") for line in desk.text(PAGE).splitlines() if line.startswith("took ")]


def finding(desk, code, at):
    findings = desk.json("audit", at=at, exits=None)["automations"][0]["findings"]
    return " ".join(each["message"] for each in findings if each["code"] == code)


def test_batches_put_new_files_first_and_lose_none_to_a_failure_a_block_or_left(desk):
    drop(desk, "a", "b", "c")
    taker(desk, batch=2, **WATCHING)
    assert (
        "3 items already, which it will be handed, 2 to a run"
        in desk.auto("approve", "task", "--yes", at=feb(1, "08:30")).stdout
    )
    assert taken(desk) == ["a", "b"]  # by the proving run
    assert "1 item waiting, since" in finding(desk, "backlog", feb(1, "08:40"))
    drop(desk, "x", "y")
    for orders, reason in (({"exit": 1}, "logic"), ({"page": "refused.md"}, "blocked")):
        order(desk, **orders)
        assert desk.run(at=feb(1, "08:50"), exits=None)["reason"] == reason
    order(desk, left=["raw/y.md"])
    assert desk.run(at=feb(1, "08:55"))["queue"]["waiting"] == 2
    order(desk, left=["raw/never-handed.md"])
    assert "never-handed" in desk.run(at=feb(1, "08:56"), exits=1)["summary"]
    order(desk)
    assert (tick(desk, feb(1, "09:00")), tick(desk, feb(1, "10:00"))) == (["promoted"], ["unchanged"])
    assert taken(desk) == ["a", "b", "x", "c", "y"]
    assert finding(desk, "backlog", feb(1, "10:10")) == ""
    assert "raw/" not in desk.git("log", "-p", "--", "outputs/taken")


def test_a_held_run_reserves_its_items_and_a_rejected_ones_come_back_once(desk):
    drop(desk, "a")
    taker(desk, approval="ask", **WATCHING)
    first = desk.run(at=feb(1, "08:30"), exits=3)["run"]
    drop(desk, "b")
    second = desk.run(at=feb(1, "08:40"), exits=3)["run"]
    desk.auto("reject", first)
    assert "1 item waiting" in finding(desk, "backlog", feb(1, "08:50"))
    (again,) = desk.json("tick", at=feb(1, "09:00"))
    (feedback,) = json.loads((desk.outside / "context.json").read_text())["feedback"]
    assert (feedback["run"], feedback["items"]) == (first, ["raw/a.md"])
    desk.auto("reject", again["run"])
    desk.auto("accept", second)
    assert (tick(desk, feb(1, "10:00")), taken(desk)) == (["unchanged"], ["b"])
    assert finding(desk, "backlog", feb(1, "10:10")) == ""


def test_what_is_taken_follows_the_branch_and_outlives_prune(desk, make_desk):
    drop(desk, "a")
    taker(desk, **WATCHING)
    desk.git("checkout", "--quiet", "--detach")
    desk.run(at=feb(1), exits=75)
    assert desk.run(at=feb(1, "09:10"), exits=75)["queue"]["waiting"] == 0
    desk.git("checkout", "--quiet", "main")
    drop(desk, "b")
    desk.commit()
    desk.git("revert", "--no-edit", desk.run(at=feb(2))["commit"])
    assert (taken(desk), tick(desk, feb(2, "10:00"))[-1], taken(desk)) == (["a"], "promoted", ["a", "b"])
    desk.run(at=feb(20))
    assert desk.json("prune", "--older-than", "2d", at=feb(21))["files"]
    clone = clone_of(desk, make_desk)
    drop(clone, "c")
    clone.run(at=feb(22))
    assert taken(clone) == ["a", "b", "c"]


def test_from_now_is_committed_and_the_runs_own_edits_are_no_news(desk, make_desk):
    desk.put("wiki/old.md", "old\n")
    taker(desk, **WATCHING | {"sources": ["wiki/"], "wiki_targets": ["wiki/"]})
    desk.auto("approve", "task", "--yes", "--from-now", at=feb(1, "08:30"))
    clone = clone_of(desk, make_desk)
    clone.env["AUTO_TRUST"] = "committed"
    clone.put("wiki/new.md", "new\n")
    assert (tick(clone, feb(1, "09:00")), tick(clone, feb(1, "10:00"))) == (["promoted"], ["unchanged"])
    assert taken(clone) == ["new"]


def test_a_rule_works_through_its_files_in_batches_and_shares_them_with_a_run_by_hand(desk):
    drop(desk, "old")
    desk.put(".gitignore", "raw/\n")
    taker(desk, triggers=[{"files": "raw/**"}], batch=2)
    desk.auto("tick")
    drop(desk, "a")
    desk.run()
    drop(desk, "b", "c", "d")
    for _ in range(3):
        desk.auto("tick")
    assert taken(desk) == ["a", "b", "c", "d"]
    assert [event["name"] for event in json.loads((desk.outside / "context.json").read_text())["events"]] == [
        "raw/d.md"
    ]
    (desk.root / "raw/a.md").unlink()
    desk.auto("tick")
    drop(desk, "a")
    desk.auto("tick")
    assert taken(desk) == ["a", "b", "c", "d", "a"]


def test_two_machines_fire_once_for_a_file_and_one_that_was_offline_is_held(fleet):
    laptop = fleet.first
    taker(laptop, triggers=[{"files": "raw/**"}])
    server = fleet.clone()
    server.env["AUTO_TRUST"] = "committed"
    for desk in (laptop, server):
        desk.auto("tick")
    drop(laptop, "a")
    laptop.commit()
    laptop.git("push", "--quiet", "origin", "main")
    for desk in (laptop, server, laptop):
        desk.auto("tick")
    assert taken(server) == taken(laptop) == ["a"]

    fleet.cut_off(laptop)
    for desk in (server, laptop):
        drop(desk, "b")
        late = desk.run()["run"]
    fleet.reconnect(laptop)
    laptop.auto("sync")
    assert (taken(laptop), laptop.json("show", late)["status"]) == (["a", "b"], "held")


def test_an_agent_gets_text_and_a_document_without_any_is_named_and_not_taken(desk, site):
    desk.put("raw/page.html", "<html><body><nav>Menu<p>The ferry is back.</p></body></html>")
    desk.put("raw/scan.pdf", b"%PDF-1.4 and no more")
    (desk.home / "inbox").mkdir()
    (desk.home / "inbox/letter.txt").write_text("Dear reader\n")
    desk.install("reader", 'cat > "$OUTSIDE/prompt"; cat .auto/sources/*')
    desk.settings(agents={"reader": {"command": ["reader"]}})
    sources = ["raw/", "~/inbox", site.serve("Low tide"), site.serve(status=404, path="/gone")]
    desk.automation(agents=["reader"], **WATCHING | {"sources": sources})
    desk.auto("approve", "task", "--yes", at=feb(1, "08:30"))
    (run,) = desk.json("tick", at=feb(1, "09:00"))
    assert all(words in desk.text(run["output"]) for words in ("ferry is back", "Dear reader", "Low tide", "scan.pdf"))
    assert run["queue"]["taken"] == 3
    for hour in range(10, 15):
        assert tick(desk, feb(1, f"{hour}:00")) == ["unchanged"]
    failing = finding(desk, "source-failing", feb(1, "15:10"))
    assert "raw/scan.pdf could not be read" in failing and "/gone could not be read" in failing


def test_a_machine_that_cannot_see_a_file_does_not_keep_it_waiting_unseen(fleet):
    laptop = fleet.first
    taker(laptop, **WATCHING | {"sources": ["raw/*"]})
    server = fleet.clone()
    server.env["AUTO_TRUST"] = "committed"
    drop(laptop, "a")
    assert [tick(desk, feb(1)) for desk in (server, laptop, server)] == [["no-op"], ["promoted"], []]
    drop(laptop, "b")
    drop(server, "c")
    assert [tick(desk, feb(1, "10:00")) for desk in (server, laptop)] == [["promoted"], []]
    assert "raw/b.md" in finding(laptop, "backlog", feb(1, "10:10"))


def test_an_undo_that_puts_a_filed_source_back_hands_nothing_on(desk):
    drop(desk, "a")
    filing = f'[ -e raw/a.md ] && echo "took a" >> {PAGE} && mkdir raw/done && mv raw/a.md raw/done/; true'
    trusted(desk, run=filing, wiki_targets=[PAGE, "raw/"], **WATCHING)
    run = desk.run(at=feb(1, "08:00"))["run"]
    assert (taken(desk), tick(desk, feb(1, "09:00"))) == (["a"], ["unchanged"])
    desk.auto("undo", run, at=feb(1, "09:30"))
    assert (tick(desk, feb(1, "10:00")), taken(desk), desk.text("raw/a.md")) == (["unchanged"], [], "a\n")
    desk.put("raw/a.md", "a, corrected\n")
    assert tick(desk, feb(1, "11:00")) == ["promoted"]


@pytest.mark.parametrize(("by_agent", "heeds_removal", "times"), [(True, False, 1), (True, True, 2), (False, False, 2)])
def test_a_stashed_file_is_taken_again_only_if_its_removal_may_have_had_an_effect(desk, by_agent, heeds_removal, times):
    script = f"[ -e raw/a.md ] && echo 'took a' >> {PAGE} || echo 'a is gone' {f'>> {PAGE}' * heeds_removal}"
    desk.install("reader", script)
    desk.put("raw/.keep", "")
    desk.settings(agents={"reader": {"command": ["reader"]}})
    desk.git("config", "auto.trust", "committed")
    desk.automation(**({"agents": ["reader"]} if by_agent else {"run": script}), **WATCHING)
    drop(desk, "a")
    tick(desk, feb(1, "09:00"))
    desk.git("stash", "--include-untracked")
    assert tick(desk, feb(1, "10:00")) == ["promoted" if heeds_removal else "no-op"]
    desk.git("stash", "pop")
    tick(desk, feb(1, "11:00"))
    assert taken(desk) == ["a"] * times


def test_a_clashing_run_is_told_to_free_its_items_and_they_then_wait_in_sight(desk):
    drop(desk, "a")
    trusted(desk, run=f'sed "s/^fact 3$/fact 3 $AUTO_RUN/" {PAGE} > x && mv x {PAGE}', approval="ask", **WATCHING)
    first = desk.run(at=feb(1, "08:00"), exits=3)["run"]
    drop(desk, "b")
    desk.auto("accept", desk.run(at=feb(1, "08:10"), exits=3)["run"], at=feb(1, "08:20"))
    assert f"After `auto reject {first}`" in desk.auto("accept", first, exits=2).stderr
    desk.auto("approve", "task", "--yes", "--from-now", at=feb(1, "08:30"))
    desk.auto("reject", first, at=feb(1, "08:40"))
    assert "1 item waiting" in finding(desk, "backlog", feb(1, "08:50"))


def test_the_audit_names_a_reverted_run_as_the_cause_of_staleness(desk):
    trusted(desk, run=f"echo more >> {PAGE}", schedule="daily 09:00")
    assert [tick(desk, feb(day)) for day in (1, 2)] == [["promoted"]] * 2
    desk.git("revert", "--no-edit", "HEAD")
    assert "served the last slot, but was reverted" in desk.auto("audit", at=feb(2, "20:00"), exits=1).stdout
    assert "No tick has tried it" in desk.auto("audit", at=feb(3, "20:00"), exits=1).stdout


def on_two_machines(fleet, *names):
    drop(fleet.first, *names)
    taker(fleet.first, **WATCHING)
    fleet.first.commit()
    return fleet.first, fleet.clone()


def push(desk):
    desk.commit()
    desk.git("push", "--quiet")


def test_a_duplicate_that_was_merged_by_hand_leaves_the_line_that_both_runs_wrote(fleet):
    desk, other = on_two_machines(fleet, "a")
    other.auto("init", "--merge-driver")
    other.git("clean", "-d", "--force")
    other.git("reset", "--hard")
    fleet.cut_off(other)
    second = other.run(at=feb(1))["run"]
    desk.run(at=feb(2))
    fleet.reconnect(other)
    other.git("pull", "--quiet", "--no-edit", "--no-rebase")
    other.auto("sync", at=feb(3))
    assert "stays so" in other.auto("reject", second, at=feb(3)).stderr
    assert (taken(other), other.uncommitted()) == (["a"], [])


@pytest.mark.parametrize("between", ["second\n", None])
def test_a_file_that_went_back_is_news_to_a_machine_that_missed_the_step_between(fleet, between):
    desk, other = on_two_machines(fleet, "a", "b")
    desk.run(at=feb(1))
    other.run(at=feb(2))
    other.put("raw/a.md", between) if between else (other.root / "raw/a.md").unlink()
    push(other)
    other.run(at=feb(3))
    drop(other, "a")
    push(other)
    runs = [each.run(at=feb(4 + number)) for number, each in enumerate((desk, other, desk))]
    assert [run["queue"]["taken"] for run in runs] == [1, 0, 0]


def test_a_folder_that_goes_with_its_last_file_is_empty_and_named(desk):
    drop(desk, "a")
    taker(desk, **WATCHING)
    desk.commit()
    desk.run(at=feb(1))
    desk.git("rm", "--quiet", "raw/a.md")
    desk.commit()
    assert [(run := desk.run(at=feb(2)))["status"], run["queue"]["taken"]] == ["no-op", 1]
    assert ".gitkeep" in finding(desk, "source-failing", feb(2))


@pytest.fixture
def held_on_two(fleet):
    """Two machines that both have a held run, which was handed the file `a`."""
    drop(fleet.first, "a")
    taker(fleet.first, approval="ask", **WATCHING)
    other = fleet.clone()
    held = fleet.first.run(at=feb(1), exits=3)
    other.auto("sync")
    return fleet.first, other, held


def assert_counts_as_accepted(desk, run):
    (shown,) = (each for each in desk.json("history") if each["run"] == run)
    assert (shown["decision"], taken(desk), desk.text("wiki/log.md").count(run)) == ("accepted", ["a"], 2)
    assert run in desk.text(shown["output"])
    assert desk.run(at=feb(2))["queue"]["taken"] == 0


@pytest.mark.parametrize("by_hand", ["", "--no-rebase", "--rebase"])
def test_an_acceptance_outlives_the_unpushed_revert_of_its_run(held_on_two, by_hand):
    laptop, server, held = held_on_two
    laptop.git("revert", "--no-edit", held["commit"])
    server.auto("accept", held["run"], at=feb(1, "10:00"))
    if by_hand:
        laptop.git("pull", "--no-edit", by_hand, check=False)
        laptop.git("checkout", "origin/main", "--", "wiki/log.md")
        laptop.git("commit", "--all", "--no-edit", check=False)
        laptop.git("rebase", "--continue", check=False)
    assert f"auto undo {held['run']}" in laptop.auto("sync").stderr
    assert_counts_as_accepted(laptop, held["run"])
    laptop.git("push", "--quiet")
    server.auto("sync")
    assert_counts_as_accepted(server, held["run"])


@pytest.mark.parametrize("is_buried", [False, True])
def test_an_offline_acceptance_meets_the_pushed_revert_of_its_run(fleet, held_on_two, is_buried):
    laptop, server, held = held_on_two
    fleet.cut_off(laptop)
    laptop.auto("accept", held["run"], at=feb(1, "10:00"))
    fleet.reconnect(laptop)
    if is_buried:
        laptop.put("diary.md", "Mine.")
        laptop.commit()
    server.git("revert", "--no-edit", held["commit"])
    server.git("push", "--quiet")
    dropped = laptop.json("sync")["dropped"]
    if is_buried:
        assert_counts_as_accepted(laptop, held["run"])
    else:
        assert "has been reverted" in dropped[0]
        assert (taken(laptop), laptop.run(at=feb(2), exits=3)["queue"]["taken"]) == ([], 1)


def test_accepted_items_stay_taken_until_the_acceptance_is_reverted(desk):
    drop(desk, "a")
    taker(desk, approval="ask", **WATCHING)
    held = desk.run(at=feb(1), exits=3)
    accepted = desk.json("accept", held["run"], at=feb(1, "10:00"))
    desk.git("revert", "--no-edit", held["commit"], check=False)
    desk.git("checkout", "HEAD", "--", "wiki", "state.json")
    desk.git("commit", "--all", "--no-edit")
    assert (taken(desk), desk.run(at=feb(1, "11:00"))["queue"]["taken"]) == (["a"], 0)
    assert_counts_as_accepted(desk, held["run"])
    desk.git("revert", "--no-edit", "-Xours", accepted["commit"])
    desk.auto("reject", held["run"], at=feb(3))
    assert (taken(desk), desk.run(at=feb(4), exits=3)["queue"]["taken"]) == ([], 1)


def test_a_reverted_run_comes_back_beside_the_one_that_took_its_name(held_on_two):
    laptop, server, held = held_on_two
    laptop.git("revert", "--no-edit", held["commit"])
    server.auto("accept", held["run"], at=feb(1, "10:00"))
    laptop.git("fetch", "--quiet")
    laptop.git("merge", "--no-edit", "origin/main", check=False)
    laptop.put(held["output"], "Another report.\n")
    laptop.commit()
    laptop.auto("undo", held["run"], at=feb(1, "11:00"))
    assert (taken(laptop), laptop.text(held["output"])) == ([], "Another report.\n")


@pytest.mark.parametrize("is_buried", [False, True])
@pytest.mark.parametrize("had_it_too", [False, True])
def test_a_run_that_was_accepted_offline_is_held_again_as_a_duplicate(fleet, is_buried, had_it_too):
    laptop = fleet.first
    drop(laptop, "a")
    taker(laptop, approval="ask", **WATCHING)
    server = fleet.clone()
    first = server.run(at=feb(1), exits=3)["run"]
    if had_it_too:
        laptop.auto("sync")
    fleet.cut_off(laptop)
    if had_it_too:
        laptop.auto("reject", first, at=feb(1, "10:00"))
    second = laptop.run(at=feb(1, "11:00"), exits=3)["run"]
    for desk, run in ((laptop, second), (server, first)):
        desk.auto("accept", run, at=feb(1, "12:00"))
    if is_buried:
        laptop.put("diary.md", "Mine.")
        laptop.commit()
    fleet.reconnect(laptop)
    assert f"repeats the run {first}, so it is held again" in laptop.json("sync")["dropped"][-1]
    laptop.git("push", "--quiet")
    for desk in (laptop, server):
        assert desk.json("sync")["dropped"] == []
        assert taken(desk) == ["a"]
        assert {run["run"]: run["decision"] for run in desk.json("history")} == {first: "accepted", second: None}
        assert f"since another machine's run {first} did its work first" in desk.auto("inbox", exits=None).stdout


@pytest.mark.parametrize("there", ["accept", "reject"])
def test_lines_typed_into_an_acceptance_stay_when_another_machine_has_decided_first(fleet, held_on_two, there):
    laptop, server, held = held_on_two
    fleet.cut_off(laptop)
    laptop.install("editor", 'echo "my own words" >> "$1"')
    laptop.auto("accept", held["run"], "--edit", at=feb(1, "10:00"), env={"EDITOR": "editor"})
    server.auto(there, held["run"], at=feb(1, "10:00"))
    fleet.reconnect(laptop)
    assert laptop.json("sync")["kept"] == 1
    assert (taken(laptop), laptop.text(PAGE).count("my own words")) == (["a"], 1)
    if there == "reject":  # the remote now gets both decisions, and an undo must still go out
        laptop.git("push", "--quiet")
        server.auto("sync")
        fleet.cut_off(laptop)
        laptop.auto("undo", held["run"], at=feb(1, "11:00"))
        fleet.reconnect(laptop)
        server.put("diary.md", "Mine.")
        server.commit()
        server.git("push", "--quiet")
        assert (laptop.json("sync")["dropped"], "took a" in fleet.text(PAGE)) == ([], False)


def test_two_machines_whose_files_differ_do_not_hand_them_on_in_turns(fleet):
    laptop = fleet.first
    laptop.put("raw/state.md", "open\n")
    taker(laptop, **WATCHING)
    server = fleet.clone()
    server.run(at=feb(1))
    laptop.run(at=feb(2))
    laptop.put("raw/state.md", "closed\n")
    laptop.commit()
    laptop.git("push", "--quiet")
    laptop.run(at=feb(3))
    server.run(at=feb(4))
    laptop.put("raw/state.md", "open\n")
    for day, desk in enumerate([laptop, server] * 3, 5):
        desk.run(at=feb(day))
    assert taken(server) == ["open", "closed", "open"]


def test_lines_typed_into_the_acceptance_of_a_duplicate_are_kept(fleet):
    laptop = fleet.first
    drop(laptop, "a")
    taker(laptop, approval="ask", **WATCHING)
    fleet.clone().run(at=feb(1), exits=3)
    fleet.cut_off(laptop)
    second = laptop.run(at=feb(1, "11:00"), exits=3)["run"]
    laptop.install("editor", 'echo "my own words" >> "$1"')
    commit = laptop.json("accept", second, "--edit", at=feb(1, "12:00"), env={"EDITOR": "editor"})["commit"]
    fleet.reconnect(laptop)
    assert f"held again. `git show {commit[:12]}`" in laptop.json("sync")["dropped"][-1]
    assert (taken(laptop), commit in laptop.git("rev-list", "HEAD")) == ([], True)
    assert "+my own words" in laptop.git("show", commit)
