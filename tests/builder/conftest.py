import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from mdauto.builder.quality import POINTS
from mdauto.errors import AutoError
from mdauto.integrations.process import sandbox

CONTRACT = """---
schedule: daily
run: sh scripts/prices.sh
sources: [data/prices.txt]
wiki_targets: [wiki/prices.md]
success: Each price is on wiki/prices.md.
{keys}---
"""
SOUND = """[ -f data/prices.txt ] || { echo "data/prices.txt is missing" >&2; exit 1; }
grep '^[a-z]* [0-9]*$' data/prices.txt > wiki/prices.md
echo "$AUTO_DATE: $(wc -l < wiki/prices.md) prices"
"""
RUNBOOK = "# Prices\n\n" + "It copies each price to the page. If it fails, look at data/prices.txt first.\n" * 2


class Model:
    """A script of replies, by task. By default it builds a sound automation at once."""

    script = SOUND

    def __init__(self, desk):
        self.desk = desk
        command = [sys.executable, "-IS", str(Path(__file__).with_name("scripted_agent.py")), str(desk.outside)]
        desk.put("data/prices.txt", "tea 3\njam 5\n")
        self.settings = {"agents": {"scripted": {"command": command}}}
        desk.settings(**self.settings)
        self.replies = {}
        self.says(
            plan=[{"slug": "prices", "plan": "A script.", "questions": []}],
            draft=[self.draft()],
            fix=[{}],
            review=[self.review()],
            quiet_day=[self.day({"data/prices.txt": ""})],
            source_down=[self.day({"data/prices.txt": None})],
            bad_data=[self.day({"data/prices.txt": "tea 3\n<html>\n"}, lacks=["<html>"])],
            twice=[self.day({})],
        )

    def says(self, **replies):
        self.replies |= {task.replace("_", "-"): each for task, each in replies.items()}
        (self.desk.outside / "replies.json").write_text(json.dumps(self.replies))

    @staticmethod
    def draft(script=SOUND, keys="", also=None, **said):
        contract = CONTRACT.format(keys=keys)
        files = {"automations/prices.md": contract, "scripts/prices.sh": script, "wiki/runbooks/prices.md": RUNBOOK}
        return {"write": files | (also or {}), **said}

    @staticmethod
    def day(files, **more):
        return {"scenarios": [{"name": "a day", "files": files, **more}]}

    @staticmethod
    def review(**verdicts):
        return {"points": {name: {"verdict": verdicts.get(name, "pass"), "reason": "Read."} for name in POINTS}}

    def calls(self):
        file = self.desk.outside / "calls"
        return file.read_text().split() if file.exists() else []

    def prompt(self, task):
        return (self.desk.outside / f"prompt-{task}").read_text()


@pytest.fixture(scope="session")
def sandbox_problem():
    try:
        sandbox.working(narrows=True)
    except AutoError as error:
        return error.message


@pytest.fixture
def model(desk, sandbox_problem):
    if sandbox_problem:
        pytest.skip(sandbox_problem)
    return Model(desk)


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.hits += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"live 9\n")

        def log_message(self, *_):
            return

    served = HTTPServer(("127.0.0.1", 0), Handler)
    served.hits, served.url = 0, f"http://127.0.0.1:{served.server_port}/prices"
    threading.Thread(target=served.serve_forever, args=(0.02,), daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()
