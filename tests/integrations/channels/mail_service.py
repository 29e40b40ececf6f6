"""A real Dovecot and a real SMTP server, both private to one test and on loopback."""

import email
import email.policy
import grp
import os
import pwd
import shutil
import smtplib
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from email.message import EmailMessage
from email.utils import make_msgid
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from imap_tools import MailBoxUnencrypted

HOST = "127.0.0.1"
ADDRESS = "desk@example.org"
PASSWORD = "mailbox-password-for-tests"
AUTHSERV_ID = "mx.example.org"

CONFIG = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {log}
protocols = imap lmtp
listen = {host}
{tls}
auth_failure_delay = 0
default_internal_user = {user.pw_name}
default_internal_group = {group}
default_login_user = {login_user}
first_valid_uid = 1
mail_location = maildir:~/Maildir
mail_fsync = never
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user.pw_uid} gid={user.pw_gid} home={home}/mail
}}
namespace inbox {{
  inbox = yes
  mailbox Sent {{
    auto = create
    special_use = \\Sent
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap {{
  service_count = 0
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {imap}
  }}
  inet_listener imaps {{
    port = 0
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp}
  }}
}}
{extra}
"""


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def compose(text, subject="Hello", sender="ci@example.org", authentic=True, headers=()):
    """A mail as the receiving host hands it over, with its verdict on top."""
    verdict = f"dmarc={'pass' if authentic else 'fail'} header.from={sender.rpartition('@')[2].rstrip('>')}"
    message = EmailMessage(email.policy.SMTP)
    message["From"], message["To"], message["Subject"] = sender, ADDRESS, subject
    message["Message-ID"] = make_msgid(domain="example.org")
    for name, value in dict(headers).items():
        del message[name]
        message[name] = value
    message.set_content(text)
    return f"Authentication-Results: {AUTHSERV_ID}; {verdict}\r\n".encode() + message.as_bytes()


class Outbox:
    """What the SMTP server accepted. `answers` replaces its answer to RCPT or DATA; None hangs up."""

    def __init__(self):
        self.envelopes = []
        self.answers = {}

    async def handle_RCPT(self, server, session, envelope, address, options):
        if "RCPT" not in self.answers:
            envelope.rcpt_tos.append(address)
        return self.answer("RCPT", server)

    async def handle_DATA(self, server, session, envelope):
        if not self.answers.get("DATA"):
            self.envelopes.append(envelope)
        return self.answer("DATA", server)

    def answer(self, command, server):
        answer = self.answers.get(command, "250 OK")
        if answer is None:
            server.transport.abort()
        return answer or "421 Gone"

    def messages(self):
        return [email.message_from_bytes(each.content, policy=email.policy.default) for each in self.envelopes]


class MailService:
    kind = "mail"
    sender = "ci@example.org"

    def __init__(self, folder, *, certificate=None, extra_config=""):
        """`certificate` is the paths of a certificate and its key, for STARTTLS."""
        self.folder, self.certificate, self.extra_config = Path(folder), certificate, extra_config
        self.imap_port, self.lmtp_port, self.smtp_port = free_ports(3)
        self.outbox = Outbox()
        self.secrets = {"MAIL_PASSWORD": PASSWORD}
        self.settings = {
            "address": ADDRESS,
            "imap": f"{HOST}:{self.imap_port}",
            "smtp": f"{HOST}:{self.smtp_port}",
            "password": "MAIL_PASSWORD",
            "security": "tls" if certificate else "none",
            "authserv_id": AUTHSERV_ID,
        }
        self._running = ExitStack()

    def __enter__(self):
        self.program = shutil.which("dovecot", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
        if not self.program:
            pytest.skip("Dovecot is missing: install dovecot-imapd and dovecot-lmtpd.")
        # Dovecot will not touch mail as root, no other user can enter pytest's folders, and socket paths must be short.
        self.home = Path(tempfile.mkdtemp(prefix="dovecot-", dir="/tmp"))
        try:
            self._configure()
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._running.close()
        shutil.rmtree(self.home, ignore_errors=True)

    def _configure(self):
        as_root = os.getuid() == 0
        user = pwd.getpwnam("dovecot") if as_root else pwd.getpwuid(os.getuid())
        self.home.chmod(0o755)
        (self.home / "mail").mkdir()
        os.chown(self.home / "mail", user.pw_uid, user.pw_gid)
        self.folder.mkdir(parents=True, exist_ok=True)
        config = CONFIG.format(
            home=self.home,
            log=self.folder / "dovecot.log",
            host=HOST,
            tls="ssl_cert = <{}\nssl_key = <{}".format(*self.certificate) if self.certificate else "ssl = no",
            user=user,
            group=grp.getgrgid(user.pw_gid).gr_name,
            login_user="dovenull" if as_root else user.pw_name,
            password=PASSWORD,
            imap=self.imap_port,
            lmtp=self.lmtp_port,
            extra=self.extra_config,
        )
        (self.home / "dovecot.conf").write_text(config)

    def _start(self):
        command = [self.program, "-F", "-c", self.home / "dovecot.conf"]
        dovecot = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        self._running.callback(dovecot.wait, 30)
        self._running.callback(dovecot.terminate)
        context = None
        if self.certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(*self.certificate)
        smtp = Controller(
            self.outbox,
            hostname=HOST,
            port=self.smtp_port,
            server_hostname=AUTHSERV_ID,
            ready_timeout=30,
            tls_context=context,
            auth_require_tls=bool(context),
            authenticator=lambda *given: AuthResult(success=given[-1].password == PASSWORD.encode(), handled=False),
        )
        smtp.start()
        self._running.callback(smtp.stop)
        deadline = time.monotonic() + 30
        while True:
            try:
                with self.mailbox():
                    return
            except ConnectionError:
                assert dovecot.poll() is None and time.monotonic() < deadline, f"Dovecot did not start: {self.folder}"
                time.sleep(0.02)

    @contextmanager
    def outage(self):
        self._running.close()
        try:
            yield
        finally:
            self._start()

    def mailbox(self, folder="INBOX"):
        """Another mail program on the same account."""
        return MailBoxUnencrypted(HOST, self.imap_port, timeout=30).login(ADDRESS, PASSWORD, folder)

    def arrive(self, text, subject="Hello", sender=None, authentic=True, headers=()):
        self.deliver(compose(text, subject, sender or self.sender, authentic, headers))

    def deliver(self, *mails, return_path="bounces@example.org"):
        with smtplib.LMTP(HOST, self.lmtp_port, local_hostname=AUTHSERV_ID, timeout=30) as lmtp:
            for mail in mails:
                lmtp.sendmail(return_path, [ADDRESS], mail)

    def sent(self):
        """(recipient, text) of each mail sent, without the line end that SMTP puts last."""
        return [
            (recipient, message.get_body(("plain",)).get_content().replace("\r\n", "\n").removesuffix("\n"))
            for envelope, message in zip(self.outbox.envelopes, self.outbox.messages(), strict=True)
            for recipient in envelope.rcpt_tos
        ]

    def folders(self):
        """Folder -> the subjects in it."""
        return {folder: [each.subject for each in found] for folder, found in self._contents().items()}

    def flags(self):
        """Subject -> its flags and keywords, in whichever folder it is."""
        everything = [each for found in self._contents().values() for each in found]
        return {each.subject: set(each.flags) - {"\\Recent"} for each in everything}

    def _contents(self):
        contents = {}
        with self.mailbox() as box:
            for folder in box.folder.list():
                box.folder.set(folder.name, readonly=True)
                contents[folder.name] = list(box.fetch(mark_seen=False, headers_only=True, bulk=True))
        return contents

    def renumber(self):
        """Lose the inbox's index, as a restore does, so that Dovecot gives out a new UIDVALIDITY and new UIDs."""
        maildir = self.home / "mail" / "Maildir"
        with self.mailbox() as box:
            old = box.folder.status("INBOX")["UIDVALIDITY"]
        for index in maildir.glob("dovecot*.index*"):
            index.unlink()
        (maildir / "dovecot-uidlist").write_text(f"3 V{old + 1000} N1\n")
