import pytest


def test_each_digest_holds_only_what_people_did_since_the_last(workspace):
    workspace.commit({"a.txt": "1"}, "First")
    assert workspace.run("repo-digest").summary == "1 commit by 1 author changed 1 file on 2026-01-01."
    for trailer in ("Auto-Run", "Auto-Decision", "Auto-Upkeep"):
        workspace.commit({"state.json": trailer}, f"Bookkeeping\n\n{trailer}: 1")
    workspace.commit({"a.txt": "2"}, "Explain Auto-Run: trailers", date="2026-01-02")
    workspace.commit({}, "", date="2026-01-03")
    workspace.commit({"a.txt": "3", "b\nc.txt": ""}, "Third", date="2026-01-04")

    run = workspace.run("repo-digest")
    assert run.summary == "3 commits by 1 author changed 2 files from 2026-01-02 to 2026-01-04."
    assert "- 2 commits: a.txt\n- 1 commit: b c.txt\n" in run.page
    assert "First" not in run.page
    assert workspace.run("repo-digest").summary == "No new commits."


def test_older_commits_that_arrive_by_merge_are_new(workspace):
    workspace.commit({"a": ""})
    workspace.git("switch", "-c", "side")
    workspace.commit({"b": ""}, "On the side", date="2025-01-01")
    workspace.git("switch", "main")
    workspace.land(workspace.run("repo-digest"))
    workspace.git("merge", "side", "-m", "Merge")
    run = workspace.run("repo-digest")
    assert run.metrics == {"commits": 1}
    assert "On the side" in run.page


@pytest.mark.parametrize("cursor_is_gone", [False, True])
def test_rewritten_history_is_not_reported_twice(workspace, cursor_is_gone):
    workspace.commit({"a": ""})
    workspace.commit({"b": ""}, "Seen", date="2026-01-02")
    workspace.run("repo-digest")
    workspace.git("commit", "--amend", "-m", "Seen and reworded")
    if cursor_is_gone:
        workspace.git("reflog", "expire", "--expire=now", "--all")
        workspace.git("gc", "--prune=now")
    workspace.commit({"c": ""}, "Fresh", date="2026-01-03")
    run = workspace.run("repo-digest")
    assert "Fresh" in run.page
    assert "Seen" not in run.page


def test_the_first_commit_follows_an_empty_digest(workspace):
    assert "No commits yet." in workspace.run("repo-digest").page
    workspace.commit({"a": ""}, "First")
    assert "First" in workspace.run("repo-digest").page


def test_a_long_list_is_capped_and_a_deleted_page_comes_back(workspace):
    workspace.commit({f"{number}.txt": "" for number in range(25)})
    first = workspace.run("repo-digest")
    assert "- and 5 more" in first.page
    (workspace.path / first.target).unlink()
    assert workspace.run("repo-digest").page == first.page


def test_git_settings_do_not_change_the_digest(workspace):
    workspace.commit({"top.txt": "", "notes/é.md": ""}, "Café")
    workspace.path /= "notes"
    for setting in ("log.showRoot false", "diff.relative true", "i18n.logOutputEncoding latin1", "color.ui always"):
        workspace.git("config", *setting.split())
    assert "Café (Ada)\n\n## Most changed files\n\n- 1 commit: notes/é.md\n- 1 commit: top.txt" in (
        workspace.run("repo-digest", env={"LC_ALL": "C"}).page
    )


def test_a_shallow_history_is_never_taken_for_the_whole(workspace):
    workspace.commit({"a": ""}, "Seen")
    workspace.land(workspace.run("repo-digest"))
    for day, name in enumerate(("Beyond", "Edge", "Within"), 2):
        workspace.commit({name: ""}, name, date=f"2026-01-0{day}")
    workspace.git("clone", "--depth=2", workspace.path.as_uri(), str(workspace.temp / "clone"))
    workspace.path = workspace.temp / "clone"
    cut = workspace.run("repo-digest")
    assert cut.summary.startswith("1 commit by 1 author changed 1 file on 2026-01-04. This is a shallow clone")
    assert "shallow clone" in cut.page

    workspace.git("fetch", "--unshallow")
    whole = workspace.run("repo-digest")
    assert whole.metrics == {"commits": 3} and "Beyond" in whole.page and "shallow" not in whole.page


def test_an_old_date_at_the_cut_hides_no_gap(workspace):
    workspace.commit({"a": ""}, "Seen", date="2026-01-02")
    workspace.land(workspace.run("repo-digest"))
    workspace.commit({"b": ""}, "Beyond", date="2026-01-03")
    workspace.commit({"c": ""}, "Rebased", date="2026-01-01")
    workspace.clone_shallow()
    assert "shallow clone" in workspace.run("repo-digest").summary
    workspace.git("fetch", "--unshallow")
    assert workspace.run("repo-digest").metrics == {"commits": 2}


def test_it_goes_on_with_the_page_that_the_script_wrote(workspace):
    workspace.commit({"wiki/repo-digest.md": "---\ngenerated_by: scripts/repo_digest.py\n---\nOld.\n"}, "First")
    assert "First" in workspace.run("repo-digest").page
