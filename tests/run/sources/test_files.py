import hashlib
import os
import subprocess
import sys

import pytest

from mdauto.integrations.sources import local
from mdauto.integrations.sources.classify import is_watchable


def added(looked):
    assert looked.unreadable == []
    return [path for change in looked.changes for path in change["added"]]


@pytest.mark.parametrize(
    "source", ["https://example.org/a", "notes", "gone/", "gone.md", "*.md", "~/x y", "notes/a b", "gone/a b.md"]
)
def test_urls_and_paths_are_watchable(watch, source):
    watch.write("notes/a.md")
    assert is_watchable(watch.root, source)


@pytest.mark.parametrize(
    "source", ["", "slack", "[[Page]]", "[[a/b.md]]", "what changed?", "news and/or gossip", "ftp://x/y", "a\0/b"]
)
def test_free_text_is_ignored(watch, source):
    assert not is_watchable(watch.root, source)
    assert watch(source) == ([], [])


def test_added_changed_and_removed(watch):
    for name in "abc":
        watch.write(f"notes/{name}.md")
    first = watch("notes/")
    assert added(first) == ["notes/a.md", "notes/b.md", "notes/c.md"]
    os.utime(watch.root / "notes/a.md", (1, 1))
    touched = watch("notes/")
    assert touched.changes == []

    watch.write("notes/b.md", "TEXT")
    (watch.root / "notes/c.md").rename(watch.root / "notes/d.md")
    untaken = watch("notes/", take=False)
    paths = {"added": ["notes/d.md"], "changed": ["notes/b.md"], "removed": ["notes/c.md"]}
    assert untaken.changes == [{"source": "notes/", "kind": "files", **paths, "left_out": {}}]
    assert watch("notes/").changes == untaken.changes


def test_only_settled_files_are_spared_a_second_reading(watch, monkeypatch):
    readings, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *given: readings.append(1) or file_digest(*given))
    watch.write("a.md")
    watch("a.md")
    monkeypatch.setattr(local, "SETTLING_NS", -(10**9))
    watch("a.md")
    assert len(readings) == 2
    assert watch("a.md").changes == []
    assert len(readings) == 2


def test_an_edit_that_keeps_size_and_mtime_is_seen(watch):
    file = watch.write("a.md", "one")
    os.utime(file, (1, 1))
    watch("a.md")
    os.utime(watch.write("a.md", "two"), (1, 1))
    assert watch("a.md").changes[0]["changed"] == ["a.md"]


@pytest.mark.parametrize(
    ("pattern", "paths"),
    [
        ("*.md", ["a.md"]),
        ("./**/*.md", ["a.md", "n/b.md", "n/deep/c.md"]),
        ("n/**", ["n/b.md", "n/b.txt", "n/deep/c.md"]),
        ("*/[a-c].md", ["n/b.md"]),
        ("n/*/", ["n/deep/c.md"]),
        ("*/b.md/x", []),
        ("gone/*.md", []),
        ("[draft].txt", ["[draft].txt"]),
    ],
)
def test_globs(watch, pattern, paths):
    for path in ["a.md", ".hidden.md", "[draft].txt", "n/b.md", "n/b.txt", "n/deep/c.md"]:
        watch.write(path)
    assert added(watch(pattern)) == paths


def test_paths_outside_the_workspace(watch, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    watch.write("../inbox/a.md")
    file = str(tmp_path / "inbox/a.md")
    looked = watch("~/inbox", f"{tmp_path}/inbox/*.md", "../inbox", targets=["**"])
    assert added(looked) == [file, "../inbox/a.md"]


def test_droppings_are_skipped(watch):
    for path in ["n/.git/HEAD", "n/.a.md.swp", "n/a.md~", ".DS_Store", ".obsidian/workspace.json", "workspace.md"]:
        watch.write(path)
    assert added(watch(".")) == ["workspace.md"]


def test_our_files_count_only_when_named(watch):
    watch.write("wiki/log.md")
    (watch.root / "alias").symlink_to("wiki")
    (watch.root / "wiki/link.md").symlink_to("log.md")
    folders = [".", "wiki/*.md", "alias/", str(watch.root / "wiki"), "../workspace/wiki"]
    assert added(watch(*folders, "wiki/log.md")) == ["alias", "wiki/log.md"]


def test_a_missing_path_keeps_its_cursor_and_spares_the_rest(watch):
    watch.write("notes/a.md")
    watch("notes")
    (watch.root / "notes").rename(watch.root / "away")
    looked = watch("notes", "away/")
    assert looked.unreadable == [("notes", "No such file or directory", False)]
    assert [change["source"] for change in looked.changes] == ["away/"]
    (watch.root / "away").rename(watch.root / "notes")
    assert watch("notes") == ([], [])


def test_a_folder_that_cannot_be_listed_is_not_taken_as_emptied(watch, monkeypatch):
    watch.write("n/locked/a.md")
    watch("n/")
    watch.write("n/b.md")
    scandir = os.scandir

    def refuse(folder):  # root is not bound by a folder's mode
        if folder.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        looked = watch("n/")
    assert looked.unreadable == [("n/", "n/locked: Permission denied", False)]
    assert (looked.changes[0]["added"], looked.changes[0]["removed"]) == (["n/b.md"], [])
    assert watch("n/").changes == []


def test_pipes_and_link_loops(watch):
    watch.write("n/a.md")
    os.mkfifo(watch.root / "n/pipe.md")
    (watch.root / "n/up").symlink_to("..")
    (watch.root / "n/self").symlink_to("self")
    assert added(watch("n")) == ["n/a.md", "n/self", "n/up"]
    watch.records.clear()
    assert added(watch("**/*.md", "n/*/a.md")) == ["n/a.md"]
    assert [each.source for each in watch("n/pipe.md", "n/self").unreadable] == ["n/pipe.md", "n/self"]


def test_a_file_that_goes_back_or_comes_again_is_news(watch):
    def changed():
        return [key for change in watch("n/").changes for key in ("added", "changed", "removed") if change[key]]

    for content, change in (("open", "added"), ("closed", "changed"), ("open", "changed")):
        file = watch.write("n/status.txt", content)
        assert (changed(), changed()) == ([change], [])
    file.unlink()
    assert (changed(), changed()) == (["removed"], [])
    watch.write("n/status.txt", "open")
    assert (changed(), changed()) == (["added"], [])


def test_files_need_no_network_library():
    program = "import sys, mdauto.run.sources.handing; print({'httpx', 'feedparser'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
