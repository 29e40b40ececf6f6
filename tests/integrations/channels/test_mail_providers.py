"""The hosted providers' verdicts, in the order and spelling of the headers that they deliver."""

from email import message_from_bytes, policy

import pytest
from integrations.channels.mailbox_helpers import Reader, raw

from mdauto.integrations.channels.mail import dmarc, providers

RESULTS = "Authentication-Results: "
RECEIVED = "Received: from out.example.org by inbound"


def gmail(verdict):
    return [
        RECEIVED,
        f'{RESULTS}mx.google.com;\r\n dkim=pass header.i=@example.org header.b="a/b";\r\n'
        " arc=pass (i=1 dmarc=pass fromdomain=example.org);\r\n spf=pass (google.com: domain of ci@example.org"
        " designates 2001:db8::1 as permitted sender) smtp.mailfrom=ci@example.org"
        + (f";\r\n dmarc={verdict} (p=NONE sp=NONE dis=NONE) header.from=example.org" if verdict else ""),
    ]


def fastmail(verdict, helo="out.example.org"):
    host = f"{RESULTS}phl-mx-03.messagingengine.com;\r\n "
    result = (
        f"dmarc={verdict} policy.published-domain-policy=none\r\n (p=none,d=none,d.eval=none)"
        " policy.policy-from=p\r\n header.from=example.org;\r\n "
    )
    return [
        RECEIVED,
        f"{host}x-csa=none;\r\n x-me-sender=none;\r\n x-ptr=pass smtp.helo={helo}",
        f"{host}bimi=skipped (DMARC Policy is not at enforcement)",
        f"{host}arc=pass smtp.remote-ip=192.0.2.1; x-arc-dmarc=pass (p=NONE) header.from=example.org x-arc-instance=1",
        f'{host}dkim=pass (2048-bit rsa key sha256) header.d=example.org header.b="a/b" x-bits=2048;\r\n '
        f"{result if verdict else ''}iprev=pass smtp.remote-ip=192.0.2.1 (out.example.org)",
        "X-ME-VSScore: 0",
        RECEIVED,
    ]


def icloud(verdict):
    return [
        RECEIVED,
        f"{RESULTS}bimi.icloud.com; bimi=pass header.d=example.org policy.authority-uri=https://example.org/a.pem",
        "X-ARC-Info: policy=fail; arc=none",
        f"{RESULTS}arc.icloud.com; arc=none",
        *([f"{RESULTS}dmarc.icloud.com; dmarc={verdict} header.from=example.org"] if verdict else []),
        f"{RESULTS}dkim-verifier.icloud.com; dkim=none",
        f"{RESULTS}spf.icloud.com; spf=pass smtp.mailfrom=ci@example.org",
    ]


def yahoo(verdict):
    note = "arc_overridden_status=NOT_OVERRIDDEN"
    return [
        RECEIVED,
        f"{RESULTS}atlas-production.v2-mail-prod1-gq1.omega.yahoo.com;\r\n spf=pass smtp.mailfrom=example.org {note};"
        + (f"\r\n dmarc={verdict}(p=REJECT,sp=NONE) header.from=example.org {note};" if verdict else ""),
    ]


PROVIDERS = {
    "imap.gmail.com": (gmail, "mx.google.com"),
    "imap.fastmail.com": (fastmail, "mx1.messagingengine.com"),
    "imap.mail.me.com": (icloud, "bimi.icloud.com"),
    "imap.mail.yahoo.com": (yahoo, "atlas1.free.mail.ne1.yahoo.com"),
    "imap.aol.com": (yahoo, "atlas1.aol.mail.bf1.yahoo.com"),
}


def counts(headers, imap, authserv_id=None):
    message = message_from_bytes(raw(*headers), policy=policy.default)
    return dmarc.passed(message, "ci@example.org", providers.receiving_host(authserv_id, imap))


@pytest.mark.parametrize("imap", PROVIDERS)
def test_a_providers_own_pass_counts_and_none_that_the_sender_wrote(imap):
    written, any_of_its_names = PROVIDERS[imap]
    assert counts(written("pass"), imap) and counts(written("pass"), "localhost", any_of_its_names)
    assert counts([*written("pass"), *written("fail")], imap)
    for other, _ in PROVIDERS.values():
        assert counts(other("pass"), imap) is (other is written)
        for own in ("fail", "none", None):
            for start in range(len(forged := other("pass"))):
                assert not counts([*written(own), *forged[start:]], imap)
    assert not counts(written("pass"), f"{imap}.example.net")
    assert not counts(written("pass"), imap, "mx.example.org")


def test_a_verdict_in_words_that_the_host_only_quotes_does_not_count():
    smuggled = "a; dmarc=pass header.from=example.org"
    assert not counts(fastmail("fail", helo=smuggled), "imap.fastmail.com")
    envelope = f'"a){smuggled[1:]}; x=y (b"@example.net'
    header = f"{RESULTS}mx.google.com; spf=pass (domain of {envelope})"
    assert not counts([f"Return-Path: <{envelope}>", header], "imap.gmail.com")


def test_outlook_proves_nobody_and_its_refusal_says_why():
    header = f"{RESULTS}spf=pass smtp.mailfrom=example.org; dmarc=pass action=none header.from=example.org;"
    assert not any(counts([header], "outlook.office365.com", name) for name in (None, "spf=pass", "outlook.com"))
    assert "OAuth" in providers.login_advice("outlook.office365.com")


def test_it_holds_in_a_mailbox(service):
    reader = Reader(service, authserv_id="mx1.messagingengine.com")
    assert reader.receive(raw(*fastmail("pass"))).authentic
    assert not reader.receive(raw(*fastmail(None), *fastmail("pass")[1:])).authentic
