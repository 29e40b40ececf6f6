"""Tokens, sessions, and the checks that every request passes."""

import re

from starlette.requests import Request

from mdauto.server.web import access
from mdauto.server.web.app import make_app
from mdauto.server.web.middleware import BODY_BYTES


def csrf_token(desk, browser):
    cookie = "; ".join(f"{name}={value}" for name, value in browser.cookies.items())
    return access.csrf_token(
        Request({"type": "http", "app": make_app(desk.root), "headers": [(b"cookie", cookie.encode())]})
    )


def test_every_route_needs_a_token_that_has_not_been_revoked(desk, serve):
    server = serve()
    stranger = server.client()
    routes = [
        (method, re.sub(r"\{\w+\}", "3f2a", path))
        for path, methods in stranger.get("/v1/openapi.json").json()["paths"].items()
        for method in methods
        if "/hooks/" not in path
    ]
    assert len(routes) > 15
    for client in (stranger, server.client("auto_guessed")):
        assert {client.request(method, path).status_code for method, path in routes} == {401}

    made = desk.json("token", "make", "phone", "--role", "admin")
    program, browser = server.client(made["token"]), server.browser(made["token"])
    assert [client.get("/v1/inbox").status_code for client in (program, browser)] == [200, 200]
    listed = desk.auto("token", "list").stdout
    assert (made["id"] in listed, made["token"] in listed) == (True, False)
    secrets = [made["token"], server.secret, *browser.cookies.values()]
    stored = (desk.top / ".git/auto/local.db").read_bytes()
    assert [secret for secret in secrets if secret.encode() in stored] == []

    desk.auto("token", "revoke", made["id"])
    assert [client.get("/v1/inbox").status_code for client in (program, browser)] == [401, 401]
    assert stranger.get("/login", params={"token": made["token"]}).status_code == 401
    assert stranger.get("/login", params={"token": server.token("ci", "admin", api_only=True)}).status_code == 403
    printed = server.end()
    assert [secret for secret in secrets if secret in printed] == []


def test_a_session_is_safe_from_other_sites(desk, serve):
    desk.automation(run="echo hello")
    server = serve("--allow-host", "notes.example.org")
    browser, pause = server.client(), "/v1/automations/task/pause"
    login = browser.get(server.link)
    assert (login.status_code, login.headers["location"]) == (303, "/")
    assert {"httponly", "samesite=lax"} <= set(login.headers["set-cookie"].lower().split("; "))

    ours = {"X-CSRF-Token": csrf_token(desk, browser)}
    for headers in ({}, {"X-CSRF-Token": csrf_token(desk, server.browser())}):
        assert browser.post(pause, headers=headers).status_code == 403
    for origin in ("https://example.org", "null", "http://127.0.0.1:1", f"{server.url}.example.org"):
        assert browser.post(pause, headers=ours | {"Origin": origin}).status_code == 403
    assert browser.get("/v1/automations/task").json()["paused"] is None
    assert browser.post(pause, headers=ours | {"Origin": server.url}).status_code == 204
    assert "not approved" in browser.post("/v1/runs", json={"slug": "task"}, headers=ours).json()["error"]

    hosts = {
        "localhost:1": 200,
        "[::1]": 200,
        "Notes.example.org": 200,
        "example.org": 403,
        "a@localhost": 403,
        "[": 403,
    }
    assert {host: server.admin.get("/v1/inbox", headers={"Host": host}).status_code for host in hosts} == hosts
    assert server.client().get(server.link, headers={"Host": "example.org"}).status_code == 403

    for path in ("/", "/nowhere", "/v1/nowhere", "/v1/inbox"):
        policy = browser.get(path).headers["content-security-policy"]
        assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
    assert browser.get("/v1/nowhere").json()["error"] == "Not Found."
    for path in ("/docs", "/static/..%2f__init__.py", "/static/%2e%2e/%2e%2e/app.py", "/static/%00"):
        assert browser.get(path).status_code == 404
    for body in (b" " * (BODY_BYTES + 1), iter([b" " * BODY_BYTES, b" "])):
        assert server.admin.post("/v1/events", content=body).status_code == 413

    cookies = dict(browser.cookies)
    assert browser.post("/logout").status_code == 403
    assert browser.post("/logout", data={"csrf": ours["X-CSRF-Token"]}).status_code == 303
    browser.cookies = cookies
    assert browser.get("/v1/inbox").status_code == 401


def test_the_login_link_dies_with_a_server_that_is_killed(desk, serve):
    first, second = serve(), serve()
    assert second.client(first.secret).get("/v1/inbox").status_code == 200
    first.process.kill()
    first.process.wait()
    assert second.client(first.secret).get("/v1/inbox").status_code == 401


def test_a_run_gets_no_token(desk):
    assert "inside a run" in desk.auto("token", "make", "mine", env={"AUTO_RUN": "3f2a"}, exits=2).stderr


def test_a_missing_extra_is_named_and_other_commands_do_without(desk):
    blocked = ("fastapi", "starlette", "uvicorn", "pydantic", "jinja2", "nh3", "mcp")
    (desk.outside / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({blocked}))\n")
    without = {"PYTHONPATH": str(desk.outside)}
    for extra in ("serve", "mcp"):
        assert f"mdauto[{extra}]" in desk.auto(extra, env=without, exits=2).stderr
    assert "serve" in desk.auto("--help", env=without).stdout
    assert desk.auto("token", "make", "phone", env=without).stdout.startswith("auto_")
