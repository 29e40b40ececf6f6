"""Plays GitHub's part for a workflow: shell steps really run, in order, in a fresh clone with a home of its own."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import yaml
from support import AUTO

TOKEN = "token-of-the-job"


class Job(NamedTuple):
    failed: list[str]  # the names of steps
    log: str
    outputs: dict[str, str]
    clone: Path
    secrets: set[str]  # all that the job names, which is what a runner is sent


def filled(value, contexts):
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: str(contexts.get(found[1], "")), str(value))


class Actions:
    """`pip`, `npm` and `sudo` are stand-ins that note their arguments, and put `auto` or an agent on PATH."""

    def __init__(self, desk, remote, server_url, secrets):
        self.desk, self.remote, self.url = desk, remote, f"{server_url}/{remote.name}"
        (file,) = (desk.top / ".github/workflows").iterdir()
        self.workflow = yaml.safe_load(file.read_text())
        self.contexts = {f"secrets.{name}": value for name, value in secrets.items()}
        self.contexts |= {"github.token": TOKEN, "github.ref": "refs/heads/main", "github.server_url": server_url}
        desk.install("pip", f'echo "pip $*"; ln -s "{AUTO}" "$HOME/bin/auto"')
        desk.install("npm", 'echo "npm $*"; cp "$OUTSIDE/packages/${3##*/}"/* "$HOME/bin/"')
        desk.install("sudo", 'echo "sudo $*"')
        (desk.bin / "python").symlink_to(sys.executable)

    def wake(self, at):
        """Runs the first job. Returns its log, and the slugs that `run` can then start."""
        done, self.started = self.job("due", at), {}
        assert done.failed == [], done.log
        steps = {f"steps.due.outputs.{name}": value for name, value in done.outputs.items()}
        (_, first), *others = self.workflow["jobs"].items()
        needs = {f"needs.due.outputs.{name}": filled(value, steps) for name, value in first["outputs"].items()}
        for name, job in others:
            if needs[re.fullmatch(r"(\S+) != ''", job["if"])[1]]:
                matrix = needs[re.fullmatch(r"\$\{\{ fromJSON\((\S+)\) \}\}", job["strategy"]["matrix"]["include"])[1]]
                self.started |= {entry["slug"]: (name, entry) for entry in json.loads(matrix)}
        return done.log, {slug: entry["minutes"] for slug, (_, entry) in self.started.items()}

    def run(self, slug, at, run_id="1"):
        name, entry = self.started[slug]
        return self.job(name, at, {f"matrix.{key}": value for key, value in entry.items()}, run_id)

    def job(self, name, at, matrix=None, run_id="1"):
        job, contexts = self.workflow["jobs"][name], self.contexts | (matrix or {})
        home = Path(tempfile.mkdtemp(dir=self.desk.outside))
        (home / "bin").mkdir()
        (home / "output").touch()
        runner = self.desk.env | {"HOME": str(home), "PATH": f"{home}/bin:{self.desk.bin}", "AUTO_NOW": at}
        runner |= {"GITHUB_OUTPUT": str(home / "output"), "GITHUB_RUN_ID": run_id}
        failed, log, clone = [], "", home / "clone"
        for step in job["steps"]:
            if failed and step.get("if") != "always()":
                continue
            if step.get("uses", "").startswith("actions/checkout@"):
                ref, depth = filled(step["with"]["ref"], contexts), step["with"].get("fetch-depth", 1)
                self._check_out(ref, depth, clone, job["permissions"]["contents"])
            if "run" in step:
                variables = self.workflow["env"] | job.get("env", {}) | step.get("env", {})
                ended = subprocess.run(
                    ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                    cwd=clone / (self.workflow["defaults"]["run"] | step)["working-directory"],
                    env=runner | {name: filled(value, contexts) for name, value in variables.items()},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    timeout=180,
                )
                log += ended.stdout
                failed += [step["name"]] if ended.returncode else []
        assert "Traceback" not in log, log
        outputs = dict(line.split("=", 1) for line in (home / "output").read_text().splitlines())
        return Job(failed, log, outputs, clone, set(re.findall(r"secrets\W+(\w+)", json.dumps(job))))

    def _check_out(self, ref, depth, clone, access):
        branch, cut = ref.removeprefix("refs/heads/"), [f"--depth={depth}"] if depth else []
        self.desk.git("clone", "--quiet", *cut, "--no-tags", f"--branch={branch}", self.remote.as_uri(), clone)
        self.desk.git("-C", clone, "remote", "set-url", "origin", self.url)
        if access == "read":
            self.desk.git("-C", clone, "remote", "set-url", "--push", "origin", f"{self.url}-read-only")
