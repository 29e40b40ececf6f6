"""Contracts through the REST API, and what each role may do."""

import pytest
from support import TALLY

TYPED = "\ufeff---\r\n# Mine\r\nschedule:   on-demand\r\nrun: echo hello\r\n---\r\n"


def contract(author, run="echo hello"):
    return f"---\nauthor: {author}\nrun: {run}\n---\n"


def test_text_is_checked_and_then_kept_as_it_was_typed(desk, serve):
    desk.put("outputs/2026-03-02/hello/script.md", "An earlier output.")
    (desk.outside / "private.md").write_text(contract("docs"))
    (desk.root / "automations/linked.md").symlink_to(desk.outside / "private.md")
    admin, head = serve().admin, desk.head()

    invalid = admin.post("/v1/automations", json={"slug": "hello", "text": "---\nshedule: daily\n---\nDo it.\n"})
    assert (invalid.status_code, invalid.json()["problems"][0]["line"]) == (422, 2)
    for slug in ("../AGENTS", "a/b", "readme", "_draft", "Hello", "hello.md", "hello\n", "", "a" * 300):
        assert admin.post("/v1/automations", json={"slug": slug, "text": TYPED}).status_code == 400
    assert [file.name for file in (desk.root / "automations").iterdir()] == ["linked.md"]

    created = admin.post("/v1/automations", json={"slug": "hello", "text": TYPED}).json()
    assert desk.text("automations/hello.md") == created["text"] == TYPED
    assert admin.post("/v1/automations", json={"slug": "hello", "text": TYPED}).status_code == 409
    for slug in ("hello.md", "automations%2fhello", "..%2fwiki%2ftopic"):
        assert admin.get(f"/v1/automations/{slug}").status_code == 404
    assert admin.get("/v1/automations/linked").status_code == 403
    assert admin.put("/v1/automations/linked", json={"text": TYPED, "digest": ""}).status_code == 403

    edit = {"text": contract("docs"), "digest": created["digest"]}
    assert admin.put("/v1/automations/hello", json=edit).status_code == 200
    assert admin.put("/v1/automations/hello", json=edit | {"text": TYPED}).status_code == 409
    assert desk.text("automations/hello.md") == contract("docs")

    assert admin.post("/v1/automations/hello/pause", json={"reason": "away"}).status_code == 204
    assert admin.get("/v1/automations/hello").json()["paused"] == "It is paused: away."
    assert admin.post("/v1/automations/hello/resume").status_code == 204
    assert admin.get("/v1/automations/hello").json()["paused"] is None

    assert admin.delete("/v1/automations/hello").status_code == 204
    assert not (desk.root / "automations/hello.md").exists()
    assert (desk.text("outputs/2026-03-02/hello/script.md"), desk.head()) == ("An earlier output.", head)


@pytest.mark.parametrize("trust", ["", "committed"])
def test_an_edit_cannot_be_run(desk, serve, approve, trust):
    desk.automation(run="echo hello")
    if not trust:
        approve()
    server = serve(env={"AUTO_TRUST": trust})
    assert server.ended(server.start(dry_run=True))["status"] == "no-op"
    assert server.admin.post("/v1/runs", json={"slug": "task", "dryrun": True}).status_code == 422

    read = server.admin.get("/v1/automations/task").json()
    edit = {"text": read["text"].replace("echo hello", TALLY), "digest": read["digest"]}
    assert (read["approved"], server.admin.put("/v1/automations/task", json=edit).json()["approved"]) == (True, False)
    for choices in ({}, {"dry_run": True}, {"test": True}):
        refused = server.admin.post("/v1/runs", json={"slug": "task", **choices})
        assert (refused.status_code, "not approved" in refused.json()["error"]) == (403, True)
    paths = server.admin.get("/v1/openapi.json").json()["paths"]
    assert (desk.tally(), [path for path in paths if "approve" in path or "accept" in path]) == (0, [])


def test_members_reach_only_their_own_and_readers_change_nothing(desk, serve, approve):
    desk.automation("ours", run="echo ours", author="docs")
    desk.automation("theirs", run="exit 1", author="research")
    approve("ours", "theirs")
    theirs = desk.run("theirs", exits=1)["run"]
    server = serve()
    member, reader = server.client(server.token("docs", "member")), server.client(server.token("wall", "read-only"))

    assert [each["slug"] for each in reader.get("/v1/automations").json()] == ["ours", "theirs"]
    assert reader.get(f"/v1/runs/{theirs}").json()["status"] == "failed"
    for path in ("automations", "runs", "runs?slug=theirs", "audit", "inbox", "dead-letters"):
        answer = member.get(f"/v1/{path}")
        assert (answer.status_code, "theirs" in answer.text) == (200, False)
    for path in ("automations/theirs", f"runs/{theirs}", f"runs/{theirs[:4]}", "events?slug=theirs"):
        assert member.get(f"/v1/{path}").status_code == 404
    assert member.get("/v1/events").status_code == 403

    digest = reader.get("/v1/automations/theirs").json()["digest"]
    for method, path, body in (
        ("PUT", "automations/theirs", {"text": contract("docs"), "digest": digest}),
        ("DELETE", "automations/theirs", None),
        ("POST", "automations/theirs/pause", None),
        ("POST", "automations/theirs/resume", None),
        ("POST", "runs", {"slug": "theirs"}),
        *(("POST", f"runs/{theirs}/{verb}", None) for verb in ("stop", "reject", "undo")),
        ("POST", "dead-letters/3f2a/retry", None),
        ("DELETE", "dead-letters/3f2a", None),
    ):
        assert member.request(method, f"/v1/{path}", json=body).status_code == 404
        assert reader.request(method, f"/v1/{path}", json=body).status_code == 403
    for client in (member, reader):
        assert client.post("/v1/events", json={"name": "deploy"}).status_code == 403
    assert reader.post("/v1/automations", json={"slug": "new", "text": contract("wall")}).status_code == 403

    digest = member.get("/v1/automations/ours").json()["digest"]
    for author in ("research", "[docs, research]", "[]"):
        assert member.put("/v1/automations/ours", json={"text": contract(author), "digest": digest}).status_code == 403
        assert member.post("/v1/automations", json={"slug": "new", "text": contract(author)}).status_code == 403
    assert desk.uncommitted() == []

    assert server.ended(member.post("/v1/runs", json={"slug": "ours"}).json()["run"])["report"] == "ours"
    assert member.post("/v1/automations", json={"slug": "new", "text": contract("docs")}).status_code == 201
    assert member.post("/v1/runs", json={"slug": "new"}).status_code == 403
    server.admin.delete("/v1/automations/theirs")
    assert member.post("/v1/automations", json={"slug": "theirs", "text": contract("docs")}).status_code == 409
