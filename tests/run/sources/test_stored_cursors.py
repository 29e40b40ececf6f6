"""What release 0.1.0 had taken is not handed on again. Its cursors are written here as it wrote them."""

import hashlib
import json

import pytest
from scheduling.clockwork import clone_of, feb, tick, trusted

RUN = "0123456789ab"
OUTPUT = f"""---
version: 1
run: '{RUN}'
slug: task
agent: script
status: no-op
attempts: 1
started: '{feb(1)}'
sources: abc
---
"""


def feed(*names):
    days = {"old": "01 Jan", "new": "02 Feb"}
    items = (f"<item><guid>{name}</guid><pubDate>{days[name]} 2027 00:00:00 GMT</pubDate></item>" for name in names)
    return f'<rss version="2.0"><channel>{"".join(items)}</channel></rss>'


@pytest.mark.parametrize("has_cursor", [True, False], ids=["where it ran", "on another machine"])
def test_only_what_is_new_since_the_upgrade_is_handed_on(desk, make_desk, site, has_cursor):
    url, page = site.serve(feed("old", "new")), site.serve("<html><p>Low  tide</p>", "text/html", path="/page")
    desk.put("raw/old.md", "old\n")
    script, sources = 'cp "$AUTO_CONTEXT" "$OUTSIDE/context.json"', ["raw/", url, *[page] * has_cursor]
    trusted(desk, when="sources-changed", sources=sources, run=script)
    desk.put("outputs/2027-02-01/task/script.md", OUTPUT)
    desk.commit(f"task: no-op\n\nAuto-Run: {RUN}")
    cursor = {
        "raw/": {"kind": "files", "files": {"raw/old.md": hashlib.sha256(b"old\n").hexdigest()[:20] + " 4 1 1"}},
        url: {"kind": "feed", "entries": [hashlib.sha256(b'"old"').hexdigest()[:16] + "0" * 16]},
        page: {"kind": "page", "digest": "of another reader's lines", "lines": ["Low tide"]},
    }
    if has_cursor:
        desk.put(f".git/auto/cursors/task/{RUN}.json", json.dumps(cursor))
    desk.put("raw/new.md", "new\n")
    desk.commit()
    desk.run(at=feb(3))
    files, entries = json.loads((desk.outside / "context.json").read_text())["changes"]
    assert (files["added"], [entry["id"] for entry in entries["new"]]) == (["raw/new.md"], ["new"])
    clone = clone_of(desk, make_desk)
    clone.env["AUTO_TRUST"] = "committed"
    assert (tick(clone, feb(4)), clone.json("history", "--all")[0]["attempts"]) == (["no-op"], 0)
