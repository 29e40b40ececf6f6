"""Whose mail is authentic."""

import pytest
from integrations.channels.mail_service import compose
from integrations.channels.mailbox_helpers import FAIL, PASS, Reader, raw, verdicts


@pytest.mark.parametrize(
    ("headers", "authentic"),
    [
        ([PASS], True),
        (["MX.example.org (a; b) 1;\r\n\tDMARC/1 = Pass (p=REJECT (x)) header.From=Example.org"], True),
        (['mx.example.org; dkim=pass header.i=@example.org header.b="a/b"; ' + PASS.split("; ")[1]], True),
        (["filter.example.org; dkim=pass header.d=example.org", PASS], True),
        ([], False),
        ([FAIL, PASS], False),
        (["mx.example.org; none", PASS], False),
        (["mx.example.org; spf=(", PASS], False),
        (["mx2.example.org; dmarc=fail header.from=example.org", PASS], False),
        ([PASS.replace("mx.example.org", "mx.example.org.example.net")], False),
        ([PASS.replace("; ", " 2; ")], False),
        ([PASS.replace("=example.org", "=example.net")], False),
        (["mx.example.org; dmarc=pass"], False),
        (["mx.example.org; spf=pass (; dmarc=pass header.from=example.org )"], False),
        (['mx.example.org; spf=pass reason="; dmarc=pass header.from=example.org "'], False),
        ([f"{PASS}; dmarc=fail header.from=example.org"], False),
    ],
)
def test_only_the_receiving_hosts_own_verdict_counts(reader, headers, authentic):
    assert reader.receive(raw(*verdicts(*headers))).authentic is authentic


def test_nothing_is_authentic_without_an_authserv_id(service):
    assert not Reader(service, authserv_id=None).receive(compose("text")).authentic


@pytest.mark.parametrize(
    ("written", "sender"),
    [
        ('"ci@example.org" <other@example.org>', "other@example.org"),
        ("Büro Nr. 2 <ci@example.org>", "ci@example.org"),
        ("ci@example.org, other@example.org", ""),
        ("ci@example.org\r\nFrom: other@example.org", ""),
        ("ci@example.org\r\nFrom : other@example.org", ""),
        ("ci@example.org <other@example.net>", ""),
        ("team: ci@example.org;", ""),
        ('"ci@example.org" <=?utf-8?q?ci?=@example.org>', ""),
    ],
)
def test_the_sender_is_the_one_from_address(reader, written, sender):
    item = reader.receive(raw(*verdicts(PASS), sender=written))
    assert (item.sender, item.authentic) == (sender, bool(sender))


def test_a_lookalike_is_not_folded(reader):
    item = reader.receive(raw(*verdicts(PASS), sender="\u212aiosk@Example.org"))
    assert item.sender == "\u212aiosk@example.org"
