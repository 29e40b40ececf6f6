"""What the event engine relies on, whichever the channel."""

import traceback
from datetime import datetime

import pytest
from integrations.channels.loopback import HANG_UP, STALL
from integrations.channels.mail_service import MailService
from integrations.channels.polling import Poller, failure, serving, stored
from integrations.channels.services import GithubService, SlackService, SmsService, TelegramService

from mdauto.contract.channels import KINDS
from mdauto.integrations.channels import web_service

WEB = [SlackService, TelegramService, SmsService, GithubService]
on_the_web = pytest.mark.parametrize("service", WEB, indirect=True, ids=lambda each: each.kind)
on_all = pytest.mark.parametrize("service", [MailService, *WEB], indirect=True, ids=lambda each: each.kind)


@pytest.fixture
def service(request, tmp_path):
    with serving(request.param, tmp_path) as service:
        yield service


@pytest.fixture
def poller(service):
    return Poller(service)


def bodies(items):
    return [item.body.strip() for item in items]


def holds_a_secret(error, service):
    told = "".join(traceback.format_exception(error))
    return any(value.rpartition(":")[2] in told for value in service.secrets.values())


def test_every_polled_kind_has_a_service_here():
    assert {each.kind for each in (MailService, *WEB)} == {name for name, kind in KINDS.items() if kind.is_polled}


@on_all
def test_a_first_poll_replays_nothing(service):
    service.arrive("Long ago")
    service.arrive("Just before")
    poller = Poller(service)
    assert not poller.open().poll(None).items
    service.arrive("Just after")
    assert bodies(poller.news()) == ["Just after"]


@on_all
def test_an_item_says_who_wrote_what_and_comes_once(service, poller):
    item = poller.receive("Größe < 5 & ✓\nsecond line")
    assert item.body.strip() == "Größe < 5 & ✓\nsecond line"
    assert (item.kind, item.change) == (("board", "created") if service.kind == "github" else ("message", "incoming"))
    assert item.kind == KINDS[service.kind].trigger
    assert (item.sender, item.authentic, item.automatic) == (service.sender, True, False)
    assert datetime.fromisoformat(item.at).tzinfo
    assert stored(item._asdict()) == item._asdict()
    assert poller.news() == []


@on_all
def test_the_same_cursor_gives_the_same_items(service, poller):
    poller.receive("Stored")
    service.arrive("One")
    service.arrive("Two")
    lost = poller.open().poll(poller.cursor).items
    assert bodies(lost) == ["One", "Two"]
    assert poller.news() == list(lost)


@on_all
def test_a_backlog_comes_in_bounded_pages_in_order(service, poller):
    texts = [f"Number {number}" for number in range(230)]
    for text in texts:
        service.arrive(text)
    first = poller.poll()
    assert first.has_more and 0 < len(first.items) <= 200
    service.arrive("Meanwhile")
    items = [*first.items, *poller.news()]
    assert bodies(items) == [*texts, "Meanwhile"]
    assert len({item.id for item in items}) == len(items)


@on_all
def test_an_answer_goes_out_once_as_written_and_is_never_to_be_answered(service, poller):
    text = "Done: *a* < b & <!channel> ✓\nsecond line"
    poller.answer(poller.receive(), text)
    assert [sent for _, sent in service.sent()] == [text]
    assert all(item.automatic and item.change == "outgoing" for item in poller.news())


@on_all
def test_an_outage_can_be_waited_out_and_loses_nothing(service, poller):
    item = poller.receive()
    service.arrive("Before the outage")
    with service.outage():
        errors = [failure(poller.poll), failure(poller.answer, item, "Done")]
    for error in errors:
        assert error.retry_after and not error.maybe_sent and not holds_a_secret(error, service)
    assert service.sent() == []
    assert bodies(poller.news()) == ["Before the outage"]


@on_all
def test_a_wrong_credential_says_which_secret_to_mend(service, poller):
    [name] = service.secrets
    service.secrets[name] = "7:no-longer-valid"
    error = failure(poller.poll)
    assert name in error.fix or "`password`" in error.fix
    assert error.retry_after is None and not holds_a_secret(error, service)


@on_all
def test_an_action_that_the_channel_lacks_is_refused(service, poller):
    action = "archive" if service.kind == "github" else "set-status"
    error = failure(poller.act, action, poller.receive(), status="closed")
    assert action in error.message and error.retry_after is None


@on_the_web
def test_a_stranger_is_named_as_such(service, poller):
    assert poller.receive(sender=service.stranger).sender == service.stranger


@on_the_web
def test_a_body_is_capped_and_cannot_drive_a_terminal(poller):
    body = poller.receive("\x1b[2J" + "é" * 40_000).body
    assert body.startswith(r"\x1b[2Jé") and body.endswith("é") and 65_000 < len(body.encode()) <= 65_536


@on_the_web
def test_text_that_cannot_go_whole_is_refused(service, poller):
    item = poller.receive()
    for text in ("x" * (service.longest + 1), " \n", "\ud800"):
        error = failure(poller.answer, item, text)
        assert error.retry_after is None and not error.maybe_sent
    poller.answer(item, "x" * service.longest)
    assert [len(text) for _, text in service.sent()] == [service.longest]


@on_the_web
def test_a_rate_limit_gives_the_wait_that_the_service_asked_for(service, poller):
    item = poller.receive()
    service.requests.clear()
    with service.failing(service.rate_limited):
        errors = [failure(poller.poll), failure(poller.answer, item, "Done")]
    assert [(error.retry_after, error.maybe_sent) for error in errors] == [(17, False)] * 2
    assert len(service.requests) == 2


@on_the_web
@pytest.mark.parametrize(
    "answer",
    [(502, "<html>Bad Gateway</html>", {}), (200, "<html>Sign in to this network</html>", {}), HANG_UP],
    ids=["5xx", "not JSON", "hang-up"],
)
def test_without_a_clear_answer_a_poll_is_retried_but_a_send_is_not(service, poller, answer):
    item = poller.receive()
    with service.failing(answer):
        polling, sending = failure(poller.poll), failure(poller.answer, item, "Done")
    assert polling.retry_after and not polling.maybe_sent
    assert sending.maybe_sent and sending.retry_after is None
    assert not holds_a_secret(polling, service) and not holds_a_secret(sending, service)
    assert sum(map(service.is_send, service.requests)) == 1


@on_the_web
def test_a_send_that_is_never_answered_is_given_up_as_possibly_sent(service, poller, monkeypatch):
    item = poller.receive()
    monkeypatch.setattr(web_service, "CALL_SECONDS", 1)
    with service.failing(STALL):
        error = failure(poller.answer, item, "Done")
        service.catch_up()
    assert error.maybe_sent and error.retry_after is None and not holds_a_secret(error, service)
    assert sum(map(service.is_send, service.requests)) == 1


@on_the_web
def test_a_token_is_not_repeated_even_if_the_service_quotes_it(service, poller):
    [token] = service.secrets.values()
    words = {"ok": False, "code": 1, "error_code": 400} | dict.fromkeys(("error", "message", "description"), token)
    with service.failing((400, words, {})):
        error = failure(poller.poll)
    assert "[token]" in error.message and not holds_a_secret(error, service)


@on_the_web
def test_a_token_that_no_request_could_carry_is_refused_unquoted(service, poller):
    [name] = service.secrets
    service.secrets[name] = "first-half\nsecond-half"
    error = failure(poller.poll)
    assert name in error.fix and "half" not in str(error)
