"""GitHub's REST API for one repository's issues, as far as the channel uses it."""

import time
from itertools import count
from urllib.parse import unquote, urlencode

from integrations.channels.loopback import LoopbackService


def account(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class GithubService(LoopbackService):
    """The token is a personal one, and belongs to `sender`."""

    kind = "github"
    sender = "owner"
    stranger = "stranger"
    longest = 65536
    rate_limited = 403, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": 17}

    def __init__(self, folder):
        super().__init__(folder)
        self._token = "github-loopback-only"
        self.secrets = {"GITHUB_TOKEN": self._token}
        self.settings = {"repo": "owner/board", "token": "GITHUB_TOKEN", "api_url": f"{self.url}/api/v3"}
        self.login = "Owner"
        self.issues, self.events, self.comments, self.milestones = [], [], [], []
        self._ids = count(1000)

    def arrive(self, text, sender=sender, **fields):
        """An issue is opened."""
        number = len(self.issues) + 1
        issue = {
            "number": number,
            "title": text.partition("\n")[0][:256],
            "body": text,
            "user": account(sender),
            "state": "open",
            "labels": [],
            "assignees": [],
            "milestone": None,
            "html_url": f"https://github.example/owner/board/issues/{number}",
            "created_at": now(),
            **fields,
        }
        self.issues.append(issue)
        return issue

    def set_state(self, issue, state, by=sender):
        if issue["state"] != state:
            issue["state"] = state
            self._record(issue, "closed" if state == "closed" else "reopened", by)

    def add_label(self, issue, name, by=sender):
        if {"name": name} not in issue["labels"]:
            issue["labels"].append({"name": name})
            self._record(issue, "labeled", by, label={"name": name})

    def assign(self, issue, login, by=sender):
        issue["assignees"].append(account(login))
        self._record(issue, "assigned", login, assignee=account(login), assigner=account(by))

    def milestone(self, day):
        self.milestones.append({"number": len(self.milestones) + 1, "due_on": day and f"{day}T08:00:00Z"})
        return self.milestones[-1]

    def is_send(self, request):
        return request.method != "GET"

    def answer(self, request):
        if request.authorization.split()[-1] != self._token:
            return 401, {"message": "Bad credentials"}, {}
        if request.path == "/api/v3/user":
            if self.login.endswith("[bot]"):
                return 403, {"message": "Resource not accessible by integration"}, {}
            return 200, account(self.login), {}
        fields = request.fields
        match [request.method, *request.path.removeprefix("/api/v3/repos/owner/board/").split("/")]:
            case ["GET", "milestones"]:
                return self._page(self.milestones, request)
            case ["GET", "issues", "events"]:
                return self._page(self.events[::-1], request)
            case ["GET", "issues"]:
                found = [each for each in self.issues[::-1] if fields.get("state", "open") in ("all", each["state"])]
                if "milestone" in fields:
                    found = [
                        each for each in found if each["milestone"] is self.milestones[int(fields["milestone"]) - 1]
                    ]
                return self._page(found, request)
            case ["POST", "issues"]:
                issue = self.arrive(fields["body"], self.login, title=fields["title"])
                for name in fields.get("labels", []):
                    self.add_label(issue, name, self.login)
                return 201, issue, {}
            case ["DELETE", "issues", "comments", comment]:
                self.comments = [each for each in self.comments if each["id"] != int(comment)]
                return 204, "", {}
            case [_, "issues", number, *rest] if int(number) <= len(self.issues):
                return self._answer_about(self.issues[int(number) - 1], rest, request)
        return 404, {"message": "Not Found"}, {}

    def _answer_about(self, issue, rest, request):
        fields = request.fields
        match [request.method, *rest]:
            case ["GET", "events"]:
                return self._page([each for each in self.events if each["issue"] is issue], request)
            case ["GET", "comments"]:
                return self._page([each for each in self.comments if each["on"] == issue["number"]], request)
            case ["POST", "comments"]:
                comment = {"id": next(self._ids), "on": issue["number"], "user": account(self.login), **fields}
                self.comments.append(comment | {"created_at": now()})
                self._sent.append((str(issue["number"]), fields["body"]))
                return 201, self.comments[-1], {}
            case ["POST", "labels"]:
                for name in fields["labels"]:
                    self.add_label(issue, name, self.login)
                return 200, issue["labels"], {}
            case ["DELETE", "labels", name]:
                issue["labels"].remove({"name": unquote(name)})
                self._record(issue, "unlabeled", self.login, label={"name": unquote(name)})
                return 200, issue["labels"], {}
            case ["PATCH"]:
                self.set_state(issue, fields["state"], self.login)
        return 200, issue, {}

    def _record(self, issue, event, actor, **fields):
        self.events.append(
            {"id": next(self._ids), "event": event, "actor": account(actor), "issue": issue, "created_at": now()}
            | fields
        )

    def _page(self, found, request):
        size, page = min(int(request.fields.get("per_page", 30)), 100), int(request.fields.get("page", 1))
        following = f"{self.url}{request.path}?{urlencode(request.fields | {'page': page + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if found[page * size :] else {}
        return 200, found[(page - 1) * size : page * size], headers
