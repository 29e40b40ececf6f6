"""What is particular to GitHub's issues."""

import time

import pytest
from integrations.channels.polling import Poller, failure, serving
from integrations.channels.services import GithubService


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTO_NOW", "2026-03-02T09:00:00+00:00")
    with serving(GithubService, tmp_path) as service:
        yield service


@pytest.fixture
def poller(service):
    return Poller(service)


def moves(poller):
    return [(item.more["status"], item.automatic) for item in poller.news() if item.change == "moved"]


def test_each_change_names_whoever_made_it(service, poller):
    issue = service.arrive("Broken", sender="Stranger", milestone=service.milestone("2026-04-01"))
    service.add_label(issue, "bug")
    service.add_label(issue, "Status: doing", by="Triager")
    service.assign(issue, "Assignee", by="Triager")
    service.set_state(issue, "closed", by="stale[bot]")
    service.set_state(issue, "open")
    items = poller.news()
    assert [(item.change, item.sender, item.more["status"], item.automatic) for item in items] == [
        ("created", "stranger", "doing", False),
        ("moved", "triager", "doing", False),
        ("assigned", "triager", "doing", False),
        ("moved", "stale[bot]", "closed", True),
        ("moved", "owner", "open", False),
    ]
    assert items[2].more == {
        "sender_name": "Triager",
        "author": "stranger",
        "ours": False,
        "number": 1,
        "title": "Broken",
        "url": issue["html_url"],
        "status": "doing",
        "assignee": "assignee",
        "assignees": ["assignee"],
        "labels": ["bug", "Status: doing"],
        "due": "2026-04-01",
    }


def test_pull_requests_are_not_items(service, poller):
    service.set_state(service.arrive("Patch", pull_request={"url": "pulls/1"}), "closed")
    assert poller.news() == []


def test_a_deleted_account_is_not_believed(service, poller):
    item = poller.receive(user=None)
    assert (item.sender, item.authentic) == ("", False)


def test_an_issue_pushed_over_a_page_edge_comes_once(service, poller):
    for number in range(150):
        service.arrive(f"Number {number}")
    with service.failing(None, when=lambda request: request.fields.get("page") == "2" and not service.arrive("Late")):
        first = poller.poll().items
    assert [item.more["number"] for item in [*first, *poller.news()]] == list(range(1, 152))


def test_an_open_issue_is_overdue_once_when_its_day_has_ended(service, monkeypatch):
    today = service.milestone("2026-03-02")
    service.arrive("Due", sender="Stranger", milestone=today)
    service.arrive("Done", milestone=today, state="closed")
    service.arrive("Patch", milestone=today, pull_request={"url": "pulls/3"})
    for day in ("2026-03-01", "2026-03-03", None):
        service.arrive("Another day", milestone=service.milestone(day))
    poller = Poller(service)
    assert poller.news() == []
    monkeypatch.setenv("AUTO_NOW", "2026-03-03T00:00:01+00:00")
    assert [(item.change, item.subject, item.sender) for item in poller.news()] == [("overdue", "Due", "stranger")]
    assert poller.news() == []


def test_a_large_milestone_comes_in_pages(service, monkeypatch):
    milestone = service.milestone("2026-03-02")
    for _ in range(230):
        service.arrive("Due", milestone=milestone)
    poller = Poller(service)
    monkeypatch.setenv("AUTO_NOW", "2026-03-09T09:00:00+00:00")
    pages = poller.pages()
    assert [item.more["number"] for page in pages for item in page] == list(range(1, 231)) and len(pages) == 2


def test_a_status_replaces_the_others_and_may_be_repeated(service):
    poller = Poller(service, status_prefix="stage/")
    item = poller.receive(labels=[{"name": "bug"}, {"name": "stage/to do"}])
    actions = [("set-status", {"status": "doing"}), ("set-status", {"status": "closed"}), ("label", {"name": "ci"})]
    for action, arguments in actions:
        poller.act(action, item, **arguments)
    service.requests.clear()
    for action, arguments in actions:
        poller.act(action, item, **arguments)
    assert not any(map(service.is_send, service.requests))
    assert [each["name"] for each in service.issues[0]["labels"]] == ["bug", "stage/doing", "ci"]
    assert moves(poller) == [("doing", True), ("closed", True)]


def test_our_moves_are_told_from_the_persons_own_within_one_second(service, poller):
    item, issue = poller.receive(), service.issues[0]
    service.set_state(issue, "closed")
    poller.act("set-status", item, status="open")
    poller.act("set-status", item, status="closed")
    service.set_state(issue, "open")
    service.set_state(issue, "closed")
    assert moves(poller) == [("closed", False), ("open", True), ("closed", True), ("open", False), ("closed", False)]


def test_a_move_that_was_refused_leaves_no_mark(service, poller):
    item = poller.receive()
    with service.failing((422, {"message": "Validation Failed"}, {}), when=lambda request: request.method == "PATCH"):
        assert "Validation Failed" in failure(poller.act, "set-status", item, status="closed").message
    service.set_state(service.issues[0], "closed")
    assert service.comments == [] and moves(poller) == [("closed", False)]


def test_an_issue_that_we_create_is_ours_and_a_copy_of_it_is_not(service, poller):
    poller.act("create-item", title="Follow up", body="Details", labels=["bug", "status:new"])
    service.arrive(service.issues[0]["body"], sender="stranger")
    found = sorted((item.change, item.sender, item.body, item.automatic) for item in poller.news())
    assert found == [
        ("created", "owner", "Details", True),
        ("created", "stranger", "Details", False),
        ("moved", "owner", "Details", True),
    ]


def test_an_apps_token_needs_no_comment(service, poller):
    service.login = "mdauto[bot]"
    poller.act("set-status", poller.receive(), status="closed")
    assert service.comments == [] and moves(poller) == [("closed", True)]


def test_rate_limits_without_retry_after(service, poller):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000}
    with service.failing((403, {"message": "API rate limit exceeded"}, spent)):
        assert 2000 < failure(poller.poll).retry_after <= 3000
    with service.failing((403, service.rate_limited[1], {})):
        assert failure(poller.poll).retry_after == 60


def test_a_renamed_repository_is_not_taken_for_success(service, poller):
    item = poller.receive()
    with service.failing((307, {"message": "Moved Permanently"}, {"Location": f"{service.url}/repositories/1"})):
        error = failure(poller.answer, item, "Done")
    assert "owner/board" in error.fix and not error.maybe_sent
