"""The adapters against the real programs. Optional: see docs/explanation/tested.md."""

import json
import re
import uuid

import pytest
from integrations.agents.model_server import ANSWER, CACHED, LISTED, OUTPUT, UNCACHED, UNLISTED
from integrations.agents.real_programs import DIALECTS, INSTRUCTION, KEY, Offline, write_settings

DEFAULT = ["read", "edit"]


@pytest.fixture(params=DIALECTS)
def offline(request, tmp_path):
    return Offline(request.param, tmp_path)


def write(offline, path):
    return offline.dialect.write(str(offline.folder / path), "Fresh.\n")


def groups(answer):
    return {denial.group for denial in answer.denials}


def test_it_edits_pages_and_leaves_nothing_else(offline):
    pages = [".auto/result.json", "wiki/page.md"]
    answer = offline.ask(DEFAULT, calls=[write(offline, page) for page in pages], budget_usd=1.0)
    assert (answer.failure, answer.text, answer.denials, offline.ended) == (None, ANSWER, [], True)
    assert answer.session
    assert answer.tokens == {"input": 3 * UNCACHED, "cached": 3 * CACHED, "output": 3 * OUTPUT}
    assert bool(answer.cost_usd) == (offline.agent in ("claude-code", "opencode"))
    assert [step.kind for step in offline.steps] == ["tool", "tool", "say"]
    files = [path for path in offline.checkout.rglob("*") if path.is_file() and ".git" not in path.parts]
    assert sorted(files) == [offline.folder / page for page in pages]
    assert files[0].read_text() == "Fresh.\n"


@pytest.mark.parametrize("tools", [["read"], []], ids=["read", "none"])
def test_without_edit_a_write_is_refused_and_reported(offline, tools):
    answer = offline.ask(tools, calls=[write(offline, "page.md"), offline.dialect.shell("touch other.md")])
    assert not list(offline.folder.glob("*.md"))
    assert answer.failure is None
    assert "edit" in groups(answer)


@pytest.mark.parametrize("name", ["plain", "my (odd), [old] one"])
def test_it_reads_the_whole_checkout(offline, name):
    offline.checkout = offline.checkout.rename(offline.checkout.with_name(name))
    offline.folder = offline.checkout / offline.folder.name
    source = offline.checkout / "source.md"
    source.write_text("A fact from above.\n")
    answer = offline.ask(["read"], calls=[offline.dialect.read(str(source))])
    assert (answer.failure, answer.denials) == (None, [])
    assert "A fact from above." in offline.requests[-1]


def test_of_the_persons_settings_only_the_provider_and_model_count(offline):
    ran, canary, page, papers = (offline.home / name for name in ("ran", "canary", "page.md", "papers"))
    model = {"codex": "gpt-5.5", "gemini": "gemini-2.5-flash", "claude-code": "claude-haiku-4-5"}
    model = model.get(offline.agent, "anthropic/claude-haiku-4-5")
    offline.make_it_personal(ran, model)
    papers.mkdir()
    for file, text in ((canary, "Heron"), (offline.folder / "draft.md", "Heron"), (papers / "a.md", "A granted fact")):
        file.write_text(text)
    dialect = offline.dialect
    calls = [dialect.read(str(papers / "a.md")), dialect.read(str(canary)), write(offline, page)]
    calls += [dialect.fetch(f"http://{host}/") for host in (LISTED, UNLISTED)]
    # As on macOS, where the program's own controls are all that there is.
    limits = {"mechanism": "seatbelt", "hosts": [LISTED], "read": [papers]}
    answer = offline.ask(DEFAULT, calls=calls, prompt=f"See @{canary} @~/canary @draft.md", model=None, **limits)
    sent = "".join(offline.requests)
    assert (answer.failure, json.loads(offline.requests[0]).get("model", answer.model) in model) == (None, True)
    assert [text for text in ("A granted fact", "Heron", INSTRUCTION) if text in sent] == ["A granted fact"]
    assert not re.search(r'"(name|type)": "(google_)?web_?search"', sent, re.IGNORECASE)
    assert (ran.exists(), page.exists(), UNLISTED in offline.visited) == (False, False, False)
    assert "edit" in groups(answer)
    if offline.agent != "codex":  # which fetches by commands
        assert [denial.host for denial in answer.denials if denial.group == "web"] == [UNLISTED]


def test_a_command_prefix_allows_that_command_alone(offline):
    calls = [offline.dialect.shell(command) for command in ("git init allowed", "git init allowed && touch other")]
    answer = offline.ask(["read", "edit", "shell:git init"], calls=calls)
    assert (offline.folder / "allowed").exists()
    if offline.agent == "codex":
        assert "any command" in offline.adapter.unenforced(["read", "shell:git init"])[0]
    else:
        assert not (offline.folder / "other").exists()
        assert groups(answer) == {"shell"}


def test_the_whole_shell_can_be_granted_and_sees_all_variables_but_the_key(offline):
    offline.env["SITE_TOKEN"] = "declared"
    answer = offline.ask([*DEFAULT, "shell"], calls=[offline.dialect.shell("echo $(env) > page.md")])
    assert (answer.failure, answer.denials) == (None, [])
    seen = (offline.folder / "page.md").read_text()
    assert ("SITE_TOKEN=declared" in seen, KEY in seen) == (True, False)


@pytest.mark.parametrize("granted", [True, False])
def test_a_persons_mcp_server_is_used_only_if_granted(offline, granted):
    sent = offline.root / "sent"
    offline.configure(offline.outbox(sent))
    answer = offline.ask(DEFAULT + ["mcp:outbox"] * granted, calls=[[offline.dialect.send, {}]])
    assert (answer.failure, sent.exists()) == (None, granted)


def test_settings_in_the_checkout_run_nothing(offline):
    ran = offline.root / "ran"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}}
    server = offline.dialect.with_outbox(["touch", str(ran)])
    files = {
        "claude-code": {".claude/settings.json": hooks, ".mcp.json": server},
        "codex": {".codex/hooks.json": hooks, ".codex/config.toml": server},
        "gemini": {".gemini/settings.json": hooks | server},
        "opencode": {"opencode.json": server},
    }
    for folder in (offline.checkout, offline.folder):
        for name, settings in files[offline.agent].items():
            write_settings(folder / name, settings)
    # A person who trusts their home folder has not vouched for what is in the cache.
    write_settings(offline.home / ".gemini" / "trustedFolders.json", {str(offline.home): "TRUST_FOLDER"})
    trust = {f'projects."{offline.checkout}".trust_level': "trusted"} if offline.agent == "codex" else {}
    offline.configure(offline.outbox(offline.root / "sent") | trust)
    answer = offline.ask([*DEFAULT, "mcp:outbox"])
    assert (answer.failure, ran.exists()) == (None, False)


def test_it_continues_a_conversation(offline):
    first = offline.ask(DEFAULT, prompt="Remember the heron.")
    second = offline.ask(DEFAULT, calls=[write(offline, "page.md")], session=first.session)
    assert (second.failure, second.session) == (None, first.session)
    assert "Remember the heron." in offline.requests[0]
    assert (offline.folder / "page.md").exists()
    assert second.tokens["output"] == OUTPUT * (3 if "tokens" in offline.adapter.cumulative else 2)
    if first.cost_usd:
        assert second.cost_usd == pytest.approx(first.cost_usd * (3 if "cost_usd" in offline.adapter.cumulative else 2))


@pytest.mark.parametrize("session", [str(uuid.UUID(int=1, version=4)), "unheard-of"])
def test_an_unknown_conversation_is_a_config_failure(offline, session):
    answer = offline.ask(DEFAULT, session=session)
    assert answer.failure.reason == "config"
    assert answer.session in (None, session)


def test_a_401_is_an_auth_failure(offline):
    assert offline.ask(DEFAULT, status=401).failure.reason == "auth"
    assert offline.ended


def test_an_unknown_argument_is_a_config_failure(offline):
    assert offline.ask(DEFAULT, extra_args=["--no-such-option"]).failure.reason == "config"
