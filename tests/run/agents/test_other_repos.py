"""`repos`, from the contract to the patch and the pull request."""

import os
import shlex
from pathlib import Path

import pytest
from run.repos.conftest import certificate, hub, start_hub, world  # noqa: F401  # fixtures

EDIT = "echo two > .auto/repos/tool/README.md"


@pytest.fixture
def upstream(request):
    return request.getfixturevalue("world")


@pytest.fixture
def github(request, desk):
    server = request.getfixturevalue("hub")
    desk.env |= {name: os.environ[name] for name in ("GITHUB_API_URL", "GIT_SSL_CAINFO", "SSL_CERT_FILE")}
    desk.env["GITHUB_TOKEN"] = server.token
    server.keys = {"repos": [{"url": f"{server.url}/acme/tool.git", "pull_request": True}], "secrets": ["GITHUB_TOKEN"]}
    return server


def test_edits_come_back_as_a_patch_beside_the_runs_own_attachments(desk, upstream, claude):
    claude.will(claude.works(f'{EDIT}; echo own > "outputs/$AUTO_DATE/task/tool.patch"'))
    desk.automation(repos=[str(upstream.upstream)])
    folder = (desk.root / desk.run()["output"]).parent
    assert "`.auto/repos/tool`" in claude.calls[0].prompt
    assert (folder / "tool.patch").read_text() == "own\n"
    upstream.git(upstream.person, "apply", folder / "repo-tool.patch")
    assert ((upstream.person / "README.md").read_text(), upstream.branches()) == ("two\n", ["trunk"])


def test_a_run_opens_one_draft_pull_request_and_a_trial_none(desk, upstream, github):
    desk.automation(run=f"{EDIT}; echo Updated the readme.", **github.keys)
    desk.run("task", "--dry-run")
    assert "A test run opens no pull request" in desk.text(desk.run("task", "--test")["output"])
    done = desk.auto("run", "task")
    [pull] = github.pulls
    assert (pull["draft"], pull["base"], pull["title"]) == (True, "trunk", "Updated the readme.")
    assert f"Pull request: {pull['html_url']}" in done.stderr
    assert upstream.branches() == [pull["head"], "trunk"]
    assert upstream.git(upstream.upstream, "show", f"{pull['head']}:README.md") == "two"


def test_a_held_run_publishes_on_accept_and_again_if_that_fails(desk, upstream, github):
    desk.automation(run=EDIT, approval="ask", **github.keys)
    rejected, accepted = desk.run(exits=3), desk.run(exits=3)
    desk.auto("reject", rejected["run"])
    assert upstream.branches() == ["trunk"]
    github.refusal = (502, {"message": "Bad gateway"})
    assert "will be tried again later" in desk.auto("accept", accepted["run"]).stderr
    github.refusal = None
    desk.auto("index", at="2099-01-01T00:00")
    assert [pull["head"] for pull in github.pulls] == [f"auto/task/{accepted['run']}"]


def test_a_pull_request_that_a_workflow_may_not_open_turns_its_job_red(desk, upstream, github):
    desk.automation(run=EDIT, schedule="daily", **github.keys)
    github.refusal = (403, {"message": "GitHub Actions is not permitted to create or approve pull requests."})
    job = desk.auto("schedule", "github-run", "task", "1", env={"AUTO_TRUST": "committed"}, exits=1)
    [error] = [line for line in job.stdout.splitlines() if line.startswith("::error::")]
    assert "Allow GitHub Actions to create and approve pull requests" in error
    assert f"The branch {upstream.branches()[0]} is pushed" in error


def test_a_clone_is_retried_for_the_network_and_never_blamed_on_the_agent(desk, upstream, github, claude, codex):
    real_git, once = os.readlink(desk.bin / "git"), '[ ! -e "$OUTSIDE/failed" ] && : > "$OUTSIDE/failed"'
    outage = f'case "$*" in *ls-remote*) {once} && echo "Could not resolve host" >&2 && exit 128;; esac'
    desk.install("git", f'{outage}\nexec {real_git} "$@"')
    desk.automation(run="cat .auto/repos/tool/README.md", repos=[str(upstream.upstream)])
    run = desk.run()
    assert (run["attempts"], run["summary"]) == (2, "one")
    desk.automation(**github.keys)
    refused = desk.run(exits=1, env={"GITHUB_TOKEN": "a-wrong-one"})
    assert (refused["reason"], refused["attempts"]) == ("auth", 1)
    assert "not logged in" not in desk.text(refused["output"])


def test_both_sides_of_a_comparison_get_the_same_commit(desk, upstream, claude, codex):
    later = upstream.push({"README.md": "later\n"}, branch="later")
    push = shlex.join(["git", "-C", str(upstream.upstream), "update-ref", "refs/heads/trunk", later])
    claude.will(claude.works(push))
    codex.will(codex.works('cp .auto/repos/tool/README.md "$OUTSIDE/seen"'))
    desk.automation(repos=[str(upstream.upstream)], sandbox=False)  # the first agent stands in for another person
    desk.auto("compare", "task")
    assert upstream.git(upstream.upstream, "rev-parse", "trunk") == later
    assert (desk.outside / "seen").read_text() == "one\n"


def test_a_calling_agents_edits_come_back_too(desk, upstream):
    desk.automation(repos=[str(upstream.upstream)])
    begun = desk.json("begin", "task", "--agent", "codex")
    clone = Path(begun["dir"], ".auto/repos/tool")
    (clone / "README.md").write_text("two\n")
    output = desk.root / desk.json("finish", begun["run"], cwd=begun["dir"])["output"]
    assert "+two" in output.with_name("tool.patch").read_text()


def test_a_token_holds_the_pull_request_and_is_masked_in_the_attachment(desk, upstream, github):
    body = "Zq3x9Lm2Vb7Nc4Ka8Hd5Jf1Gs6Tw0Ye2Ru4I"
    desk.automation(run=f"echo npm_'{body}' > .auto/repos/tool/README.md", **github.keys)
    held = desk.run(exits=3)
    assert (held["reason"], github.pulls) == ("secret", [])
    assert "+***" in (desk.root / held["output"]).with_name("tool.patch").read_text()
    desk.auto("accept", held["run"])
    assert upstream.git(upstream.upstream, "show", f"{github.pulls[0]['head']}:README.md") == f"npm_{body}"
