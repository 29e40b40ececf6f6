"""Acting on mail, against a real Dovecot and SMTP server. Gmail's labels are a stand-in's."""

import socket
import subprocess

import pytest
from integrations.channels.mail_service import ADDRESS, HOST, PASSWORD, MailService, compose
from integrations.channels.mailbox_helpers import Reader, raw, stand_in

from mdauto.integrations.channels import open_channel
from mdauto.integrations.channels.mail import imap, sending
from mdauto.integrations.channels.protocol import ChannelError


@pytest.mark.parametrize(
    ("mail", "return_path"),
    [
        (raw(), ""),
        *((raw(sender=each), "a@example.org") for each in (ADDRESS, "no-reply@example.org", "MAILER-DAEMON@a.example")),
        *(
            (raw(header), "a@example.org")
            for header in (
                "Auto-Submitted: auto-replied",
                "Precedence: Bulk",
                "List-Id: <team.example.org>",
                "X-Auto-Response-Suppress: All",
                "X-Mdauto: 1",
                "Content-Type: multipart/report; boundary=b",
            )
        ),
    ],
)
def test_automatic_mail_is_never_answered(service, reader, mail, return_path):
    item = reader.receive(mail, return_path=return_path)
    assert item.automatic
    assert "never answered" in reader.refusal("reply", item, text="Thanks").message
    assert service.sent() == []


def test_a_reply_goes_to_the_from_address_in_its_thread(service):
    reader = Reader(service, sent="Sent")
    message_id = f"<{'x' * 100}@example.org>"
    headers = [f"Message-ID: {message_id}", "References: <first@example.org>", "Reply-To: other@example.org"]
    subject = "Subject: =?utf-8?q?Hi=0D=0ABcc:_a@example.org_=3D=3Futf-8=3Fq=3F=3D0ACc:_b@example.org=3F=3D?="
    item = reader.receive(raw(*headers, subject, "Auto-Submitted: no (a person)"))
    text = f"Bcc: c@example.org\n\n.\nFrom here, café  \n{'long ' * 300}"
    reader.act("reply", item, text=text)
    assert service.sent() == [("ci@example.org", text)]
    (reply,) = service.outbox.messages()
    assert (reply["Bcc"], reply["Cc"], reply["Auto-Submitted"]) == (None, None, "auto-replied")
    assert (reply["In-Reply-To"], reply["References"]) == (message_id, f"<first@example.org> {message_id}")
    assert f"In-Reply-To: {message_id}\r\n".encode() in service.outbox.envelopes[0].content
    (copy,) = reader.poll()
    assert (copy.change, copy.automatic, copy.more["recipients"]) == ("outgoing", True, ["ci@example.org"])


def test_a_forward_carries_the_original(service, reader):
    reader.act("forward", reader.receive(compose("Build 7 failed", "Red")), to="team@example.org", text="See this")
    reader.act("forward", reader.receive(raw(body=b"caf\xe9")), to="team@example.org")
    assert service.sent() == [("team@example.org", "See this"), ("team@example.org", "")]
    plain, eight_bit = (next(each.iter_attachments()).get_content() for each in service.outbox.messages())
    assert (plain["Subject"], plain.get_content().strip()) == ("Red", "Build 7 failed")
    assert eight_bit.endswith(raw(body=b"caf\xe9"))


@pytest.mark.parametrize("to", ["a@example.org\r\nBcc: b@example.org", "a@example.org, b@example.org", "team", ""])
def test_a_forward_goes_to_one_address(service, reader, to):
    assert "not an address" in reader.refusal("forward", reader.receive(raw()), to=to).message
    assert service.sent() == []


@pytest.mark.parametrize(
    ("command", "answer", "retries", "maybe_sent"),
    [
        ("RCPT", "451 Later", True, False),
        ("RCPT", f"550 Not with {PASSWORD}", False, False),
        ("RCPT", None, True, False),
        ("DATA", "452 Full", True, False),
        ("DATA", "554 Spam", False, False),
        ("DATA", None, False, True),
    ],
)
def test_smtp_trouble_says_whether_to_try_again(service, reader, command, answer, retries, maybe_sent):
    service.outbox.answers[command] = answer
    error = reader.refusal("reply", reader.receive(raw()), text="Thanks")
    assert (error.retry_after is not None, error.maybe_sent, bool(service.sent())) == (retries, maybe_sent, maybe_sent)
    assert PASSWORD not in str(error)


@pytest.mark.parametrize("capabilities", ["MOVE", "UIDPLUS"])
def test_label_and_archive_can_be_repeated_and_spare_other_mail(service, capabilities):
    service.arrive("text", subject="Deleted")
    with service.mailbox() as box:
        box.client.uid("STORE", box.uids()[0], "+FLAGS", "(\\Deleted)")
    with stand_in(service, capabilities) as (reader, _):
        item = reader.receive(raw("Subject: Red"))
        for _ in range(2):
            reader.act("archive", item)
            reader.act("label", item, name="auto/done")
    assert (service.folders()["INBOX"], service.folders()["Archive"]) == (["Deleted"], ["Red"])
    assert service.flags()["Red"] == {"auto/done"}


def test_archive_is_refused_where_it_would_expunge_other_mail(service):
    with stand_in(service, "") as (reader, _):
        assert "expunging" in reader.refusal("archive", reader.receive(compose("text"))).message


def test_a_mail_is_found_where_its_owner_moved_it_and_missed_once_deleted(service):
    reader = Reader(service, archive="Erledigt für 2026")
    item = reader.receive(compose("text", "Red"))
    with service.mailbox() as box:
        box.move(box.uids(), "Sent")
    reader.act("archive", item)
    assert service.folders()["Erledigt für 2026"] == ["Red"]
    with service.mailbox("Erledigt für 2026") as box:
        box.delete(box.uids())
    assert "no longer" in reader.refusal("label", item, name="done").message


@pytest.mark.parametrize("name", ["\\Deleted", "a \\Deleted", "a)\r\nx EXPUNGE", "a\n", ""])
def test_a_label_is_only_a_name(service, reader, name):
    assert "cannot be a label" in reader.refusal("label", reader.receive(compose("text")), name=name).message
    assert service.flags() == {"Hello": set()}


def test_gmail_gets_labels_and_loses_the_inbox_label(service):
    with stand_in(service, "X-GM-EXT-1 MOVE") as (reader, stored):
        item = reader.receive(compose("text"))
        with service.mailbox() as box:
            box.copy(box.uids(), "All Mail")
        reader.act("label", item, name='Büro "CI")')
        reader.act("archive", item)
        for name in ("\\Trash", "a\r\nx EXPUNGE"):
            assert "cannot be a label" in reader.refusal("label", item, name=name).message
    assert stored == [
        ('SELECT "INBOX"', r'+X-GM-LABELS ("B&APw-ro \"CI\")")'),
        ('SELECT "All Mail"', r"-X-GM-LABELS (\Inbox)"),
    ]


def test_a_wrong_password_or_folder_is_not_retried(service, reader):
    item = reader.receive(raw())
    channel = open_channel("mail", service.settings, lambda _: "wrong-password")
    for attempt, words in [
        (lambda: channel.poll(None), "refused the login"),
        (lambda: channel.act("reply", item.ref, {"text": "Thanks"}), "refused the login"),
        (lambda: Reader(service, folder="Missing"), "Check the channel's `folder`"),
    ]:
        with pytest.raises(ChannelError, match=words) as raised:
            attempt()
        assert raised.value.retry_after is None and "wrong-password" not in str(raised.value)


def test_a_silent_server_is_given_up_on(service, reader, monkeypatch):
    item = reader.receive(raw())
    for module in (imap, sending):
        monkeypatch.setattr(module, "TIMEOUT_SECONDS", 0.05)
    with socket.create_server((HOST, 0)) as silent:
        servers = dict.fromkeys(("imap", "smtp"), f"{HOST}:{silent.getsockname()[1]}")
        reader.channel = open_channel("mail", service.settings | servers, service.secrets.__getitem__)
        assert reader.refusal("reply", item, text="Thanks").retry_after
        assert reader.refusal("archive", item).retry_after


def test_no_encryption_is_only_for_loopback():
    settings = {"address": ADDRESS, "imap": "imap.example.invalid", "password": "P", "security": "none"}
    with pytest.raises(ChannelError, match="unencrypted"):
        open_channel("mail", settings, str)


def test_tls_is_never_dropped(service, reader):
    item = reader.receive(raw())
    reader.channel = open_channel("mail", service.settings | {"security": "tls"}, service.secrets.__getitem__)
    assert "STARTTLS" in reader.refusal("reply", item, text="Thanks").message
    assert "TLS" in reader.refusal("archive", item).message


def test_starttls_verifies_the_certificate(tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:{HOST}"
    subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with MailService(tmp_path, certificate=(certificate, key)) as service:
        with monkeypatch.context() as trusting:
            trusting.setenv("SSL_CERT_FILE", str(certificate))
            reader = Reader(service)
            item = reader.receive(compose("text"))
            reader.act("reply", item, text="Thanks")
        assert "not trusted" in reader.refusal("reply", item, text="Again").message
        assert "not trusted" in reader.refusal("archive", item).message
        assert service.sent() == [("ci@example.org", "Thanks")]
