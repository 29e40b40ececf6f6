import os
import shutil

import pytest

from mdauto import limits
from mdauto.run.repos import RepoError


def applied(world):
    """What the patch changes in the person's copy."""
    (world.root / "patch").write_bytes(world.changes())
    world.git(world.person, "apply", "--index", world.root / "patch")
    listing = world.git(world.person, "-c", "core.quotePath=false", "diff", "--cached", "--name-status", "--no-renames")
    return {path: status for status, path in (line.split("\t") for line in listing.splitlines())}


def test_conversions_and_ignored_files_are_not_edits(world):
    world.push({"dos.txt": b"one\r\n", "run.bat": "one\n", "id.c": "$Id: old $\n"})
    world.push({".gitattributes": "*.txt text\n*.bat eol=crlf\n*.c ident\n"})
    world.git(world.root, "config", "--global", "core.autocrlf", "true")
    world.clone()
    world.write(world.checkout, {"build.log": "x"})
    assert world.changes() == b""


def test_a_sha256_repository_is_cloned_edited_and_published(world):
    for folder in (world.upstream, world.person):
        shutil.rmtree(folder)
    world.git(world.root, "init", "--bare", "-b", "trunk", "--object-format=sha256", world.upstream)
    world.git(world.root, "init", "-b", "trunk", "--object-format=sha256", world.person)
    world.push({"README.md": "one\n"})
    world.edit()
    world.publish()
    assert world.git(world.upstream, "show", "auto/docs/r1:README.md") == "two"


def test_every_kind_of_edit_comes_back(world):
    world.push({"tool.sh": "true\n", "old": "gone\n"})
    world.clone()
    world.write(world.checkout, {"README.md": "committed\n"})
    world.git(world.checkout, "commit", "-am", "Mine")
    world.write(world.checkout, {"docs/新 page.md": b"no end\r\nof line", "logo.png": bytes(range(256)), "empty": ""})
    (world.checkout / "tool.sh").chmod(0o755)
    (world.checkout / "old").unlink()
    added = dict.fromkeys(["docs/新 page.md", "logo.png", "empty"], "A")
    assert applied(world) == {"README.md": "M", "tool.sh": "M", "old": "D", **added}
    assert (world.person / "logo.png").read_bytes() == bytes(range(256))


def test_files_folders_links_and_pipes_change_places(world):
    world.push({"piped": "x\n"})
    world.clone()
    world.write(world.root, {"private/main.py": "private\n"})
    shutil.rmtree(world.checkout / "src")
    (world.checkout / "src").symlink_to(world.root / "private")
    for name in ("README.md", "piped"):
        (world.checkout / name).unlink()
    world.write(world.checkout, {"README.md/inside": "new\n"})
    os.mkfifo(world.checkout / "piped")
    assert applied(world) == {"README.md": "D", "README.md/inside": "A", "piped": "D", "src": "A", "src/main.py": "D"}
    assert (world.person / "src").is_symlink()


def test_nothing_that_the_run_configured_is_run(world):
    world.git(world.person, "clone", world.upstream, "module")
    world.push({})
    world.clone()
    for nested in ("module", "nested"):
        world.git(world.checkout, "clone", world.upstream, nested)
    marker = world.root / "ran"
    command = f"touch {marker}"
    config = f'[core]\nfsmonitor = {command}\n[filter "x"]\nclean = {command}\n[diff]\nexternal = {command}\n'
    for file in [*world.checkout.glob("**/.git/config"), world.root / "home/.gitconfig"]:
        file.write_text(config)
    world.write(world.checkout, {".gitattributes": "* filter=x\n", "README.md": "two\n", ".git/info/exclude": "*"})
    patch = world.changes()
    assert not marker.exists()
    assert patch.count(b"diff --git") == 2
    assert b"+two\n" in patch


def test_the_checkout_needs_no_git_folder(world):
    world.edit()
    shutil.rmtree(world.checkout / ".git")
    assert applied(world) == {"README.md": "M"}


def test_a_deleted_checkout_proposes_nothing_and_a_link_is_refused(world):
    world.clone()
    shutil.rmtree(world.checkout)
    assert world.changes() == b""
    world.checkout.symlink_to(world.person)
    with pytest.raises(RepoError, match="a link"):
        world.changes()


@pytest.mark.parametrize("limit", ["PAGE_BYTES", "CHANGE_BYTES"])
def test_too_large_a_change_is_refused(world, monkeypatch, limit):
    world.clone()
    monkeypatch.setattr(limits, limit, 1000)
    world.write(world.checkout, {"large": "line\n" * 300})
    with pytest.raises(RepoError, match="are over"):
        world.changes()


def test_a_lost_cache_is_reported(world):
    world.clone()
    shutil.rmtree(world.cache)
    with pytest.raises(RepoError, match="is gone"):
        world.changes()
