"""A scripted model, for the real agent programs to talk to inside a network namespace.

    python model_server.py SCRIPT.json REQUESTS.jsonl COMMAND...

brings loopback up, serves the script on PORT while COMMAND runs, and exits as COMMAND does. It refuses to run
COMMAND where there is any other way out. A script is {"status": 401}, or {"calls": [[tool, arguments], ...]}: the
calls are made one per reply, whether or not the tool is on offer, and then the model says ANSWER.
"""

import fcntl
import json
import socket
import ssl
import struct
import subprocess
import sys
import threading
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer

PORT = 8400  # the namespace is ours alone, so it is always free
LISTED, UNLISTED = "127.0.0.2:8401", "127.0.0.3:8402"  # two sites, whose visits go to the file `visits`
ANSWER = "The page is up to date."
RENEWED = "dummy-renewed-login"
UNCACHED, CACHED, OUTPUT = 70, 30, 9  # tokens, in every reply


def anthropic_events(call, key):
    if call:
        opening = {"type": "tool_use", "id": f"toolu_{key}", "name": call[0], "input": {}}
        rest = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        opening, rest = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
    used = {"input_tokens": UNCACHED, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT}
    head = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []}
    yield {"type": "message_start", "message": head | {"usage": used}}
    yield {"type": "content_block_start", "index": 0, "content_block": opening}
    yield {"type": "content_block_delta", "index": 0, "delta": rest}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": used}
    yield {"type": "message_stop"}


def openai_events(call, key):
    if call is None:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    else:
        namespace, _, name = call[0].rpartition(".")
        item = {"call_id": key, "name": name} | ({"namespace": namespace} if namespace else {})
        if isinstance(call[1], str):
            item |= {"type": "custom_tool_call", "input": call[1]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call[1])}
    used = {
        "input_tokens": UNCACHED + CACHED,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": UNCACHED + CACHED + OUTPUT,
    }
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": key, "usage": used}}


def google_events(call, key):
    said = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": ANSWER}
    used = {"promptTokenCount": UNCACHED + CACHED, "cachedContentTokenCount": CACHED, "candidatesTokenCount": OUTPUT}
    yield {
        "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [said]}}],
        "usageMetadata": used,
    }


ENDPOINTS = {"/messages": anthropic_events, "/responses": openai_events, ":streamGenerateContent": google_events}


class Model(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.server_port == PORT:
            self.send_error(404)
        else:
            self.reply(200, "text/plain", f"The page at port {self.server.server_port}.")

    def do_CONNECT(self):
        """As the person's proxy, answer for any host, with the certificate in `tls.pem`."""
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with suppress(OSError):
            context.load_cert_chain(self.server.requests.with_name("tls.pem"))
            Model(context.wrap_socket(self.connection, server_side=True), self.client_address, self.server)

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"] or 0))
        path = self.path.partition("?")[0]
        if path.endswith("/oauth/token"):
            tokens = {"access_token": RENEWED, "refresh_token": RENEWED, "expires_in": 3600, "scope": "user:inference"}
            self.reply(200, "application/json", json.dumps(tokens))
            return
        events = next((events for ending, events in ENDPOINTS.items() if path.endswith(ending)), None)
        if events is None:
            self.send_error(404)
            return
        with self.server.requests.open("a") as log:
            print(json.dumps(json.loads(request)), file=log)
        script = self.server.script
        if status := script.get("status"):
            error = {"type": "error", "error": {"type": "scripted", "code": status, "message": "The script says no."}}
            self.reply(status, "application/json", json.dumps(error))
            return
        call = script["calls"].pop(0) if script.get("calls") else None
        self.reply(200, "text/event-stream", "".join(map(server_sent, events(call, uuid.uuid4().hex))))

    def reply(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        """Stderr is the command's."""


class Server(ThreadingHTTPServer):
    def verify_request(self, *_):
        """A connection is a visit, whatever it then speaks."""
        if self.server_port != PORT:
            with self.requests.with_name("visits").open("a") as log:
                print(*self.server_address, sep=":", file=log)
        return True

    def server_bind(self):
        TCPServer.server_bind(self)  # HTTPServer's own would ask a name server for this address's name
        self.server_port = self.server_address[1]


def server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def bring_up_loopback_alone():
    get_flags, set_flags, up = 0x8913, 0x8914, 1  # SIOCGIFFLAGS, SIOCSIFFLAGS, IFF_UP
    layout = struct.Struct("16sH22x")
    with socket.socket() as handle:
        for _, name in socket.if_nameindex():
            if layout.unpack(fcntl.ioctl(handle, get_flags, layout.pack(name.encode(), 0)))[1] & up:
                sys.exit(f"{name} is up: this is not a new network namespace")
        fcntl.ioctl(handle, set_flags, layout.pack(b"lo", up))


def main(script, requests, *command):
    bring_up_loopback_alone()
    for address in (f"127.0.0.1:{PORT}", LISTED, UNLISTED):
        host, port = address.split(":")
        server = Server((host, int(port)), Model)
        server.script, server.requests = json.loads(Path(script).read_text()), Path(requests)
        threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
