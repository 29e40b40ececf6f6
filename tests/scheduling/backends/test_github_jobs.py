"""The workflow's own steps, against a bare remote that is served over HTTP and wants the job's token."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import ThreadingHTTPServer

import pytest
from run.repos.conftest import Hub
from scheduling.backends.actions import TOKEN, Actions
from scheduling.clockwork import loopback
from support import ADD_FACT, PAGE, TALLY

SOURCE = "git+https://example.invalid/mdauto@v1"
MONDAY, TUESDAY, WEDNESDAY = (f"2026-03-0{day}T09:20" for day in (2, 3, 4))
ANSWER = {"type": "result", "subtype": "success", "is_error": False, "result": "Noted.", "total_cost_usd": 0.6}


@pytest.fixture
def on_github():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.token, server.logins, server.moved_to = TOKEN, set(), None
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()

    def install(desk, *, name="origin", secrets=None, **settings):
        server.root, remote = desk.outside, desk.outside / "remote.git"
        desk.git("init", "--quiet", "--bare", "--initial-branch=main", remote)
        desk.git("remote", "add", name, remote.as_uri())
        desk.settings(sync={"remote": name}, **settings)
        desk.auto("schedule", "install", "github", "--from", SOURCE)
        desk.commit()
        desk.git("push", "--quiet", name, "main")
        return Actions(desk, remote, f"http://127.0.0.1:{server.server_port}", secrets or {})

    yield install
    server.shutdown()
    server.server_close()


def with_claude(desk, script):
    program = desk.outside / "packages/claude-code/claude"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\n{script}\necho '{json.dumps(ANSWER)}'\n")
    program.chmod(0o755)


def test_racing_jobs_each_land_once_with_only_their_own_secrets(make_desk, on_github):
    desk = make_desk(folder="team notes")
    # Neither ends before both have begun, so one of them must lose the race to push.
    meet = '(cd "$OUTSIDE"; env > "$AUTO_SLUG.env"; until [ -e agent.env -a -e script.env ]; do sleep .1; done)'
    with_claude(desk, f'cat > "$OUTSIDE/prompt"; {meet}; echo "# Far" > wiki/far.md; {TALLY}')
    cloud = {"agents": ["codex", "claude"], "secrets": "ANTHROPIC_API_KEY", "wiki_targets": "wiki/far.md"}
    daily = {"schedule": "daily", "timeout": "1m", "retries": 0, "commit": False}
    desk.automation("agent", "Work.\n## Cloud\nNo browser.", cloud=cloud, **daily)
    script = f"{meet}; {ADD_FACT}; {TALLY}; echo ::error::forged"
    desk.automation("script", run=script, secrets="FEED_KEY", runtime="github", **daily)
    desk.automation("laptop", run=TALLY, secrets="FEED_KEY", cloud={"enabled": False}, **daily)
    desk.automation("server", run=TALLY, secrets="FEED_KEY", runtime="server", **daily)
    desk.automation("logged-in", **daily)
    desk.put("scripts/github-setup.sh", 'echo "set up $AUTO_DUE${FEED_KEY:-}."')
    secrets = {"ANTHROPIC_API_KEY": "key-of-the-model", "FEED_KEY": "key-of-the-feed", "UNASKED": "key-of-nobody"}
    github = on_github(desk, name="hub", secrets=secrets)
    desk.automation("newcomer", run=TALLY, secrets="UNASKED", schedule="daily")
    desk.git("push", "--quiet", "hub", "main")

    log, minutes = github.wake(MONDAY)
    assert minutes == {"agent": 17, "script": 16}
    assert (log.count("::warning::"), "::warning::newcomer is due, and no job has" in log) == (1, True)
    with ThreadPoolExecutor() as pool:  # the third is of a second wake, which listed the same slot
        jobs = list(pool.map(github.run, ["agent", "script", "script"], [MONDAY] * 3, "112"))
    assert [job.failed for job in jobs] == [[], [], []], [job.log for job in jobs]
    assert desk.tally() == 2
    assert github.wake(MONDAY)[1] == {}

    agent, script, _ = jobs
    assert f"pip install --quiet {SOURCE}" in agent.log
    assert [line for job in jobs for line in job.log.splitlines() if line.startswith("npm")] == [
        "npm install --global @anthropic-ai/claude-code"
    ]
    assert all("sudo apt-get install -qy bubblewrap" in job.log for job in jobs)
    assert "set up script." in script.log
    assert "No browser." in (desk.outside / "prompt").read_text()
    for job, slug, own in ((agent, "agent", "ANTHROPIC_API_KEY"), (script, "script", "FEED_KEY")):
        assert job.secrets == {own}
        inherited = (desk.outside / f"{slug}.env").read_text()
        assert (secrets[own] in inherited, TOKEN in inherited) == (True, False)
        assert subprocess.run(["grep", "-rqF", TOKEN, job.clone.parent]).returncode == 1
    printed = next(job.log for job in jobs if "forged" in job.log).partition("::stop-commands::")[2]
    assert printed.index("forged") < printed.index(f"::{printed.split()[0]}::")

    desk.git("pull", "--quiet", "--ff-only", "hub", "main")
    runs = desk.json("history", at=MONDAY)
    assert sorted((run["slug"], run["status"]) for run in runs) == [("agent", "promoted"), ("script", "promoted")]
    assert all(run["run"] in desk.text("wiki/log.md") and desk.state(run["slug"]) for run in runs)


def test_a_shallow_clone_remembers_and_tells_of_each_held_run_once(desk, on_github):
    with_claude(desk, f'cat > /dev/null; cat .auto/previous.md >> "$OUTSIDE/previous"; {ADD_FACT}; {TALLY}')
    desk.automation(schedule="daily", approval="ask", secrets="ANTHROPIC_API_KEY", budget={"per_month": 1.1})
    desk.automation("overdue", run="true", schedule="daily", runtime="server")
    with loopback() as phone:
        secrets = {"ANTHROPIC_API_KEY": "key-of-the-model", "PHONE": f"json://{phone.address}/hook"}
        github = on_github(desk, secrets=secrets, notify="PHONE")
        for job in github.workflow["jobs"].values():  # as release 0.1.0 wrote it
            job["steps"][0]["with"].pop("fetch-depth", None)
        github.wake(MONDAY)
        for day in (MONDAY, TUESDAY):
            held = github.run("task", day)
            assert (held.failed, "::notice::task is held" in held.log) == ([], True), held.log
        spent = github.run("task", WEDNESDAY)
    assert "Noted." in (desk.outside / "previous").read_text()
    assert (spent.failed, "budget" in spent.log, desk.tally()) == ([], True, 2), spent.log

    assert desk.git("-C", spent.clone, "rev-list", "--count", "HEAD") == "1\n"
    runs = [run["run"] for run in desk.json("history", cwd=spent.clone, at=WEDNESDAY) if run["status"] == "held"]
    told = [json.loads(each)["message"] for each in phone.got]
    assert told == [f"task: held (review). Read `auto show {run}`. Noted." for run in reversed(runs)]
    desk.git("pull", "--quiet", "--ff-only", "origin", "main")
    desk.auto("accept", runs[0], at=WEDNESDAY)
    assert f"new {runs[0]}" in desk.text(PAGE)


def test_a_run_has_the_whole_history(desk, on_github):
    desk.automation(run="git rev-list --count HEAD", schedule="daily")
    github = on_github(desk)
    github.wake(MONDAY)
    job = github.run("task", MONDAY)
    [run] = desk.json("history", cwd=job.clone, at=MONDAY)
    assert run["summary"] == desk.git("rev-list", "--count", "HEAD").strip()


def test_whatever_is_lost_or_fails_is_a_red_job(desk, on_github):
    desk.automation(run=f"{ADD_FACT}; {TALLY}", schedule="daily", approval="ask")
    desk.automation("failing", run="exit 1", schedule="daily")
    desk.put(".gitattributes", f"{PAGE} filter=secret\n")
    desk.put("scripts/github-setup.sh", "git config filter.secret.clean cat; git config filter.secret.smudge cat")
    github = on_github(desk)
    github.wake(MONDAY)

    def refuse(refs):
        (github.remote / "hooks/update").write_text(f'#!/bin/sh\ncase "$1" in {refs}) exit 1;; esac\n')
        (github.remote / "hooks/update").chmod(0o755)

    refuse("*")  # as for a token that may only read
    assert (github.run("task", MONDAY).failed, desk.tally()) == (["Run"], 0)
    refuse("refs/heads/*")  # as for a protected branch
    assert (github.run("task", MONDAY, "7").failed, desk.tally()) == (["Push what is left"], 1)
    refuse("nothing")
    again = github.run("task", MONDAY, "7")  # "Re-run failed jobs" takes over its own claim
    assert (again.failed, desk.tally()) == ([], 2)
    assert "::warning::task is held, and its patch is lost" in again.log
    assert github.run("failing", MONDAY).failed == ["Run"]
    state = json.loads(desk.git("-C", github.remote, "show", "main:state.json"))["automations"]
    assert [state[slug]["last_status"] for slug in ("task", "failing")] == ["held", "failed"]
    github.contexts["github.token"] = "expired"
    assert github.job("due", TUESDAY).failed == ["List what is due"]
