"""Finding a run again: by its automation, its commit or its words."""

from support import ADD_FACT

import mdauto


def test_a_brief_is_listed_shown_and_found(desk):
    desk.put("auto.yaml", "timezone: Asia/Tokyo\n")
    desk.automation("brief", run='cat "$OUTSIDE/news"', wiki_targets=[])
    desk.automation("feed", run="echo Nothing new.")  # a slug that could be an id
    desk.automation(run=ADD_FACT, approval="ask")
    desk.automation("diary", run="cat wiki/draft.md", wiki_targets=[])

    def brief(news, day):
        (desk.outside / "news").write_text(news)
        return desk.run("brief", at=f"2026-03-0{day}T09:00")

    old, new = brief("# News\n\nCalm.\n\nThe FÄHRE is\nback, 100%.", 1), brief("Rain.", 2)
    quiet, held = desk.run("feed"), desk.run(exits=3)
    desk.put("wiki/draft.md", "My secret plan is to take the night train to Lisbon.\n")
    private = desk.run("diary")
    assert private["bare"]

    def found(text):
        return [run["run"] for run in desk.json("history", "--grep", text)]

    table = desk.auto("history").stdout
    assert f"{new['run']}  2026-03-02 18:00 JST  brief       report" in table
    assert (quiet["run"] in table, "`auto show feed`" in table) == (False, True)
    assert "2026-03-02 18:00 JST" in desk.auto("show", "brief").stdout
    assert found("wiki/topic") == [held["run"]]
    desk.auto("accept", held["run"])
    for name, run in {"brief": new, "feed": quiet, old["commit"][:9]: old, "HEAD": held}.items():
        assert desk.json("show", name)["run"] == run["run"]
    assert "holds no run" in desk.auto("show", f"{old['commit']}~1", exits=2).stderr
    assert "Did you mean brief?" in desk.auto("show", "breif", exits=2).stderr

    assert (found("train to lisbon"), found("durable wiki update"), found("1_0")) == ([private["run"]], [], [])
    desk.auto("prune", "--older-than", "1d")
    assert not (desk.root / old["output"]).exists()
    assert found("fa\u0308hre is back, 100%") == [old["run"]]
    workspace = mdauto.open_workspace(desk.root)
    assert [run.run for run in workspace.history("brief", grep="rain")] == [new["run"]]
    assert workspace.show("brief")["report"] == "Rain."


def test_slots_that_pass_in_a_pause_are_one_line_and_not_missed(desk):
    desk.automation(run=ADD_FACT, schedule="hourly")
    desk.auto("approve", "task", "--yes", at="2026-03-02T08:30")
    desk.auto("pause", "task", "--reason", "Away", at="2026-03-02T08:40")
    desk.auto("resume", "task", at="2026-03-03T12:30")
    desk.auto("tick", at="2026-03-03T15:01")
    lines = [" ".join(line.split()[4:]) for line in desk.auto("history").stdout.splitlines()[1:]]
    assert lines[:3] == [
        "task promoted",
        "task skipped (missed) 2 times since 2026-03-03 13:00 UTC. No tick could start it before its next slot.",
        "task paused 28 times since 2026-03-02 09:00 UTC. It was paused: Away.",
    ]
    assert (len(lines), len(desk.json("history"))) == (4, 32)
