"""Signed webhooks become events, once each, and what comes of an event can be managed."""

import hmac
import time
from urllib.parse import urlencode

from support import TALLY, until

from mdauto import limits

SECRET = "a secret for the test"


def signature(signed, secret=SECRET):
    return "sha256=" + hmac.new(secret.encode(), signed, "sha256").hexdigest()


def generic(body, age=0, secret=SECRET):
    stamp = str(int(time.time()) - age)
    return {"X-Auto-Timestamp": stamp, "X-Auto-Signature": signature(f"{stamp}.".encode() + body, secret)}


def test_only_a_fresh_signed_delivery_is_an_event(desk, serve, approve):
    desk.settings(
        channels={
            "deploy": {"webhook": {"secret": "HOOK_SECRET"}},
            "pushes": {"webhook": {"secret": "HOOK_SECRET", "style": "github"}},
            "unready": {"webhook": {"secret": "NEVER_SET"}},
        }
    )
    desk.automation(run=TALLY, triggers=[{"event": "deploy"}], match={"field": "branch", "equals": "main"})
    approve()
    server = serve(env={"HOOK_SECRET": SECRET})
    sender, body = server.client(), b'{"branch": "main"}'

    def send(channel, content, headers):
        return sender.post(f"/v1/hooks/{channel}", content=content, headers=headers)

    signed = generic(body)
    for content, headers in (
        (body, {}),
        (body, generic(body, secret="another secret")),
        (body, generic(body, age=3600)),
        (body, generic(body, age=-3600)),
        (body, generic(body, age=100) | {"X-Auto-Timestamp": signed["X-Auto-Timestamp"]}),
        (body + b" ", signed),
        (body, {"X-Hub-Signature-256": signature(body)}),
    ):
        assert send("deploy", content, headers).status_code == 401
    assert send("unknown", body, signed).status_code == 404
    unready = send("unready", body, signed)
    assert (unready.status_code, "NEVER_SET" in unready.text) == (401, False)
    large = b" " * (limits.EVENT_BYTES + 1)
    assert send("deploy", large, generic(large)).status_code == 413
    assert server.admin.get("/v1/events").json()["events"] == []

    form = urlencode({"payload": '{"ref": "refs/heads/main"}'}).encode()
    github = {"X-Hub-Signature-256": signature(form), "X-GitHub-Event": "push", "X-GitHub-Delivery": "1"}
    assert send("pushes", body, github).status_code == 401
    assert send("pushes", form, github).json()["duplicate"] is False
    assert send("pushes", form, github | {"X-GitHub-Event": "release", "X-GitHub-Delivery": "2"}).json()["duplicate"]
    (event,) = server.admin.get("/v1/events").json()["events"]
    assert (event["name"], event["fields"]) == ("pushes", {"ref": "refs/heads/main", "github_event": "push"})

    assert send("deploy", body, signed).json()["duplicate"] is False
    assert send("deploy", body, signed | {"X-Auto-Signature": signed["X-Auto-Signature"].upper()}).json()["duplicate"]
    (run,) = until(lambda: server.admin.get("/v1/runs").json()["runs"])
    assert (run["trigger"], desk.tally()) == ("event", 1)

    emitted = [server.admin.post("/v1/events", json={"name": "other", "id": "7"}).json()["new"] for _ in range(2)]
    assert emitted == [1, 0]
    assert "unready refuses every delivery" in server.end()


def test_a_dead_letter_is_retried_and_dropped(desk, serve, approve):
    desk.automation(run=f"{TALLY}; exit 1")
    desk.automation("rule", body="", triggers=[{"event": "deploy"}], actions=[{"run": "task"}], author="docs")
    approve("task", "rule")
    server = serve()
    member, other = (server.client(server.token(name, "member")) for name in ("docs", "research"))
    server.admin.post("/v1/events", json={"name": "deploy"})
    (letter,) = until(lambda: member.get("/v1/dead-letters").json())
    assert other.get("/v1/dead-letters").json() == []
    assert other.post(f"/v1/dead-letters/{letter['id']}/retry").status_code == 404

    assert member.post(f"/v1/dead-letters/{letter['id']}/retry").status_code == 200
    (again,) = until(lambda: member.get("/v1/dead-letters").json())
    assert member.delete(f"/v1/dead-letters/{again['id']}").status_code == 204
    assert (member.get("/v1/dead-letters").json(), desk.tally()) == ([], 2)
