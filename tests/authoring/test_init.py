"""`auto init`, in each kind of folder."""

import shutil

import pytest


@pytest.fixture
def folder(make_desk):
    """A repository with nothing in it."""
    desk = make_desk(commit=False)
    for name in ("automations", "wiki"):
        shutil.rmtree(desk.root / name)
    return desk


def test_an_empty_folder_becomes_a_working_workspace(folder):
    shutil.rmtree(folder.root / ".git")
    assert "Run `auto init`" in folder.auto("list", exits=2).stderr
    assert "Made a git repository" in folder.auto("init").stdout
    assert folder.run("wiki-health")["status"] == "promoted"
    folder.commit()
    assert [folder.run("repo-digest")["status"] for _ in range(2)] == ["promoted", "no-op"]
    assert folder.json("init")["added"] == []
    assert folder.uncommitted() == []


@pytest.mark.parametrize(
    ("present", "wiki"),
    [
        ("README.md main.py docs/use.md", "wiki"),
        ("Wiki/a.md main.py", "Wiki"),
        ("a.md b.md photo.png", "."),
        ("main.py docs/vault/.obsidian/app.json .trash/.obsidian/app.json", "docs/vault"),
    ],
)
def test_the_wiki_is_found(folder, present, wiki):
    for path in present.split():
        folder.put(path, "mine\n")
    assert folder.json("init")["wiki"] == wiki
    assert {folder.text(path) for path in present.split()} == {"mine\n"}


@pytest.mark.parametrize("vault", ["", "Café [2026] notes/"])
def test_both_examples_work_in_a_vault(folder, vault):
    folder.put(f"{vault}.obsidian/app.json", "{}")
    folder.put(f"{vault}Home.md", "[[Missing]]\n")
    folder.auto("init")
    folder.commit()
    assert folder.run("wiki-health")["changed"] == [f"{vault}health.md"]
    assert folder.run("wiki-health")["status"] == "no-op"
    assert folder.run("repo-digest")["changed"] == [f"{vault}repo-digest.md"]
    listed = folder.text(f"{vault}index.md")
    assert "[Home](Home.md)" in listed
    assert "automations" not in listed
    assert folder.json("init")["added"] == []
    assert not (folder.root / "wiki").exists()


def test_what_is_there_is_kept_and_what_would_go_wrong_is_said(desk):
    mine = {"AGENTS.md": "Mine.\n", "automations/wiki-health.md": "---\nrun: date\n---\n", ".gitignore": "outputs/\n"}
    for path, content in mine.items():
        desk.put(path, content)
    done = desk.auto("init")
    assert {path: desk.text(path) for path in mine} == mine
    assert "Point it at automations/README.md" in done.stdout
    assert "auto:automations" not in desk.text("automations/README.md")
    assert "Git ignores outputs/" in done.stderr
    assert "git check-ignore" in desk.auto("run", "repo-digest", exits=2).stderr


def test_a_refused_init_writes_nothing(desk):
    desk.put("notes", "a file\n")
    desk.commit()
    for args, cause in [
        (["init", "--wiki", "notes"], "notes is not a plain folder"),
        (["init", "--wiki", "../up"], "leaves the workspace"),
        (["init", "--wiki", "automations"], "is protected"),
        (["-C", "wiki", "init"], "part of the workspace"),
        (["-C", str(desk.home), "init"], "your home folder"),
    ]:
        assert cause in desk.auto(*args, exits=2).stderr
    assert desk.uncommitted() == []
    assert not (desk.home / ".git").exists()
