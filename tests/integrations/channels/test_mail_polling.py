"""Polling a real Dovecot."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from integrations.channels.mail_service import ADDRESS, compose
from integrations.channels.mailbox_helpers import Reader, raw


def test_only_new_mail_is_polled_once_and_stays_unread(service):
    service.arrive("old", subject="Old")
    reader = Reader(service)
    assert reader.poll() == []
    before = reader.cursor
    item = reader.receive(compose("Build 7 failed", "Red", "Build Server <CI@Example.org>"))
    assert (item.sender, item.subject, item.body) == ("ci@example.org", "Red", "Build 7 failed")
    assert (item.change, item.authentic, item.automatic) == ("incoming", True, False)
    assert (item.more["sender_name"], item.more["recipients"]) == ("Build Server", [ADDRESS])
    assert reader.poll() == []
    assert reader.channel.poll(before).items == [item]
    assert service.flags() == {"Old": set(), "Red": set()}


def test_a_reset_loses_nothing_and_replays_nothing(service):
    with service.mailbox() as box:
        box.append(compose("last year"), dt=datetime.now(UTC) - timedelta(days=365))
    service.arrive("before the first poll")
    reader = Reader(service)
    reader.receive(compose("polled"))
    service.arrive("missed")
    (missed,) = reader.channel.poll(reader.cursor).items
    service.renumber()
    service.arrive("after")
    items = sorted(reader.poll(), key=lambda item: item.body)  # new UIDs have no order within a second
    assert [item.body for item in items] == ["after", "missed"]
    assert items[1].id == missed.id and items[1].ref["uidvalidity"] != missed.ref["uidvalidity"]
    assert reader.poll() == []


def test_a_future_date_hides_nothing_after_a_reset(service, reader):
    with service.mailbox() as box:
        box.append(compose("imported"), dt=datetime.now(UTC) + timedelta(days=365))
    assert len(reader.poll()) == 1
    service.arrive("missed")
    service.renumber()
    assert [item.body for item in reader.poll()] == ["missed"]


@pytest.mark.parametrize("reset", [False, True])
def test_a_burst_comes_in_pages(service, reader, reset):
    service.deliver(*(raw(body=b"%d" % number) for number in range(205)))
    first = reader.poll()
    assert (len(first), reader.has_more) == (200, True)
    if reset:
        service.renumber()
    rest = reader.poll()
    while reader.has_more:
        rest += reader.poll()
    assert sorted(int(item.body) for item in first + rest) == list(range(205))


def test_a_copied_message_id_is_another_mail(service, reader):
    same = {"Message-ID": "<one@example.org>"}
    copy, real = (reader.receive(compose("text", subject, headers=same)) for subject in ("Copy", "Real"))
    assert copy.id != real.id
    service.renumber()
    reader.act("label", real, name="done")
    assert service.flags() == {"Copy": set(), "Real": {"done"}}


@pytest.mark.parametrize(
    ("content_type", "body", "text"),
    [
        ("text/plain; charset=koi8-r", "Сборка упала".encode("koi8-r"), "Сборка упала"),
        ("text/plain; charset=iso-2022-jp", "失敗".encode("iso-2022-jp"), "失敗"),
        ("text/plain; charset=unheard-of", "café".encode(), "café"),
        ("text/plain", b"caf\xc3\xa9 \xff \x1b[2J", "café \ufffd \\x1b[2J"),
        (
            "text/html",
            b'<style>p{}</style><![odd]><p>A &amp;\r\n B</p><a href="https://example.org/7">log</a> end',
            "A & B\nlog (https://example.org/7) end",
        ),
        (
            "multipart/alternative; boundary=b",
            b"--b\r\n\r\n\r\n--b\r\nContent-Type: text/html\r\n\r\n<b>rich</b>\r\n--b--",
            "rich",
        ),
    ],
)
def test_any_mail_gives_readable_text(reader, content_type, body, text):
    assert reader.receive(raw(f"Content-Type: {content_type}", body=body)).body == text


def test_encoded_headers_and_attachments_are_named(reader):
    parts = b'--b\r\n\r\nSee the log\r\n--b\r\nContent-Disposition: attachment; filename="ci.log"\r\n\r\nx\r\n--b--'
    headers = "Content-Type: multipart/mixed; boundary=b", "Subject: =?iso-8859-1?q?caf=E9?= crème"
    item = reader.receive(raw(*headers, body=parts))
    assert (item.subject, item.body, item.more["attachments"]) == ("café crème", "See the log", ["ci.log"])


def test_huge_and_malformed_mail_does_not_stop_the_poll(service, reader):
    nested = b"".join(b"--%d\r\nContent-Type: multipart/mixed; boundary=%d\r\n\r\n" % (n, n + 1) for n in range(1100))
    mails = [
        raw(body=("é" * 400 + "\r\n").encode() * 8000),
        raw("Content-Type: multipart/mixed; boundary=0", body=nested),
        raw("Content-Type: multipart/mixed", "To: " + "(" * 3000, "Cc: a@, <@>, :;", "Message-ID: <", sender='"'),
        raw("Content-Type: text/plain; a*", "Content-Transfer-Encoding: base64", b"Subject: \xff\xfe", sender="a@["),
        raw("Subject: =?utf-7?q?+2AA-?=", "To: =?utf-7?q?+2AA-?=@example.org", sender="=?utf-8?q?a=0Ab?= <a@b>"),
        raw("Content-Type: text/plain; charset=utf-7", body=b"+2AA-", sender="=?utf-7?q?+2AA-?= <ci@example.org>"),
        b"no headers at all\r\n",
        compose("fine"),
    ]
    service.deliver(*mails)
    items = reader.poll()
    json.dumps(items, ensure_ascii=False).encode()
    assert len(items) == len(mails) and items[-1].body == "fine"
    assert 60_000 < len(items[0].body.encode()) <= 64 * 1024
