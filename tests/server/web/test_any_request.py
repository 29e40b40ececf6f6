"""Schemathesis against the real server. FUZZ_EXAMPLES makes the run longer.

It can start only the script approved here: whatever it writes is unapproved, and no agent is on the server's PATH.
"""

import os
import subprocess
import sys
from pathlib import Path

from support import ADD_FACT

# Each stands for something that exists, so that requests get past the 404.
KNOWN = """
[dictionaries]
slugs = {{ values = ["task", "rule", "broken"] }}
runs = {{ values = ["{run}"] }}
channels = {{ values = ["deploy", "pushes"] }}

[parameters]
"path.slug" = {{ dictionary = "slugs", probability = 0.7 }}
"query.slug" = {{ dictionary = "slugs", probability = 0.5 }}
"body.slug" = {{ dictionary = "slugs", probability = 0.5 }}
"path.run" = {{ dictionary = "runs", probability = 0.7 }}
"path.channel" = {{ dictionary = "channels", probability = 0.7 }}

[[operations]]
include-operation-id = "delete_automation"
parameters = {{ "path.slug" = "release-watch" }}
"""


def test_no_request_is_answered_with_a_server_error(desk, serve, approve):
    hook = {"secret": "HOOK_SECRET"}
    desk.settings(channels={"deploy": {"webhook": hook}, "pushes": {"webhook": hook | {"style": "github"}}})
    desk.automation(run=ADD_FACT)
    desk.automation("rule", body="", triggers=[{"event": "deploy"}], actions=[{"run": "task"}])
    desk.automation("broken", shedule="daily")
    approve()
    (desk.outside / "schemathesis.toml").write_text(KNOWN.format(run=desk.run()["run"]))
    server = serve(env={"HOOK_SECRET": "a secret for the test"})
    examples = os.environ.get("FUZZ_EXAMPLES")
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {server.secret}", "--checks", "not_a_server_error"),
        *("--seed", "1", "--max-examples", examples or "5", "--suppress-health-check", "all"),
        *("--phases", "examples,coverage,fuzzing,stateful" if examples else "examples,fuzzing"),
        *("--max-redirects", "0", "--request-timeout", "120", "--no-color"),
    ]
    fuzzed = subprocess.run(command, cwd=desk.outside, env=desk.env, capture_output=True, text=True)
    print(fuzzed.stdout, fuzzed.stderr)
    assert (fuzzed.returncode, " generated, " in fuzzed.stdout) == (0, True)
    assert server.admin.get("/v1/automations/task").status_code == 200
    assert "Traceback" not in server.end()


def test_text_that_utf8_cannot_hold_is_refused_or_kept(desk, serve):
    desk.automation(run="echo hello")
    admin = serve().admin
    for path, body, status in (
        ("automations", rb'{"slug": "odd", "text": "---\n---\n\ud800"}', 422),
        ("automations", rb'{"slug": "\ud800", "text": ""}', 400),
        ("automations", b'{"slug": "\xff"}', 400),
        ("automations/task/pause", rb'{"reason": "\ud800"}', 204),
        ("runs", rb'{"slug": "\ud800"}', 404),
        ("runs", rb'{"slug": "task", "\ud800": 1}', 422),
        ("events", rb'{"name": "odd", "fields": {"\ud800": "\udfff"}}', 202),
        ("events", b'{"name": "odd", "fields": {"size": NaN}}', 400),
        ("events", b"[" * 100_000, 400),
    ):
        answer = admin.post(f"/v1/{path}", content=body, headers={"Content-Type": "application/json"})
        assert answer.status_code == status, body[:80]
    assert {admin.get(f"/v1/{path}").status_code for path in ("automations/task", "events", "audit")} == {200}
