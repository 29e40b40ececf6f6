import json

from scheduling.clockwork import OBEDIENT, audited, clone_of, ends_with, feb, loopback, tick, trusted
from support import ADD_FACT

SHOW_CONTEXT = 'cp "$AUTO_CONTEXT" "$OUTSIDE/context.json"'


def watching(desk, *sources, **keys):
    desk.put("notes/first.md", "first\n")
    script = f"{SHOW_CONTEXT}; {ADD_FACT}; {OBEDIENT}"
    trusted(desk, schedule="hourly", when="sources-changed", sources=list(sources), run=script, **keys)


def handed(desk, key="changes"):
    return json.dumps(json.loads((desk.outside / "context.json").read_text())[key])


def test_unchanged_files_start_nothing_and_keep_it_fresh(desk):
    watching(desk, "notes/")
    assert tick(desk, feb(1, "22:00")) == ["promoted"]
    head = desk.head()
    assert [tick(desk, feb(1, time)) for time in ("23:00", "23:01")] == [["unchanged"], []]
    assert desk.head() == head and audited(desk, feb(1, "23:50"))[0] == "fresh"
    assert tick(desk, feb(2, "00:00")) == ["no-op"]
    assert desk.head() != head and desk.tally() == 1
    desk.put("notes/second.md", "second\n")
    assert tick(desk, feb(2, "01:00")) == ["promoted"]
    assert "second.md" in handed(desk) and "first.md" not in handed(desk)
    assert desk.run(at=feb(2, "01:10"))["status"] == "promoted"


def test_a_failed_or_rejected_run_loses_no_change_and_a_held_one_is_not_repeated(desk):
    watching(desk, "notes/", approval="ask")
    desk.auto("accept", desk.json("tick", at=feb(1, "20:00"))[0]["run"], at=feb(1, "20:10"))
    desk.put("notes/second.md", "second\n")
    ends_with(desk, 1)
    assert tick(desk, feb(1, "22:00")) == ["missed", "logic"]
    ends_with(desk, 0)
    (held,) = desk.json("tick", at=feb(1, "23:00"))
    assert tick(desk, feb(2, "00:00")) == ["no-op"]
    assert [item["run"] for item in desk.json("inbox", at=feb(2, "00:05"))] == [held["run"]]
    desk.auto("reject", held["run"], at=feb(2, "00:10"))
    (again,) = desk.json("tick", at=feb(2, "01:00"))
    assert "second.md" in handed(desk) and "first.md" not in handed(desk)
    desk.auto("accept", again["run"], at=feb(2, "01:10"))
    assert tick(desk, feb(2, "02:00")) == ["unchanged"]


def test_a_url_counts_by_its_text_and_only_the_last_readable_source_fails_a_run(desk):
    with loopback() as site:
        site.page = "<html><body><p>Version one</p></body></html>"
        watching(desk, f"http://{site.address}/news", "notes/")
        assert tick(desk, feb(1, "09:00")) == ["promoted"]
        site.page = '<html><body><p class="new">Version one</p><script>1</script></body></html>'
        assert tick(desk, feb(1, "10:00")) == ["unchanged"]
        site.status, site.page = 503, "<html><body><p>Version two</p></body></html>"
        (quiet,) = desk.json("tick", at=feb(1, "11:00"))
        assert quiet["reason"] == "unchanged" and site.address in quiet["unreadable"][0]["source"]
        desk.put("notes/second.md", "second\n")
        (partial,) = desk.json("tick", at=feb(1, "12:00"))
        assert "second.md" in handed(desk) and site.address in handed(desk, "unreadable")
        assert "could not be read" in desk.text(partial["output"])
        site.status = 200
        assert tick(desk, feb(1, "13:00")) == ["promoted"]
        assert "Version two" in handed(desk) and "second.md" not in handed(desk)
        site.status = 503
        watching(desk, f"http://{site.address}/news")
        (failed,) = desk.json("tick", at=feb(1, "14:00"))
        assert failed["reason"] == "network" and site.address in failed["summary"]


def test_a_fresh_clone_knows_that_nothing_has_changed(desk, make_desk):
    watching(desk, "notes/")
    tick(desk, feb(1))
    clone = clone_of(desk, make_desk)
    clone.env["AUTO_TRUST"] = "committed"
    assert tick(clone, feb(1, "09:30")) == []
    assert tick(clone, feb(1, "11:00")) == ["missed", "unchanged"]
    clone.put("notes/second.md", "second\n")
    assert tick(clone, feb(1, "12:00")) == ["promoted"]
    assert "first.md" not in handed(desk) and "second.md" in handed(desk)


def test_a_command_decides_by_its_exit_and_a_run_by_hand_ignores_it(desk):
    trusted(desk, schedule="hourly", when={"command": OBEDIENT}, run=ADD_FACT)
    outcomes = []
    for time, code in (("09:00", 1), ("10:00", 1), ("11:00", 0), ("12:00", 2), ("13:00", 75)):
        ends_with(desk, code)
        outcomes += tick(desk, feb(1, time))
    assert outcomes == ["no-op", "unchanged", "promoted", "logic", "network"]
    assert desk.run(at=feb(1, "13:01"))["status"] == "promoted"
    assert desk.tally() == 5
