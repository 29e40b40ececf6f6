"""Reading a test mailbox, and writing mail by hand."""

import json
import re
import socket
import socketserver
import threading
from contextlib import contextmanager

import pytest
from integrations.channels.mail_service import HOST

from mdauto.integrations.channels import open_channel
from mdauto.integrations.channels.protocol import ChannelError

ALL_MAIL = 'namespace inbox {\n mailbox "All Mail" {\n auto = create\n special_use = \\All\n }\n}'
PASS = "mx.example.org; dmarc=pass header.from=example.org"
FAIL = "mx.example.org; dmarc=fail header.from=example.org"


class Reader:
    """A channel whose cursor and refs pass through JSON, as the engine stores them."""

    def __init__(self, service, **settings):
        self.service = service
        self.channel = open_channel("mail", service.settings | settings, service.secrets.__getitem__)
        self.cursor = None
        assert self.poll() == []

    def poll(self):
        polled = self.channel.poll(self.cursor)
        self.cursor, self.has_more = json.loads(json.dumps(polled.cursor)), polled.has_more
        return list(polled.items)

    def receive(self, mail, **options):
        self.service.deliver(mail, **options)
        (item,) = self.poll()
        json.dumps(item, ensure_ascii=False).encode()
        return item

    def act(self, action, item, **arguments):
        self.channel.act(action, json.loads(json.dumps(item.ref)), arguments)

    def refusal(self, action, item, **arguments):
        with pytest.raises(ChannelError) as raised:
            self.act(action, item, **arguments)
        return raised.value


def raw(*headers, body=b"text", sender="ci@example.org"):
    lines = [each if isinstance(each, bytes) else each.encode() for each in (*headers, f"From: {sender}")]
    return b"\r\n".join([*lines, b"", body, b""])


def verdicts(*values):
    return [f"Authentication-Results: {value}" for value in values]


@contextmanager
def stand_in(service, capabilities):
    """Dovecot with other capabilities. It takes X-GM-LABELS itself, and yields each with the folder then selected."""
    stored = []

    class Relay(socketserver.StreamRequestHandler):
        def handle(self):
            with socket.create_connection((HOST, service.imap_port), 30) as dovecot, dovecot.makefile("rb") as answers:
                self.wfile.write(answers.readline())
                folder = None
                for line in self.rfile:
                    tag, command = line.decode().strip().split(" ", 1)
                    if command.startswith(("SELECT", "EXAMINE")):
                        folder = command
                    if command == "CAPABILITY":
                        self.wfile.write(f"* CAPABILITY IMAP4rev1 {capabilities}\r\n{tag} OK Success\r\n".encode())
                    elif labels := re.fullmatch(r"UID STORE \d+ ([+-]X-GM-LABELS \(.*\))", command):
                        stored.append((folder, labels[1]))
                        self.wfile.write(f"{tag} OK Success\r\n".encode())
                    else:
                        dovecot.sendall(line)
                        whole = []
                        for answer in answers:
                            whole.append(answer)
                            if answer.startswith(f"{tag} ".encode()):
                                break
                        self.wfile.write(b"".join(whole))

    with socketserver.TCPServer((HOST, 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield Reader(service, imap=f"{HOST}:{server.server_address[1]}"), stored
        finally:
            server.shutdown()
