"""A run's own edits to the index and the log, and where the runner's entries go."""

import re
from functools import reduce

import pytest
from support import ADD_FACT, PAGE

from mdauto.wiki import pages
from mdauto.workspace.landing import ledger_merges, ledgers
from mdauto.workspace.record import log
from mdauto.workspace.record.outcome import PageChange

LOG, INDEX = "wiki/log.md", "wiki/index.md"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def ours(date, run="a" * 12, summary="Did it."):
    return f"## [{date}] automation | T\n\n- Status: no-op\n- Summary: {summary}\n- Output: x, run `{run}`\n".encode()


def dates(content):
    return [day.decode() for day in re.findall(rb"(?m)^(?:#+|-) \[?2026-(\d\d-\d\d)", content)]


@pytest.mark.parametrize(
    ("new", "details", "is_dropped"),
    [
        ("# Log\n\n## A\nold\n\n## B\nnew\n", "## B\nnew\n", False),
        ("# Log\r\n\r\n## B\r\nnew\r\n\r\n## A\r\nold\r\n", "## B\nnew\n", False),
        ("# Log\n\n## A\nreworded\n\n## B\nnew\n", "## B\nnew\n", True),
        ("# Log\n\n## Z\nreworded\n", None, True),
        (None, None, True),
    ],
)
def test_only_what_is_added_to_the_log_counts(new, details, is_dropped):
    change, why = ledgers.log_details(PageChange(LOG, b"# Log\n\n## A\nold\n", new and new.encode()))
    assert (change and change.new.decode(), bool(why)) == (details, is_dropped)


@pytest.mark.parametrize("line", ["\n## [2026-02-0{}] note\n", "\n### 2026-02-0{}\n", "- 2026-02-0{}: note\n"])
def test_a_log_stays_newest_first_through_late_runs_and_merges(line):
    base = ("# Log\n\n" + line.format(3) + line.format(1)).encode()
    here = log.with_entry(log.with_entry(base, ours("2026-03-05", "1" * 12)), ours("2026-03-01", "2" * 12))
    there = log.with_entry(base, ours("2026-03-03", "3" * 12))
    for sides in ((here, there), (there, here)):
        conflict = b"<<<<<<< a\n%s=======\n%s>>>>>>> b\n" % sides
        for both in (
            ledger_merges.merged("log", LOG, base, *sides, theirs_is_complete=False),
            log.with_both_sides(conflict),
        ):
            assert dates(both) == ["03-05", "03-03", "03-01", "02-03", "02-01"]
            assert len(log.runs_in(both)) == 3


def test_a_run_that_landed_late_does_not_turn_the_log_round():
    late = log.with_entry(b"# Log\n\n" + ours("2026-03-02"), ours("2026-03-01"))
    assert dates(log.with_entry(late, ours("2026-03-03"))) == ["03-02", "03-01", "03-03"]


def test_index_and_log_wait_with_a_held_run_and_outlive_undo_and_rebuild(desk):
    desk.put(INDEX, "# Index\n\n- [[topic]]: in alpha\n")
    forged = ours("2026-03-02", "f" * 12).decode() + "See [[topic]].\r## Lone\n<h2>Tag</h2> <!-- %%\nTitle\n---\n"
    (desk.outside / "entry").write_text(forged)
    edit = f"sed s/alpha/beta/ {INDEX} > .auto/tmp/i; cp .auto/tmp/i {INDEX}"
    desk.automation(run=f'{edit}; cat "$OUTSIDE/entry" >> {LOG}; {ADD_FACT}', wiki_targets=["wiki/"], approval="ask")
    run = desk.run(exits=3)["run"]
    assert "[[topic]]" not in desk.text(LOG)
    assert "+See [[topic]]." in desk.auto("show", run).stdout
    assert desk.json("accept", run)["changed"] == [INDEX, PAGE]
    content = desk.text(LOG)
    assert "in beta" in desk.text(INDEX)
    assert "- Details:\n  > **[2026-03-02] automation | T**\n" in content
    assert (
        "  > See [[topic]].\n  > **Lone**\n  > &lt;h2>Tag&lt;/h2> &lt;!-- %\\%\n  > Title\n  > \\---\n- Output"
        in content
    )
    assert (log.runs_in(content.encode()), log.runs_named(content.encode())) == ([run, run], {run})
    desk.auto("undo", run)
    assert "in alpha" in desk.text(INDEX)

    desk.automation(run=f"echo Checked all. >> {LOG}", wiki_targets=["wiki/"])
    assert desk.run()["status"] == "no-op"
    desk.put(LOG, "# Log\n")
    desk.commit()
    desk.auto("rebuild")
    assert "  > Checked all.\n" in desk.text(LOG)


def test_other_edits_are_dropped_and_secrets_and_losses_are_held(desk):
    desk.put(INDEX, "# Index\n\nMy own words.\n")
    desk.automation(run=f"echo said | tee -a {LOG} {INDEX} state.json")
    run = desk.run()
    assert (run["status"], run["reason"], run["refused"]) == ("no-op", None, [])
    assert desk.text(run["output"]).count(" was dropped: ") == 3

    desk.automation(run=f"echo Wrote it. >> {LOG}; echo x > stray.md", wiki_targets=["wiki/"])
    assert desk.run(exits=None)["reason"] == "blocked"
    assert "Wrote it." not in desk.text(LOG)

    (desk.outside / "token").write_text(TOKEN)
    desk.automation(run=f'cat "$OUTSIDE/token" >> {LOG}', wiki_targets=["wiki/"])
    assert desk.run(exits=3)["reason"] == "secret"
    assert TOKEN not in desk.git("log", "-p")

    desk.automation(run=f": > {INDEX}", wiki_targets=["wiki/"])
    assert desk.run(exits=3)["reason"] == "shrink"


def test_a_long_log_hands_its_oldest_entries_to_a_dated_file(desk):
    desk.automation("rare", run="echo Rare.")
    desk.automation(run="echo Did it.")
    first = desk.run("rare", at="2026-01-01T09:00")["run"]
    entries = [ours("2026-01-02", f"{number:012}", "x" * 10_000) for number in range(110)]
    entries[1] += b"\nMy note on it.\n"
    desk.put(LOG, b"\n".join([desk.text(LOG).encode(), *entries]))
    desk.commit()
    desk.put(LOG, desk.text(LOG).replace("Summary: x", "Summary: Reworded", 1))
    last = desk.run(at="2026-06-01T09:00")["run"]

    old = "wiki/log-until-2026-01-02.md"
    moved, kept = (log.runs_in(desk.git("show", f"HEAD:{path}").encode()) for path in (old, LOG))
    assert sorted(moved + kept) == sorted([first, last, *(f"{number:012}" for number in range(110))])
    assert (moved[0], kept[0], len(moved)) == (first, f"{1:012}", 53)
    assert "Reworded" in desk.text(LOG)
    assert "unproven" not in desk.auto("audit", "--json", at="2026-06-01T09:00", exits=None).stdout
    desk.auto("rebuild")
    assert (first in desk.text(LOG), "log-until" in desk.text(INDEX)) == (False, False)
    desk.run("rare", at="2026-06-01T10:00")
    assert desk.json("prune", "--older-than", "30d", at="2026-06-01T11:00")["log_entries"] == 1
    assert first not in desk.text(old)


def test_the_index_has_titles_only_of_pages_under_its_own_filter(desk):
    desk.install("cipher", "tr a-zA-Z n-za-mN-ZA-M")
    for name in ("one", "two"):
        for step in ("clean", "smudge"):
            desk.git("config", f"filter.{name}.{step}", "cipher")
    desk.put(".gitattributes", "wiki/** filter=one\nwiki/b.md filter=two\n")
    desk.put("wiki/a.md", "# Shared\n")
    desk.put("wiki/b.md", "# Apart\n")
    desk.commit()
    desk.auto("index")
    assert ("[Shared](a.md)" in desk.text(INDEX), "Apart" in desk.text(INDEX)) == (True, False)
    desk.put(".gitattributes", "wiki/a.md filter=one\nwiki/b.md filter=two\n")
    desk.commit()
    desk.auto("index")
    assert "Shared" not in desk.text(INDEX)


@pytest.mark.parametrize("days", ["26", "642"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_many_entries_go_where_each_would_alone(days, line_end):
    start = "".join(["# Log\n", *(f"\n## [2026-03-0{day}] note\n" for day in days)]).encode().replace(b"\n", line_end)
    entries = [ours(f"2026-03-0{day}", f"{number:012}") for number, day in enumerate("3714457")]
    assert log.with_entry(start, *entries) == reduce(log.with_entry, entries, start)


@pytest.mark.parametrize(("folder", "wiki"), [("", "wiki"), ("notes", "wiki"), ("", ".")])
def test_the_index_follows_every_title_whoever_changed_it(make_desk, folder, wiki):
    desk, other = make_desk(folder=folder), "wiki/other.md"
    desk.settings(wiki=wiki)
    desk.put(other, "# Other\n")
    desk.automation(run=ADD_FACT)
    desk.automation("retitle", run=f"sed -i 's/^title: .*/title: Theme/' {PAGE}")
    desk.automation("idle", run="true")

    def titles_after(slug):
        desk.run(slug)
        return re.findall(r"(?m)^- \[(\w+)\]", desk.text(f"{wiki}/index.md"))

    assert [titles_after("task") for _ in range(3)] == [["Other", "Topic"]] * 3
    desk.put(other, "# Another\n")
    desk.commit()
    assert titles_after("task") == ["Another", "Topic"]
    assert titles_after("retitle") == ["Another", "Theme"]
    desk.git("checkout", "HEAD^", "--", PAGE)  # the same as in the commit that the block was last made on
    desk.commit()
    assert titles_after("idle") == ["Another", "Topic"]
    desk.git("mv", other, "wiki/zebra.md")
    desk.commit()
    assert titles_after("idle") == ["Topic", "Another"]


@pytest.mark.parametrize("comment", ["%%\n# Hidden\n%%", "<!--\n# Hidden\n-->"])
def test_a_heading_in_a_comment_is_no_title(comment):
    assert pages.describe(f"{comment}\n# Shown\n".encode()) == ("Shown", None)
