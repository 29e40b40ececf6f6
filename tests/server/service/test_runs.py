"""Runs through the REST API, and the life of the server."""

from concurrent.futures import ThreadPoolExecutor

from support import ADD_FACT, GATE, PAGE, TALLY, TOPIC, until

ATTACH = 'out="outputs/$AUTO_DATE/$AUTO_SLUG"; mkdir -p "$out"; echo "<script>1</script>" > "$out/chart.html"'


def test_a_key_gives_one_run_before_during_and_after_it(desk, serve, approve):
    desk.automation(run=f"{TALLY}; {GATE}; {ADD_FACT}; {ATTACH}; echo Added.")
    approve()
    server = serve()
    with ThreadPoolExecutor(4) as pool:
        (run,) = set(pool.map(lambda _: server.start(key="once"), range(4)))
    assert server.admin.get(f"/v1/runs/{run}").json()["status"] == "running"
    desk.await_gate()
    assert server.start(key="once") == run
    assert [each["run"] for each in server.admin.get("/v1/runs").json()["under_way"]] == [run]
    skipped = server.ended(server.start(key="another"))
    assert (skipped["status"], skipped["reason"]) == ("skipped", "already-running")

    desk.open_gate()
    landed = server.ended(run)
    assert (landed["status"], landed["report"], landed["attachments"]) == ("promoted", "Added.", ["chart.html"])
    assert f"+new {run}" in landed["diff"]
    assert (server.start(key="once"), server.start(key="another"), desk.tally()) == (run, skipped["run"], 1)

    first = server.admin.get("/v1/runs", params={"limit": 1}).json()
    second = server.admin.get("/v1/runs", params={"limit": 1, "before": first["next"]}).json()
    assert ([each["run"] for each in first["runs"] + second["runs"]], second["next"]) in (
        ([skipped["run"], run], None),
        ([run, skipped["run"]], None),  # if both started within a second
    )

    chart = server.admin.get(f"/v1/runs/{run}/attachments/chart.html")
    assert (chart.text, chart.headers["content-type"]) == ("<script>1</script>\n", "application/octet-stream")
    assert "sandbox" in chart.headers["content-security-policy"]
    for name in ("script.md", "%2e%2e", "..%2f..%2f..%2fstate.json", "%2fetc%2fpasswd", "chart.html%00"):
        assert server.admin.get(f"/v1/runs/{run}/attachments/{name}").status_code == 404

    assert server.admin.post(f"/v1/runs/{run}/undo").json()["changed"] == [PAGE]
    assert desk.text(PAGE) == TOPIC
    assert "undone already" in server.admin.post(f"/v1/runs/{run}/undo").json()["error"]


def test_a_run_is_stopped_by_a_call_and_interrupted_when_the_server_ends(desk, serve, approve):
    desk.automation(run=f"{ADD_FACT}; {GATE}")
    approve()
    server = serve()
    run = server.start()
    assert server.admin.post(f"/v1/runs/{run}/stop").json()["reason"] == "stopped"
    assert server.admin.post(f"/v1/runs/{run}/stop").status_code == 409

    (desk.outside / "at-gate").unlink(missing_ok=True)
    run = server.start()
    desk.await_gate()
    server.end()
    assert desk.json("show", run)["reason"] == "interrupted"
    assert (desk.text(PAGE), desk.uncommitted(), desk.json("token", "list")) == (TOPIC, [], [])


def test_it_ticks_and_says_when_its_port_is_taken(desk, serve):
    desk.automation(run=TALLY, schedule="daily")
    desk.auto("approve", "task", "--yes", at="2026-03-02T08:00")
    server = serve(at="2026-03-02T09:00:10")
    until(lambda: "schedule" in [run["trigger"] for run in server.admin.get("/v1/runs").json()["runs"]])
    assert desk.tally() == 2  # with the proving run
    assert "--port" in desk.auto("serve", "--port", server.url.rpartition(":")[2], exits=2).stderr
