"""What a run can read, write and reach. Every canary is made up, and every server is the test's own."""

import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from support import ADD_FACT, AUTO, GATE, PAGE, TALLY, TOPIC

CANARY = "canary-5f2c"
FETCH = '"$AUTO_PYTHON" -ISc "import sys, urllib.request as r; print(r.urlopen(sys.argv[1], timeout=30).read())"'
pytestmark = pytest.mark.skipif(sys.platform != "linux" or not shutil.which("bwrap"), reason="it needs bubblewrap")


@pytest.fixture(params=[("bubblewrap", "sub/notes"), ("landlock", "sub/notes"), ("bubblewrap", "")], ids=str)
def confined(make_desk, request):
    desk = make_desk(folder=request.param[1])
    desk.mechanism = request.param[0]
    if desk.mechanism == "landlock":  # as on Ubuntu, where it is installed and forbidden
        desk.install("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    (desk.home / "secret").write_text(CANARY)
    return desk


@pytest.fixture
def sites():
    class Hello(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.hits += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"hello")

    servers = [HTTPServer(("127.0.0.1", 0), Hello) for _ in range(2)]
    for server in servers:
        server.hits, server.host = 0, f"127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield servers
    for server in servers:
        server.shutdown()
        server.server_close()


def agent(desk, script, entry=None, **keys):
    desk.install("helper", f'cat > "$OUTSIDE/prompt"\n{{ {script}\n}} > "$OUTSIDE/seen"; echo Done.')
    desk.settings(agents={"helper": {"command": ["helper"], **(entry or {})}})
    desk.automation(agents=["helper"], **keys)


def test_an_ordinary_script_works_and_cannot_touch_the_real_folder(confined):
    desk = confined
    desk.put(".gitignore", ".venv/\n")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", desk.root / ".venv"], check=True)
    (desk.home / ".cache").mkdir()
    script = f"""set -e; git log --oneline > "$TMPDIR/log"; grep -q canary ~/secret; {ADD_FACT}
        '{desk.root}/.venv/bin/python' -c 'import sys; assert sys.prefix.endswith(".venv")'
        echo x >> "$XDG_CACHE_HOME/runs"; echo "Run $(wc -l < "$XDG_CACHE_HOME/runs")."
        echo gone > '{desk.root}/wiki/draft.md' || true"""
    desk.automation(run=script)
    desk.put("wiki/draft.md", "Typing.\n")
    assert (desk.run("task", "--dry-run")["summary"], desk.text(PAGE)) == ("Run 1.", TOPIC)
    run = desk.run()
    assert (run["summary"], run["sandbox"], run["changed"]) == ("Run 2.", desk.mechanism, [PAGE])
    assert run["refused"] == ["wiki/draft.md"] * (desk.mechanism == "bubblewrap")
    assert (desk.text("wiki/draft.md"), (desk.home / ".cache/runs").exists()) == ("Typing.\n", False)


def test_a_denied_write_blocks_the_run_and_its_line_allows_it(confined):
    desk = confined
    (desk.home / "my site").mkdir()
    (desk.root / "wiki/link.md").symlink_to(desk.home / "secret")
    desk.automation(run='echo x > ~/"my site/page"; echo x > wiki/link.md; echo Done.', sandbox={"write": []})
    run = desk.run(exits=None)
    assert (run["status"], run["reason"], (desk.home / "secret").read_text()) == ("no-op", "blocked", CANARY)
    assert '`sandbox: {write: ["~/my site"]}` in automations/task.md' in run["summary"]
    assert "did not let it write ~/secret" in desk.text(run["output"]).replace("\\", "")
    desk.automation(run='echo x > ~/"my site/page"', sandbox={"write": ["~/my site"]})
    assert (desk.run()["reason"], (desk.home / "my site/page").read_text()) == (None, "x\n")


def test_a_denial_is_told_also_when_the_run_changed_a_page(confined):
    (confined.home / "site").mkdir()
    confined.automation(run=f"echo x > ~/site/page; {ADD_FACT}", sandbox={"write": []})
    assert "did not let it write ~/site/page" in confined.auto("run", "task").stderr


def test_an_agent_gets_only_what_its_contract_and_entry_name(confined, sites):
    desk, (named, other) = confined, sites
    for name in ("source", "granted"):
        (desk.home / name).write_text(f"the {name}\n")
    (desk.home / ".gitconfig").write_text(
        f'[user]\nname = Ada\n[url "https://{CANARY}@example.invalid"]\ninsteadOf = x'
    )
    desk.put(".gitignore", ".env\n")
    desk.put(".env", CANARY)
    (desk.root / "wiki/link.md").symlink_to(desk.home / "secret")
    (desk.outside / "other").write_text(f"http://{other.host}/")
    script = f"""cat ~/source ~/granted ~/secret wiki/link.md '{desk.root}/.env' "$GIT_CONFIG_GLOBAL"
        git config --global a.b c && git log -1 --format=%s
        {FETCH} http://{named.host}/; {FETCH} "$(cat "$OUTSIDE/other")" 2> /dev/null
        env -u http_proxy -u HTTP_PROXY {FETCH} http://{named.host}/"""
    agent(desk, script, {"sandbox": {"read": ["~/granted"]}}, sources=["~/source"], body=f"See http://{named.host}/.")
    run = desk.run(exits=None)
    seen, said = (desk.outside / "seen").read_text(), desk.text(run["output"])
    assert all(word in seen for word in ("the source", "the granted", "Ada", "Edit\n")) and CANARY not in seen
    assert (named.hits, other.hits, run["reason"], run["sandbox"]) == (2, 0, "blocked", desk.mechanism)
    assert f'network: ["{other.host}"]' in said and 'read: ["~/secret"]' in said
    assert f"no host but {named.host}." in (desk.outside / "prompt").read_text()


def test_the_runner_follows_no_link_out_of_the_wiki(desk):
    (desk.home / "secret").write_text(CANARY)
    for name in ("AGENTS.md", "wiki/HEARTBEAT.md", "wiki/link.md", "wiki/named.md"):
        (desk.root / name).symlink_to(desk.home / "secret")
    keys = {"sources": ["wiki/", "wiki/named.md"], "when": "sources-changed", "body": "Read [[link]]."}
    agent(desk, "cat .auto/sources/* wiki/*.md", **keys)
    desk.run(exits=None)
    assert CANARY not in (desk.outside / "seen").read_text() + (desk.outside / "prompt").read_text()
    assert "AGENTS.md is a link that leads out" in desk.auto("validate").stdout


def test_a_narrowed_when_that_was_denied_is_not_nothing_to_do(desk, sites):
    when = {"command": f"{FETCH} http://{sites[0].host}/ 2> /dev/null"}
    desk.automation(run="true", when=when, schedule="daily", sandbox={"network": [sites[1].host]})
    desk.auto("tick", env={"AUTO_TRUST": "committed"}, exits=None)
    [run] = desk.json("history")
    assert (run["status"], sites[0].hits) == ("failed", 0)
    assert f'network: ["{sites[1].host}", "{sites[0].host}"]' in desk.text(run["output"])


def test_a_stopped_script_has_time_to_tidy_up(desk):
    desk.automation(run=f"trap 'sleep 0.3; {TALLY}; exit' TERM; {GATE}")
    running = desk.spawn("run", "task")
    desk.await_gate()
    assert [run["reason"] for run in desk.json("stop", "task")] == ["stopped"]
    desk.wait(running, exits=None)
    assert desk.tally() == 1


def test_a_script_that_asks_the_real_workspace_fails_and_says_so(desk):
    desk.automation(run=f"'{AUTO}' -C \"$(cat .auto/origin || kill $$)\" history; cat .auto/origin")
    assert "replace `run` with `uses`" in desk.auto("run", "task", exits=1).stdout


def test_where_nothing_works_only_built_in_tasks_and_what_opts_out_run(desk):
    agent(desk, TALLY, slug="asks")
    desk.automation(run=TALLY)
    desk.automation("health", uses="wiki-health", wiki_targets=["wiki/health.md"])
    desk.automation("free", run="true", sandbox=False)
    desk.remove_sandboxes()
    for slug in ("task", "asks"):
        said = desk.auto("run", slug, exits=1).stdout
        assert "failed (config)" in said and "apt install bubblewrap" in said
    assert [problem["file"] for problem in desk.json("validate", exits=2)["problems"]] == [
        "automations/asks.md",
        "automations/task.md",
    ]
    assert (desk.run("health")["sandbox"], desk.run("free")["sandbox"], desk.tally()) == ("none", "none", 0)


def test_approval_states_and_covers_an_entrys_grants(desk):
    agent(desk, "true", schedule="daily", body="Read https://example.org/news.")
    said = desk.auto("approve", "task", "--yes").stdout
    assert "its vendor; example.org" in said and "public web" not in said
    agent(desk, "true", {"sandbox": {"network": ["any"]}}, schedule="daily", body="Read https://example.org/news.")
    said = desk.auto("approve", "task", "--yes").stdout
    assert "auto.yaml (approved)" in said and "the public web and search" in said
