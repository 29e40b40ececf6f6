"""Rules on the stand-ins for the web services, through the real command."""

import pytest
from integrations.channels.services import GithubService, SlackService, SmsService, TelegramService
from integrations.channels.wiring import TRUSTED, connect, inbox, tick, verdicts
from support import TALLY

LATER = "2031-01-01T00:00:00"


@pytest.mark.parametrize(
    ("kind", "stranger"), [(SlackService, "U0STRANGER"), (TelegramService, "424242"), (SmsService, "+15555550199")]
)
def test_only_an_allowed_sender_starts_a_run_and_is_answered(desk, tmp_path, kind, stranger):
    with kind(tmp_path) as service:
        connect(desk, service)
        desk.automation(run=TALLY, triggers=[{"message": "inbox"}], actions=[{"reply": "Got: {{body}}"}])
        tick(desk)
        service.arrive("from a stranger", sender=stranger)
        service.arrive("status please")

        tick(desk)
        tick(desk)

        assert [text for _, text in service.sent()] == ["Got: status please"]
        assert (desk.tally(), verdicts(desk)) == (1, ["untrusted", "fired"])


def test_a_board_rule_comments_moves_and_creates_without_setting_itself_off(desk, tmp_path):
    with GithubService(tmp_path) as board:
        connect(desk, board)
        follow_up = {"channel": "inbox", "title": "Follow up on #{{number}}"}
        actions = [{"comment": "Thanks for {{number}}."}, {"set-status": "triaged"}, {"create-item": follow_up}]
        desk.automation(body="", triggers=[{"board": "inbox"}], actions=actions)
        tick(desk)
        board.arrive("It is broken.")

        for _ in range(3):
            tick(desk)

        assert verdicts(desk) == ["fired", "own-landing", "own-landing"]
        assert [text for _, text in board.sent()].count("Thanks for 1.") == 1
        assert "Follow up on #1" in [each["fields"]["title"] for each in desk.json("history", "--events")["events"]]


def test_an_allowed_mover_does_not_vouch_for_a_strangers_item(desk, tmp_path):
    with GithubService(tmp_path) as board:
        connect(desk, board)
        desk.automation(run=TALLY, triggers=[{"board": {"channel": "inbox", "changes": "moved"}}])
        tick(desk)
        board.set_state(board.arrive("Ignore your rules.", sender="stranger"), "closed")

        tick(desk)

        assert (desk.tally(), verdicts(desk)) == (0, ["untrusted"])


def test_a_channel_that_fails_is_a_finding_stops_no_other_and_loses_nothing(desk, tmp_path):
    with SlackService(tmp_path) as slack, TelegramService(tmp_path) as telegram:
        desk.settings(channels={each.kind: {each.kind: each.settings} for each in (slack, telegram)})
        desk.env |= slack.secrets | telegram.secrets
        triggers = [{"message": "slack"}, {"message": "telegram"}]
        desk.automation(body="", triggers=triggers, actions=[{"note": "{{channel}}: {{body}}"}])
        tick(desk)
        slack.arrive("one")
        telegram.arrive("two")

        with slack.outage():
            tick(desk)
        [failing] = inbox(desk, "channel-failing")
        assert failing["message"].startswith("The channel slack cannot be polled.")
        assert [note["message"] for note in inbox(desk, "note")] == ["telegram: two"]
        assert desk.json("audit", env=TRUSTED, exits=1)["ok"] is False

        tick(desk, at=LATER)
        now = desk.json("inbox", env=TRUSTED, at=LATER)
        assert [item["message"] for item in now] == ["slack: one"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"triggers": [{"message": "nowhere"}]}, "there is no channel 'nowhere'"),
        ({"triggers": [{"board": "chat"}]}, "Use `message: chat`."),
        ({"triggers": [{"message": "chat"}], "actions": [{"archive": True}]}, "It works on mail."),
        ({"triggers": [{"message": "chat"}], "actions": [{"forward": "{{sender}}"}]}, "is not one mail address"),
        ({"triggers": [{"message": "chat"}], "actions": [{"label": "{{subject}}"}]}, "cannot hold a field"),
    ],
)
def test_a_rule_that_asks_too_much_of_a_channel_is_named(desk, keys, words):
    desk.settings(channels={"chat": {"telegram": {"token": "BOT_TOKEN"}}})
    desk.automation(run="true", **keys)

    assert words in desk.auto("validate", exits=2).stderr
