import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import frontmatter
import pytest

PROJECT = Path(__file__).parents[3]


class Workspace:
    """A real repository, and as much of the runner as the example scripts can see."""

    def __init__(self, temp):
        self.temp = temp
        self.path = temp / "repository"
        self.wiki = "wiki"
        self.memory = {}
        self.path.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(temp),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        (temp / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@example.org\n[gc]\nauto = 0\n")
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.path, env=self.env, check=True, capture_output=True).stdout

    def write(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Edit", date="2026-01-01"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--allow-empty-message", "-m", message, f"--date={date}T12:00:00Z")

    def clone_shallow(self):
        self.git("clone", "--depth=1", self.path.as_uri(), str(self.temp / "clone"))
        self.path = self.temp / "clone"

    def run(self, slug, date="2026-03-02", env=None, **context):
        """Run the command of the shipped contract."""
        contract = frontmatter.load(PROJECT / "automations" / f"{slug}.md")
        target = contract["wiki_targets"][0].replace("wiki/", f"{self.wiki}/", 1)
        facts = {"slug": slug, "date": date, "memory": self.memory.get(slug, {}), "wiki_targets": [target]}
        layout = {"wiki": self.wiki, "index": f"{self.wiki}/index.md", "log": f"{self.wiki}/log.md"}
        facts["with"] = contract.get("with", {})
        status = self.git("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames").split(b"\0")[:-1]
        prefix = self.git("rev-parse", "--show-prefix").decode().strip()
        facts["drafts"] = [os.path.relpath(os.fsdecode(each[3:]), prefix or ".") for each in status]
        (self.temp / "context.json").write_text(json.dumps(facts | layout | context))
        runner_env = {
            "AUTO_PYTHON": sys.executable,
            "AUTO_CONTEXT": str(self.temp / "context.json"),
            "AUTO_RESULT": str(self.temp / "result.json"),
            "SCRIPTS": str(PROJECT / "scripts"),
        }
        done = subprocess.run(
            contract.get("run", f'"$AUTO_PYTHON" -P -m mdauto.tasks {slug}').replace("scripts/", '"$SCRIPTS"/'),
            shell=True,
            cwd=self.path,
            env=self.env | runner_env | contract.get("env", {}) | (env or {}),
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stderr, done.stderr
        if done.returncode:
            return SimpleNamespace(error=done.stderr)
        result = json.loads((self.temp / "result.json").read_text())
        self.memory[slug] = result.get("memory", {})
        page = (self.path / target).read_bytes().decode()
        return SimpleNamespace(page=page, text=page.replace("\\", ""), report=done.stdout, target=target, **result)

    def land(self, run):
        """Commit a run's page with the index and the log, and nothing else."""
        ledgers = {
            f"{self.wiki}/index.md": "# Index\n\n<!-- auto:index -->\n[[a]] [[unborn]]\n<!-- /auto:index -->\n",
            f"{self.wiki}/log.md": f"{run.target} [[a]] [[unborn]]\n",
        }
        self.write(ledgers)
        self.git("add", run.target, *ledgers)
        self.git("commit", "--allow-empty", "-m", "Run\n\nAuto-Run: 1", "--date=2030-01-01T12:00:00Z")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)
