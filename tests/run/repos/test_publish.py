import shutil

import pytest

from mdauto.run.repos import RepoError

BRANCH = "auto/docs/r1"


def failure(world, **given):
    with pytest.raises(RepoError) as caught:
        world.publish(**given)
    return caught.value


def test_one_commit_on_the_base_and_one_draft(world, hub):
    world.git(world.workspace, "init")
    world.git(world.workspace, "config", "user.name", "Sam")
    world.edit(token=hub.token)
    newer = world.push({"later": "x"})
    link = world.publish(token=hub.token)
    asked = {"head": BRANCH, "base": "trunk", "title": "Update the docs", "body": "Why.", "draft": True}
    assert hub.pulls == [asked | {"state": "open", "html_url": link}]
    assert world.git(world.upstream, "log", "-1", "--format=%P %an %s", BRANCH) == f"{world.first} Sam Update the docs"
    assert world.git(world.upstream, "show", f"{BRANCH}:README.md") == "two"
    assert world.git(world.upstream, "rev-parse", "trunk") == newer


def test_the_draft_targets_the_named_branch_and_fits_githubs_limits(world, hub):
    world.push({"new": "x"}, branch="next")
    world.repo = world.repo._replace(branch="next")
    world.edit(token=hub.token)
    world.publish(token=hub.token, title="word\n" * 100, body="x" * 100_000)
    (pull,) = hub.pulls
    assert pull["base"] == "next"
    assert len(pull["title"]) <= 256
    assert len(pull["body"]) <= 65_536


@pytest.mark.parametrize("opened", [False, True], ids=["after the push", "after the pull request"])
def test_trying_again_repeats_nothing(world, hub, opened):
    world.edit(token=hub.token)
    hub.refusal, hub.opens_anyway = (502, {}), opened
    assert failure(world, token=hub.token).reason == "network"
    pushed = world.git(world.upstream, "rev-parse", BRANCH)
    hub.refusal = None
    shutil.rmtree(world.cache)
    link = world.publish(token=hub.token, title="Would make another commit")
    assert [pull["html_url"] for pull in hub.pulls] == [link]
    assert world.git(world.upstream, "rev-parse", BRANCH) == pushed


def test_a_closed_pull_request_is_not_proposed_again(world, hub):
    world.edit(token=hub.token)
    link = world.publish(token=hub.token)
    hub.pulls[0]["state"] = "closed"
    world.git(world.upstream, "branch", "-D", BRANCH)
    assert world.publish(token=hub.token) == link
    assert world.branches() == ["trunk"]


def test_a_pull_request_opened_meanwhile_is_returned(world, hub):
    world.edit(token=hub.token)
    hub.refusal, hub.opens_anyway = (422, {"message": "Validation Failed"}), True
    assert world.publish(token=hub.token) == hub.pulls[0]["html_url"]


@pytest.mark.parametrize(
    ("status", "answer", "reason", "words"),
    [
        (403, {"message": "Resource not accessible by personal access token"}, "auth", "write access"),
        (403, {"message": "API rate limit exceeded"}, "network", "later"),
        (422, {"message": "Draft pull requests are not supported in this repository."}, "config", BRANCH),
        (422, {"message": "Validation Failed"}, "config", "Validation Failed"),
        (200, b"<html>", "config", "GITHUB_API_URL"),
    ],
)
def test_githubs_refusals_are_classed(world, hub, status, answer, reason, words):
    world.edit(token=hub.token)
    hub.refusal = (status, answer)
    error = failure(world, token=hub.token)
    assert error.reason == reason
    assert words in str(error)


@pytest.mark.parametrize("token", [None, "unused-token"])
def test_without_an_api_the_branch_is_still_pushed(world, token):
    world.edit()
    assert world.publish(token=token).startswith(f"Pushed the branch {BRANCH} ")
    assert world.branches() == [BRANCH, "trunk"]


def test_a_persons_commits_on_the_branch_stay(world):
    world.edit()
    world.publish()
    world.git(world.person, "pull", world.upstream, BRANCH)
    theirs = world.push({"more": "x"}, branch=BRANCH)
    assert BRANCH in world.publish()
    assert world.git(world.upstream, "rev-parse", BRANCH) == theirs


@pytest.mark.parametrize("branch", ["trunk", "taken", "two words", "a:refs/heads/trunk"])
def test_only_a_new_branch_is_written(world, branch):
    world.edit()
    world.git(world.upstream, "branch", "taken")
    before = world.git(world.upstream, "show-ref")
    assert failure(world, branch=branch).reason == "config"
    assert world.git(world.upstream, "show-ref") == before


def test_a_rejected_push_gives_the_remotes_words(world):
    world.edit()
    world.write(world.upstream, {"hooks/pre-receive": "#!/bin/sh\necho Signed commits only; exit 1\n"})
    (world.upstream / "hooks/pre-receive").chmod(0o755)
    error = failure(world)
    assert error.reason == "config"
    assert "Signed commits only" in error.message


@pytest.mark.parametrize("patch", [b"", b"not a patch\n"])
def test_a_bad_patch_pushes_nothing(world, patch):
    world.edit()
    assert failure(world, patch=patch).reason == "config"
    assert world.branches() == ["trunk"]
