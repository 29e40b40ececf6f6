"""mdauto as people install it: from a wheel, from a git URL and from a zip of the repository.

Each is made offline from the working tree's files, and installed without its libraries, which the tests' Python has.
"""

import shutil
import subprocess
import sys
from importlib.util import cache_from_source
from pathlib import Path

import httpx
import pytest
from support import Desk

PROJECT = Path(__file__).parents[1]
OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")
PRINT_PROMPTS = "import sys; from mdauto.builder.prompt_parts import instructions; print(*instructions(*sys.argv[1:]))"


def python(desk, *args):
    done = subprocess.run([sys.executable, *args], cwd=desk.outside, env=desk.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    found = (file for file in folder.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    return {str(file.relative_to(folder)): file.read_bytes() for file in found}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository whose one commit holds the working tree, less what .gitignore names."""
    desk = Desk(tmp_path_factory.mktemp("source"), commit=False)
    shutil.rmtree(desk.root / "wiki")
    desk.git(f"--git-dir={desk.root / '.git'}", f"--work-tree={PROJECT}", "add", "--all")
    desk.git("commit", "--quiet", "--message", "The working tree")
    desk.git("reset", "--quiet", "--hard")
    return desk


def wheel(repository):
    python(repository, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", repository.outside, repository.root)
    [built] = repository.outside.glob("*.whl")
    return built


def git_url(repository):
    bare = repository.outside / "mdauto.git"
    repository.git("clone", "--quiet", "--bare", ".", bare)
    return f"git+{bare.as_uri()}"


def archive(repository):
    file = repository.outside / "main.zip"
    repository.git("archive", "--prefix=mdauto-main/", f"--output={file}", "HEAD")
    return file


def test_the_repository_holds_no_symlink(repository):
    """An install from a zip turns each into a file that holds only the link's path."""
    entries = repository.git("ls-tree", "-r", "HEAD").splitlines()
    assert any(entry.endswith("\tpyproject.toml") for entry in entries)
    assert [entry for entry in entries if entry.startswith("120000")] == []


@pytest.mark.parametrize("source", [wheel, git_url, archive])
def test_an_installed_copy_works(repository, desk, source):
    target, packaged = desk.outside / "installed", files_in(repository.root / "src/mdauto")
    python(desk, "-m", "pip", "install", *OFFLINE, "--no-compile", "--target", target, source(repository))
    assert files_in(target / "mdauto") == packaged

    desk.env["PYTHONPATH"] = str(target)  # ahead of the tests' own mdauto
    shutil.rmtree(desk.root)
    desk.root.mkdir()
    for args in (["init"], ["run", "wiki-health"]):
        done = subprocess.run([target / "bin/auto", *args], cwd=desk.root, env=desk.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert "wiki/health.md" in desk.git("ls-files").split()
    # Nothing was compiled at installation, so these show which copy ran.
    for module in ("authoring/init.py", "run/session.py"):
        assert Path(cache_from_source(target / "mdauto" / module)).exists()

    templates = {Path(path).stem for path in packaged if path.startswith("authoring/templates/library/")}
    assert {template["name"] for template in desk.json("templates")} == templates and "page-watch" in templates

    prompts = {Path(path).stem: text for path, text in packaged.items() if path.startswith("builder/prompts/")}
    printed = python(desk, "-c", PRINT_PROMPTS, *prompts)
    assert "plan" in prompts and all(text.decode().strip() in printed for text in prompts.values())

    server = desk.spawn("serve", "--port", "0")
    line = server.stdout.readline()
    assert line.startswith("Log in at "), line + server.stderr.read()
    with httpx.Client(follow_redirects=True, timeout=120, trust_env=False) as browser:
        page = browser.get(line.split()[-1]).raise_for_status()
        assert "wiki-health" in page.text
        assert browser.get(page.url.join("/static/base.css")).raise_for_status().content in packaged.values()
