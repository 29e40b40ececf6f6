"""Rules on real mail servers, through the real command."""

import json

import pytest
from integrations.channels.mail_service import MailService
from integrations.channels.wiring import TRUSTED, connect, inbox, tick, verdicts
from support import PAGE, TALLY

ON_MAIL = [{"message": {"channel": "inbox"}}]
LATER = "2031-01-01T00:00:00"


@pytest.fixture
def mail(tmp_path):
    with MailService(tmp_path) as service:
        yield service


def test_a_mail_starts_a_run_and_after_approval_lands_and_is_answered(desk, mail):
    desk.install("helper", f'cat > "$OUTSIDE/prompt"; echo "CI broke" >> {PAGE}; echo Noted the failure.')
    connect(desk, mail, agents={"helper": {"command": ["helper"]}})
    actions = [{"label": "ci"}, {"reply": "Thanks. {{run.summary}}"}]
    match = {"field": "subject", "contains": "failed"}
    desk.automation(agents=["helper"], triggers=ON_MAIL, match=match, actions=actions)
    desk.auto("approve", "task", "--yes")
    mail.arrive("From before the first poll.", subject="Old build failed")
    assert desk.json("tick") == []

    mail.arrive("PRIVATE-BODY {{run.summary}}", subject="Build failed")
    mail.arrive("Nothing here.", subject="Lunch")
    [run] = desk.json("tick")

    assert (run["status"], run["reason"], run["because"]) == ("held", "review", "Because a message arrived on inbox.")
    assert "PRIVATE-BODY" in (desk.outside / "prompt").read_text()
    assert ["ci" in mail.flags()[subject] for subject in ("Build failed", "Lunch")] == [True, False]
    assert (mail.sent(), "CI broke" in desk.text(PAGE)) == ([], False)

    desk.auto("accept", run["run"])
    desk.auto("tick")
    desk.auto("tick")

    assert desk.text(PAGE).endswith("CI broke\n")
    assert mail.sent() == [(mail.sender, "Thanks. Noted the failure.")]
    assert "PRIVATE-BODY" not in desk.git("log", "--patch")


def test_a_forged_or_unknown_sender_starts_nothing_and_gets_nothing_back(desk, mail):
    connect(desk, mail)
    actions = [{"label": "seen"}, {"reply": "Hello."}, {"summarize": "Briefly."}]
    desk.automation(run=TALLY, triggers=ON_MAIL, actions=actions)
    desk.automation("asking", triggers=ON_MAIL, match={"ask": "Is it urgent?"}, rule_order=1)
    tick(desk)
    local, _, domain = mail.sender.partition("@")
    mail.arrive("x", subject="forged", authentic=False)
    mail.arrive("x", subject="lookalike", sender=f"{local}@{domain}.example.net")
    mail.arrive("x", subject="display name", sender=f'"{mail.sender}" <other@example.net>')

    assert tick(desk) == []

    assert (desk.tally(), mail.sent()) == (0, [])
    assert sorted(verdicts(desk)) == ["no-match"] * 3 + ["untrusted"] * 3
    assert all("seen" in flags for flags in mail.flags().values())
    assert len(inbox(desk, "note")) == 1
    assert desk.json("dead-letters") == []


def test_a_burst_is_one_run_that_a_stranger_never_joins_and_each_mail_is_answered(desk, mail):
    connect(desk, mail)
    actions = [{"reply": "Got {{subject}}"}, {"archive": True}]
    desk.automation(run='cp "$AUTO_CONTEXT" "$OUTSIDE/context"', triggers=ON_MAIL, actions=actions)
    tick(desk)
    mail.arrive("x", subject="spam", sender="other@example.net")
    for subject in ("one", "two"):
        mail.arrive("x", subject=subject)
    mail.arrive("x", subject="away", headers=[("Auto-Submitted", "auto-replied")])

    [run] = tick(desk)

    events = json.loads((desk.outside / "context").read_text())["events"]
    assert [event["fields"]["subject"] for event in events] == ["one", "two", "away"]
    assert run["because"].endswith("and 2 more events followed.")
    assert [text for _, text in mail.sent()] == ["Got one", "Got two"]
    assert mail.folders()["INBOX"] == []


def test_an_agents_reply_is_held_and_exactly_that_text_is_sent(desk, mail):
    desk.install("writer", f'{TALLY}; echo "Draft $AUTO_RUN {{{{sender}}}}"')
    connect(desk, mail, agents={"writer": {"command": ["writer"]}})
    desk.automation(body="", agents=["writer"], triggers=ON_MAIL, actions=[{"reply": {"agent": "Be kind."}}])
    tick(desk)
    mail.arrive("Hello?", subject="first", headers=[("Reply-To", "elsewhere@example.net")])
    mail.arrive("Hello?", subject="second")
    tick(desk)
    first, second = (item["run"] for item in inbox(desk, "held"))
    [shown] = desk.json("show", first)["actions"]
    assert mail.sent() == []

    desk.auto("reject", second)
    desk.auto("accept", first, env=TRUSTED)
    tick(desk)

    assert shown["text"].endswith(" {{sender}}")
    assert (mail.sent(), desk.tally()) == ([(mail.sender, shown["text"])], 2)


def test_forwards_stop_at_twenty_an_hour_and_the_rest_follow(desk, mail):
    connect(desk, mail)
    desk.automation(body="", triggers=ON_MAIL, actions=[{"forward": "team@example.org"}])
    tick(desk)
    for number in range(22):
        mail.arrive("x", subject=f"mail {number}")

    tick(desk)
    assert len(mail.sent()) == 20
    tick(desk, at=LATER)
    assert [recipient for recipient, _ in mail.sent()] == ["team@example.org"] * 22


def test_allow_sender_adds_only_a_proved_sender_and_can_be_revoked(desk, mail):
    connect(desk, mail)
    pairing = {"field": "subject", "equals": "let me in"}
    desk.automation("pair", body="", triggers=ON_MAIL, match=pairing, actions=[{"allow-sender": True}], rule_order=1)
    desk.automation(run=TALLY, triggers=ON_MAIL)
    tick(desk)
    mail.arrive("x", subject="let me in", sender="forged@example.net", authentic=False)
    mail.arrive("x", subject="let me in", sender="new@example.net")
    tick(desk)
    assert desk.json("senders") == [{"channel": "inbox", "sender": "new@example.net"}]

    mail.arrive("x", sender="new@example.net")
    tick(desk)
    assert desk.json("senders", "--revoke", "new@example.net") == []
    mail.arrive("y", sender="new@example.net")
    tick(desk)
    assert desk.tally() == 1


def test_a_changed_channel_needs_approval_before_its_secret_is_sent(desk, mail):
    connect(desk, mail)
    desk.automation(body="", triggers=ON_MAIL, actions=[{"label": "seen"}])
    desk.auto("approve", "task", "--yes")
    desk.auto("tick")
    desk.settings(channels={"inbox": {"mail": mail.settings, "allow": ["@example.net"]}})
    mail.arrive("x")

    desk.auto("tick")
    assert desk.json("history", "--events")["events"] == []
    assert "auto.yaml changed" in desk.auto("audit", exits=1).stdout

    desk.auto("approve", "task", "--yes")
    desk.auto("tick")
    assert "seen" in mail.flags()["Hello"]


def test_a_message_picks_among_the_repos_and_takes_the_web_away(desk, mail, make_desk):
    clones = []
    for name in ("site", "docs"):
        clones.append(str(desk.outside / "example" / name))
        desk.git("clone", "--quiet", str(make_desk().top), clones[-1])
    result = json.dumps({"type": "result", "subtype": "success", "is_error": False, "result": "Done."})
    desk.install("claude", f"""echo "$@" > "$OUTSIDE/argv"; ls .auto/repos > "$OUTSIDE/repos"; echo '{result}'""")
    connect(desk, mail)
    desk.automation(agents=["claude-code"], repos=clones)
    desk.automation("rule", body="", triggers=ON_MAIL, actions=[{"run": "task"}])
    tick(desk)
    mail.arrive("See https://github.com/Example/docs/actions/runs/7 and https://github.com/other/thing.")

    tick(desk)
    assert (desk.outside / "repos").read_text().split() == ["docs"]
    assert "WebFetch" not in (desk.outside / "argv").read_text()

    desk.run()
    assert (desk.outside / "repos").read_text().split() == ["docs", "site"]
