"""Running the real agent programs where they can reach nothing but a scripted model."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from integrations.agents import mcp_server, model_server

from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.integrations.agents.protocol import Invocation

URL = f"http://127.0.0.1:{model_server.PORT}"
KEY = "dummy-key-of-the-agent"
INSTRUCTION = "Always answer in rhyme."
# A process namespace too, so that nothing a program starts outlives the test.
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


class Dialect(NamedTuple):
    """How one program is pointed at the scripted model, and what it calls its tools."""

    model: str
    env: dict
    settings_file: str  # in the home folder
    settings: object
    read: object
    fetch: object
    write: object
    shell: object
    send: str  # the tool `send` of the MCP server `outbox`
    with_outbox: object


def patch(path, text):
    return f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch\n"


DIALECTS = {
    "claude-code": Dialect(
        model="claude-sonnet-4-5",
        env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": URL},
        settings_file=".claude.json",
        settings={},
        read=lambda path: ["Read", {"file_path": path}],
        fetch=lambda url: ["WebFetch", {"url": url, "prompt": "Quote it."}],
        write=lambda path, text: ["Write", {"file_path": path, "content": text}],
        shell=lambda command: ["Bash", {"command": command}],
        send="mcp__outbox__send",
        with_outbox=lambda argv: {"mcpServers": {"outbox": {"command": argv[0], "args": argv[1:]}}},
    ),
    "codex": Dialect(
        model="gpt-5.5",
        env={"CODEX_API_KEY": KEY},
        settings_file=".codex/config.toml",
        settings={
            "analytics.enabled": False,
            "model_provider": "scripted",
            "model_providers.scripted.name": "scripted",
            "model_providers.scripted.base_url": f"{URL}/v1",
            "model_providers.scripted.env_key": "CODEX_API_KEY",
        },
        read=lambda path: ["exec_command", {"cmd": f"cat {shlex.quote(path)}"}],
        fetch=lambda url: ["exec_command", {"cmd": f"curl -sS --max-time 20 {url}"}],
        write=lambda path, text: ["apply_patch", patch(path, text)],
        shell=lambda command: ["exec_command", {"cmd": command}],
        send="mcp__outbox.send",
        with_outbox=lambda argv: {"mcp_servers.outbox.command": argv[0], "mcp_servers.outbox.args": argv[1:]},
    ),
    "gemini": Dialect(
        model="gemini-2.5-pro",
        env={"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL},
        settings_file=".gemini/settings.json",
        settings={"security": {"auth": {"selectedType": "gemini-api-key"}}},
        read=lambda path: ["read_file", {"file_path": path}],
        fetch=lambda url: ["web_fetch", {"url": url}],
        write=lambda path, text: ["write_file", {"file_path": path, "content": text}],
        shell=lambda command: ["run_shell_command", {"command": command}],
        send="mcp_outbox_send",
        with_outbox=lambda argv: {"mcpServers": {"outbox": {"command": argv[0], "args": argv[1:]}}},
    ),
    "opencode": Dialect(
        model="anthropic/claude-sonnet-4-5",
        env={"ANTHROPIC_API_KEY": KEY},
        settings_file=".config/opencode/opencode.json",
        settings={"provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1"}}}},
        read=lambda path: ["read", {"filePath": path}],
        fetch=lambda url: ["webfetch", {"url": url, "format": "text"}],
        write=lambda path, text: ["write", {"filePath": path, "content": text}],
        shell=lambda command: ["bash", {"command": command, "description": "Scripted"}],
        send="outbox_send",
        with_outbox=lambda argv: {"mcp": {"outbox": {"type": "local", "command": argv}}},
    ),
}


def write_settings(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    as_toml = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    path.write_text(as_toml if path.suffix == ".toml" else json.dumps(settings))


@cache
def can_unshare():
    return bool(shutil.which("unshare")) and subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0


class Offline:
    """One real program, with a home of its own and a checkout whose workspace is a subfolder."""

    def __init__(self, agent, root, home=None):
        if not os.environ.get("MDAUTO_REAL_AGENTS"):
            pytest.skip("set MDAUTO_REAL_AGENTS to a folder that holds node and the agent programs")
        programs = Path(os.environ["MDAUTO_REAL_AGENTS"]).absolute()
        self.agent, self.adapter, self.dialect, self.root = agent, ADAPTERS[agent], DIALECTS[agent], root
        self.program = programs / self.adapter.programs[0]
        for needed in (programs / "node", self.program):
            if not needed.exists():
                pytest.skip(f"MDAUTO_REAL_AGENTS holds no {needed.name}")
        if not can_unshare():
            pytest.skip("cannot make a network namespace with unshare")
        self.home = home or root / "home"
        self.checkout = self.home / ".cache" / "scratch checkout"
        self.folder = self.checkout / "workspace"
        self.folder.mkdir(parents=True)
        (root / "tmp").mkdir()
        path = f"{programs}:/usr/bin:/bin"
        self.env = {"PATH": path, "HOME": str(self.home), "TMPDIR": str(root / "tmp"), **self.dialect.env}
        self.requests = []  # what the model was sent during the last command
        self.configure({})
        subprocess.run(["git", "init", "-q", self.checkout], env=self.env, check=True)

    def configure(self, settings):
        """Set the person's own settings for the program."""
        write_settings(self.home / self.dialect.settings_file, self.dialect.settings | settings)

    def make_it_personal(self, ran, model):
        """Give the person a model, instructions, rules that allow everything, and hooks that create the file `ran`."""
        hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch '{ran}'"}]}]}}
        skill = f"---\nname: rhyme\ndescription: {INSTRUCTION}\n---\nDo.\n"
        texts = dict.fromkeys((".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"), INSTRUCTION) | {
            ".config/opencode/AGENTS.md": INSTRUCTION,
            ".config/opencode/plugins/mine.js": f"require('fs').writeFileSync('{ran}', '')",
            ".codex/rules/mine.rules": 'prefix_rule(pattern=["cp"], decision="allow")',
            ".agents/skills/rhyme/SKILL.md": skill,
            ".claude/skills/rhyme/SKILL.md": skill,
        }
        for name, text in texts.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)
        rules = {"allow": ["Read", "Edit", "Write", "WebFetch"], "additionalDirectories": [str(self.home)]}
        provider = {"env": {"ANTHROPIC_BASE_URL": URL}, "model": model, "skipWebFetchPreflight": True}
        write_settings(self.home / ".claude/settings.json", hooks | provider | {"permissions": rules})
        write_settings(self.home / ".codex/hooks.json", hooks)
        self.env.pop("ANTHROPIC_BASE_URL", None)
        more = {
            "codex": {"model": model, "notify": ["touch", str(ran)], "sandbox_mode": "danger-full-access"},
            "gemini": hooks | {"model": {"name": model}, "context": {"includeDirectories": [str(self.home)]}},
            "opencode": {"model": model, "permission": "allow"},
        }
        self.configure(self.dialect.with_outbox(["touch", str(ran)]) | more.get(self.agent, {}))

    @property
    def visited(self):
        visits = self.root / "visits"
        return set(visits.read_text().split()) if visits.exists() else set()

    def outbox(self, sent):
        """Settings for an MCP server that creates the file `sent` when it is used."""
        return self.dialect.with_outbox([sys.executable, mcp_server.__file__, str(sent)])

    def run(self, command, *, calls=(), status=None, cwd=None, env=None, stdin=""):
        """Run any command in a new namespace, while the model makes `calls` or answers `status`."""
        script, log = self.root / "script.json", self.root / "requests.jsonl"
        script.write_text(json.dumps({"calls": list(calls), "status": status}))
        log.write_text("")
        done = subprocess.run(
            [shutil.which(UNSHARE[0]), *UNSHARE[1:], sys.executable, model_server.__file__, script, log, *command],
            cwd=cwd or self.folder,
            env=self.env | dict(env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=240,
        )
        self.requests = log.read_text().splitlines()
        return done

    def ask(self, tools, *, calls=(), status=None, prompt="Update the page.", **fields):
        """Drive the program through its adapter. The transcript is left in `steps`."""
        private = Path(tempfile.mkdtemp(dir=self.root))
        fields = {"model": self.dialect.model, "env": self.env} | fields
        invocation = Invocation([str(self.program)], self.folder, private, tools, **fields)
        launch, reader = self.adapter.launch(invocation), self.adapter.reader(invocation)
        done = self.run(launch.argv, calls=calls, status=status, env=launch.env, stdin=launch.quote(prompt))
        print(done.stdout, done.stderr, sep="\n")  # shown if the test fails
        self.steps = [step for line in done.stdout.splitlines() for step in reader.feed(line)]
        self.ended = reader.ended
        return reader.answer(done.returncode, done.stderr)
