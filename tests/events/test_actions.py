import json
import os
import signal
import socket
from base64 import b64encode

from events.rules import emit, heard, later, notes, rule, waiting
from scheduling.clockwork import loopback
from support import ADD_FACT, TALLY

HOSTILE = '{{name}} $(touch pwned) "x"\r\nX-Evil: 1'


def test_actions_follow_in_order_and_event_text_stays_text(desk, phone):
    desk.settings(http_allow=[phone.address])
    desk.automation("triage", run='cp "$AUTO_CONTEXT" "$OUTSIDE/context"; echo Triaged')
    phone.page = "ticket 7"
    rule(
        desk,
        "ci",
        "ci",
        {"run": "triage"},
        {"organize": {"title": "CI on {{branch}}", "tag": "urgent", "colour": "red", "archive": True}},
        {"http": {"url": f"http://{phone.address}/hook", "json": {"message": "{{subject}}"}}},
        {"notify": {"message": "{{run.report}} as {{http.body}}", "to": [phone.url]}},
        {"note": "{{subject}}"},
    )
    emit(desk, "ci", {"subject": HOSTILE, "branch": "main"})

    (run,) = desk.json("tick")

    assert run["because"] == "Because the event ci arrived, which fired the rule ci."
    assert run["labels"] == {"title": "CI on main", "tags": ["urgent"], "colour": "red", "archived": True}
    assert json.loads((desk.outside / "context").read_text())["events"][0]["fields"]["subject"] == HOSTILE
    assert phone.news()[0] == HOSTILE
    assert phone.news()[1].startswith("Triaged")
    assert phone.news()[1].endswith("as ticket 7")
    assert notes(desk) == [HOSTILE]
    assert desk.uncommitted() == []


def test_each_run_of_a_burst_is_organized(desk):
    desk.automation(run="true")
    rule(desk, "tidy", {"run": "task"}, {"organize": {"tag": "seen"}}, {"run": "after"})
    desk.automation("after", run="true")
    desk.run()
    desk.run()

    desk.auto("tick")

    assert [run["labels"]["tags"] for run in desk.json("history", "task")] == [["seen"], ["seen"]]


def test_http_is_guarded_masked_and_never_retried_while_the_chain_goes_on(desk, phone):
    desk.env["HOOK_PASSWORD"] = "a-long-password"
    request = {"url": f"http://{phone.address}/{{{{to}}}}", "basic": {"user": "me", "password": "HOOK_PASSWORD"}}
    rule(desk, "hook", "go", {"http": request}, {"note": "after {{http.body}}"})
    emit(desk, "go", {"to": "a b"}, {"to": ".."})
    desk.auto("tick")
    refused, climbing = desk.json("dead-letters")
    assert f"add {phone.address} to `http_allow` in auto.yaml" in refused["why"]
    assert "cannot be sent" in desk.auto("dead-letters", "show", climbing["id"]).stdout
    assert [item.message for item in waiting(desk, "dead-letters")] == ["2 dead letters to retry or drop."]
    assert notes(desk) == ["after ", "after "]
    assert heard(desk, "hook")[0]["why"].startswith(f"Dead letter {refused['id']}: 127.0.0.1 is refused")

    desk.settings(http_allow=[phone.address])
    desk.auto("tick", at=later(hours=5))
    assert phone.got == []
    assert "Authorization: ***" in desk.auto("dead-letters", "show", refused["id"][:6]).stdout
    desk.auto("dead-letters", "retry", refused["id"])
    desk.auto("dead-letters", "drop", climbing["id"])
    assert phone.got == ["/a%20b"]
    assert desk.json("dead-letters", "list") == []

    phone.page = f"a-long-password {b64encode(b'me:a-long-password').decode()}"
    emit(desk, "go", {"to": "echo"})
    desk.auto("tick")
    assert notes(desk)[-1] == "after *** ***"


def test_a_retry_waits_for_a_rule_that_may_act_and_follows_its_edits(desk, phone):
    def hooks(*urls):
        rule(desk, "hook", "go", *({"http": {"url": f"http://{url}"}} for url in urls))

    def refused(cause):
        assert cause in desk.auto("dead-letters", "retry", letter["id"], exits=1).stdout
        assert [each["id"] for each in desk.json("dead-letters")] == [letter["id"]]

    desk.settings(http_allow=[phone.address])
    hooks(f"{phone.address}/first", "localhost:1/second")  # `http_allow` refuses it
    emit(desk, "go")
    desk.auto("tick")
    (letter,) = desk.json("dead-letters")
    desk.auto("pause", "hook", "--reason", "away")
    refused("paused: away")
    desk.auto("resume", "hook")
    hooks(f"{phone.address}/first")
    refused("no longer has this action")

    hooks(f"{phone.address}/other", f"{phone.address}/first", "localhost:1/second/v2")
    (letter,) = desk.json("dead-letters", "retry", letter["id"], exits=1)["not_through"]
    hooks(f"{phone.address}/second", f"{phone.address}/other", f"{phone.address}/first")
    desk.put("automations/hook.md", desk.text("automations/hook.md").replace("/second", "/second/v3"))
    refused("auto approve hook")
    desk.commit()
    desk.auto("tick")
    assert phone.got == ["/first"]
    assert "/second/v3" in desk.auto("dead-letters", "show", letter["id"]).stdout
    desk.auto("dead-letters", "retry", letter["id"])
    assert (phone.got, desk.json("dead-letters")) == (["/first", "/second/v3"], [])


def test_a_notification_is_retried_then_dead_for_a_month_and_never_sent_twice(desk, phone):
    with loopback() as down:
        down.status = 500
        to = [f"json://someone:the-password@{down.address}", phone.url]
        rule(desk, "tell", "go", {"notify": {"message": "Hello", "to": to}}, {"note": "went on"})
        emit(desk, "go")
        for minutes in (0, 2, 15):
            desk.auto("tick", at=later(minutes=minutes))
        assert (notes(desk), desk.json("dead-letters")) == (["went on"], [])

        desk.auto("tick", at=later(minutes=80))

    (letter,) = desk.json("dead-letters", at=later(days=29))
    assert "the-password" not in json.dumps(letter)
    assert phone.news() == ["Hello"]
    assert desk.json("dead-letters", at=later(days=31)) == []


def test_what_cannot_work_is_a_dead_letter_at_once(desk):
    desk.automation("broken", run="exit 3")
    rule(desk, "all", "go", {"organize": {"tag": "x"}}, {"notify": "Hi"}, {"run": "all"}, {"run": "broken"})
    desk.automation(run='test -e "$OUTSIDE/mended"', triggers=[{"event": "own"}], actions=[{"note": "after"}])
    emit(desk, "go")
    emit(desk, "own")

    desk.auto("tick", exits=None)

    letters = sorted(desk.json("dead-letters"), key=lambda letter: letter["slug"])
    causes = ("no run to act on", "nobody to notify", "nothing to run", "of broken failed", "of task failed")
    assert [cause in letter["why"] for cause, letter in zip(causes, letters, strict=True)] == [True] * 5
    assert notes(desk) == []
    (desk.outside / "mended").touch()
    desk.auto("dead-letters", "retry", letters[-1]["id"])
    assert notes(desk) == ["after"]


def test_actions_wait_for_the_decision_on_a_held_run(desk, phone):
    keys = {"approval": "ask", "actions": [{"notify": {"message": "Landed", "to": [phone.url]}}]}
    desk.automation(run=ADD_FACT, triggers=[{"event": "go"}, {"files": "wiki/**"}], **keys)
    for decision, sent in (("reject", []), ("accept", ["Landed"])):
        emit(desk, "go")
        (run,) = desk.json("tick", exits=None)
        assert (run["status"], phone.got) == ("held", [])

        desk.auto(decision, run["run"])

        assert desk.json("tick") == []
        assert phone.news() == sent
    assert heard(desk, "task")[-1]["verdict"] == "own-landing"


def test_approval_ask_holds_outward_actions(desk, phone):
    outward = {"notify": {"message": "Number {{n}}", "to": [phone.url]}}
    rule(desk, "tell", "go", {"note": "inward {{n}}"}, outward, approval="ask")
    emit(desk, "go", {"n": 1}, {"n": 2})
    desk.auto("tick")
    first, second = waiting(desk, "held")
    assert (notes(desk), phone.got) == (["inward 1", "inward 2"], [])
    assert "Number 1" in desk.auto("show", first.id).stdout

    desk.auto("reject", first.id)
    desk.auto("accept", second.id)

    assert phone.news() == ["Number 2"]
    assert waiting(desk, "held") == []


def test_a_backtest_shows_rendered_actions_and_does_nothing(desk, phone):
    desk.env["HOOK_TOKEN"] = "a-long-token"
    desk.settings(http_allow=[phone.address])
    rule(desk, "draft", "go", {"note": "{{to}}"})
    emit(desk, "go", {"to": "stale"}, at=later(days=-2))
    emit(desk, "go", {"to": "old"})
    desk.auto("tick")
    emit(desk, "go", {"to": "new"}, {"to": ".."}, {})
    desk.automation("other", run=TALLY)
    request = {"url": f"http://{phone.address}/{{{{to}}}}", "bearer": "HOOK_TOKEN"}
    steps = {"run": "other"}, {"http": request}, {"notify": {"message": "{{to}} {{run.summary}}", "to": [phone.url]}}
    rule(desk, "draft", "go", *steps, match={"field": "to", "glob": "*"}, commit=False)
    before = desk.json("history", "--events")

    replayed, shown = desk.json("backtest", "draft"), desk.auto("backtest", "draft").stdout

    fates = [(each["would_fire"], each["already_fired"]) for each in replayed]
    assert fates == [(True, True), (True, False), (True, False), (False, False)]
    assert f"GET http://{phone.address}/new" in shown
    assert "new <run.summary>" in shown
    assert "a-long-token" not in shown
    assert "the-password" not in shown
    assert (desk.json("history", "--events"), phone.got, desk.tally()) == (before, [], 0)


def test_a_request_whose_sender_was_killed_is_not_made_again(desk):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        desk.settings(http_allow=[address])
        rule(desk, "hook", "go", {"http": {"url": f"http://{address}/"}}, {"note": "went on"})
        emit(desk, "go")
        tick = desk.spawn("tick")
        silent.settimeout(60)
        with silent.accept()[0]:
            os.killpg(tick.pid, signal.SIGKILL)
            desk.wait(tick, exits=None)

        desk.auto("tick")

    assert ["it may have been sent" in letter["why"] for letter in desk.json("dead-letters")] == [True]
    assert notes(desk) == ["went on"]


def test_a_token_in_an_event_is_not_sent_on(desk, phone):
    token = "ghp_" + "Zq3x9Lm2Vb7Nc4Ka8Hd5Jf1Gs6Tw0Ye2Ru4I"
    desk.settings(http_allow=[phone.address])
    request = {"url": f"http://{phone.address}/in", "json": {"said": "Use {{text}}"}}
    rule(desk, "hook", "go", {"http": request}, {"notify": {"message": "Use {{text}}", "to": [phone.url]}})
    emit(desk, "go", {"text": token})
    desk.auto("tick")
    assert ["Use ***" in str(sent) for sent in phone.got] == [True, True]
