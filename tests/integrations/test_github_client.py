"""What the GitHub client does alike for the board and for pull requests."""

import traceback

import pytest
from integrations.channels.polling import serving
from integrations.channels.services import GithubService

from mdauto.integrations.github import Client, Failure, GitHubError

ISSUES, OLD_ISSUES = "/repos/owner/board/issues", "/repos/owner/old-name/issues"
ISSUE = {"title": "Broken", "body": "Details"}


@pytest.fixture
def service(tmp_path):
    with serving(GithubService, tmp_path) as service:
        yield service


def client(service, redirect_writes=True):
    token = service.secrets["GITHUB_TOKEN"]
    return Client(service.settings["api_url"], token, timeout=lambda: 30, redirect_writes=redirect_writes)


def renamed(service, status):
    answer = status, {"message": "Moved Permanently"}, {"Location": service.settings["api_url"] + ISSUES}
    return service.failing(answer, when=lambda request: "old-name" in request.path)


def failure(client, method, path, **content):
    with pytest.raises(GitHubError) as caught:
        client.request(method, path, **content)
    return caught.value


def test_a_read_follows_a_renamed_repository(service):
    issue = service.arrive("Broken")
    with renamed(service, 301):
        assert client(service, redirect_writes=False).request("GET", OLD_ISSUES) == [issue]


def test_a_write_follows_only_where_that_is_asked_for(service):
    with renamed(service, 307):
        assert failure(client(service, redirect_writes=False), "POST", OLD_ISSUES, body=ISSUE).status == 307
        assert service.issues == []
        assert client(service).request("POST", OLD_ISSUES, body=ISSUE)["title"] == "Broken"


def test_a_write_is_not_turned_into_a_read_that_succeeds(service):
    with renamed(service, 301):
        assert failure(client(service), "POST", OLD_ISSUES, body=ISSUE).status == 301
    assert len(service.requests) == 1


def test_a_redirect_to_another_server_is_not_followed(service, tmp_path):
    with GithubService(tmp_path) as other, service.failing((301, {}, {"Location": other.url})):
        assert failure(client(service), "GET", ISSUES).failure is Failure.REDIRECTED_AWAY
    assert other.requests == []


def test_a_redirect_loop_ends(service):
    with service.failing((301, {}, {"Location": service.url})):
        assert failure(client(service), "GET", ISSUES).status == 301


@pytest.mark.parametrize(
    ("status", "message", "headers", "expected"),
    [
        (429, "", {}, (Failure.RATE_LIMITED, None)),
        (403, "", {"Retry-After": 17}, (Failure.RATE_LIMITED, 17)),
        (403, "Please wait a few minutes before you try again.", {}, (Failure.RATE_LIMITED, None)),
        (403, "Forbidden", {"X-RateLimit-Remaining": 9, "X-RateLimit-Reset": 1}, (Failure.HTTP_STATUS, None)),
    ],
)
def test_a_rate_limit_is_told_from_a_refusal(service, status, message, headers, expected):
    with service.failing((status, {"message": message}, headers)):
        error = failure(client(service), "GET", ISSUES)
    assert (error.failure, error.retry_after) == expected


def test_an_error_never_holds_the_token(service):
    token = service.secrets["GITHUB_TOKEN"]
    with service.failing((400, {"message": f"Bad {token}"}, {})):
        error = failure(client(service), "GET", ISSUES)
    assert error.reason == "Bad [token]"
    assert token not in error.body + "".join(traceback.format_exception(error))


def test_unusable_certificates_mean_that_nothing_was_sent(service, tmp_path, monkeypatch):
    (tmp_path / "authorities.pem").write_text("not a certificate")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authorities.pem"))
    assert failure(client(service), "POST", ISSUES, body=ISSUE).failure is Failure.UNREACHABLE
    assert service.requests == []
