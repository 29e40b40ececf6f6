import json

from scheduling.clockwork import armed, audited, ends_with, feb, loopback, tick, trusted
from support import ADD_FACT

from mdauto.integrations import notify


def test_a_cause_is_told_once_then_the_pause_then_the_recovery(desk, phone):
    desk.settings(notify=phone.url)
    trusted(desk)
    assert tick(desk, feb(1)) == ["no-op"] and phone.news() == []
    ends_with(desk, 1)
    tick(desk, feb(2))
    (news,) = phone.news()
    assert news.startswith("task: Its last run failed (logic)")
    for day in (3, 4, 5):
        tick(desk, feb(day))
    assert phone.news() == []
    tick(desk, feb(6))
    assert ["paused after 5 failures" in news for news in phone.news()] == [True]
    ends_with(desk, 0)
    desk.run(at=feb(6, "12:00"))
    tick(desk, feb(7))
    assert phone.news() == ["task: it has recovered."]


def test_catching_up_after_downtime_raises_no_alarm(desk, phone):
    desk.settings(notify=phone.url, max_parallel=1)
    trusted(desk, "one")
    trusted(desk, "two")
    tick(desk, feb(1))
    assert tick(desk, feb(3)) == ["missed", "missed", "no-op", "no-op"]
    assert phone.news() == []


def test_an_edit_that_stops_it_is_told_once_and_a_slot_left_out_too(desk, phone):
    desk.settings(notify=phone.url)
    armed(desk, catch_up="1h")
    tick(desk, feb(1))
    tick(desk, feb(2, "20:00"))
    assert ["was missed, and is past `catch_up`" in news for news in phone.news()] == [True]
    desk.put("automations/task.md", desk.text("automations/task.md") + "More.\n")
    tick(desk, feb(3))
    tick(desk, feb(4))
    assert ["auto approve task" in news for news in phone.news()] == [True]


def test_a_contract_hears_of_its_own_changes_and_held_runs(desk, phone):
    desk.automation(run=ADD_FACT, notify="PHONE")
    desk.automation("other", run="exit 1")
    desk.env["PHONE"] = phone.url
    desk.run()
    desk.run("other", exits=1)
    assert [news.split(".md")[0] for news in phone.news()] == ["task: changed wiki/topic"]
    desk.automation(run=ADD_FACT, notify="PHONE", approval="ask")
    held = desk.run(exits=3)["run"]
    desk.auto("tick")
    assert [f"auto accept {held}" in news for news in phone.news()] == [True]


def test_a_destination_that_is_down_fails_no_run_and_is_told_later(desk, phone):
    desk.settings(notify=phone.url)
    desk.automation(run=ADD_FACT, approval="ask")
    phone.status = 500
    warned = desk.auto("run", "task", at=feb(1), exits=3).stderr
    finding = audited(desk, feb(1))[1]["notify-failing"]
    assert "not delivered" in warned and "the-password" not in warned + json.dumps(finding)
    desk.settings(notify=[])
    assert "notify-failing" not in audited(desk, feb(1))[1]
    desk.settings(notify=phone.url)
    phone.status = 200
    tick(desk, feb(1, "09:30"))
    assert ["is held" in news for news in phone.news()] == [True]
    assert "notify-failing" not in audited(desk, feb(1, "09:31"))[1]


def test_a_runs_text_stays_text_and_no_secret_is_sent(desk, phone):
    desk.settings(notify=phone.url)
    result = '{"status": "failed", "summary": "<b>bold</b> {app_id} %s\\\\nsecond line"}'
    desk.automation(run=f'printf \'{result}\' "$TOKEN" > "$AUTO_RESULT"', secrets=["TOKEN"])
    desk.run(env={"TOKEN": "a-declared-value"}, exits=1)
    (sent,) = phone.got
    assert "a-declared-value" not in sent and "the-password" not in sent
    (news,) = phone.news()
    assert "<b>bold</b> {app_id}" in news and "\n" not in news


def test_a_chat_gets_a_long_text_in_parts_that_it_takes_and_nobody_is_called(phone):
    notify.send(f"mmost://{phone.address}/token", "Notes", "@channel <@123> me@all.example\n" + "word " * 1200)
    parts = [json.loads(sent)["text"] for sent in phone.got]
    assert (max(map(len, parts)) <= 4000, "".join(parts).count("word")) == (True, 1200)
    assert "@\u200bchannel <\u200b@123> me@all.example" in "".join(parts)


def test_a_mistyped_destination_is_not_quoted_to_the_others(desk, phone):
    desk.settings(notify=phone.url)
    desk.automation(run="true", notify=f"json//someone:other-password@{phone.address}")
    tick(desk, feb(1))
    (news,) = phone.news()
    assert "automations/task.md" in news and "other-password" not in news


def test_a_damaged_state_is_told(desk, phone):
    desk.settings(notify=phone.url)
    trusted(desk)
    desk.put("state.json", "{")
    desk.auto("tick", at=feb(1), exits=2)
    assert ["state.json is damaged" in news for news in phone.news()] == [True]


def test_each_tick_pings_and_a_failed_ping_only_warns(desk):
    with loopback() as site:
        desk.settings(ping=f"http://{site.address}/private-path")
        trusted(desk)
        assert tick(desk, feb(1)) + tick(desk, feb(1, "09:01")) == ["no-op"]
        assert site.got == ["/private-path"] * 2
        site.status = 404
        done = desk.auto("tick", at=feb(2))
    assert "HTTP 404" in done.stderr and "private-path" not in done.stderr and "task: no-op" in done.stdout


def test_an_unapproved_edit_cannot_choose_who_is_told(desk, phone):
    desk.automation("planted", schedule="daily", agents=["nobody"], notify=phone.url)
    desk.auto("tick", at=feb(1))
    assert phone.news() == []

    armed(desk, notify=phone.url)
    desk.automation(schedule="daily", run="true", notify=phone.url.replace("json://", "form://") + "/elsewhere")
    desk.auto("tick", at=feb(2))
    assert ["changed since it was approved" in news for news in phone.news()] == [True]
