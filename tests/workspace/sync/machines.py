"""What the tests of sync have their machines do, and expect of them."""

import json
import re

from support import PAGE

LOG = "wiki/log.md"
# $FACT says which line: two runs with the same one clash.
EDIT = f'read FACT < "$OUTSIDE/fact"; sed "s/^fact $FACT$/fact $FACT by $AUTO_RUN/" {PAGE} > .new && mv .new {PAGE}'


def edits(desk, fact, slug="task", **options):
    """Run an automation whose script has EDIT. Returns the run's id."""
    (desk.outside / "fact").write_text(f"{fact}\n")
    return desk.run(slug, **options)["run"]


def offline(fleet, desk, fact, slug="task", **options):
    fleet.cut_off(desk)
    run = edits(desk, fact, slug, **options)
    fleet.reconnect(desk)
    return run


def rewrite(desk, fact, words, path=PAGE):
    """As a person does, without committing."""
    desk.put(path, re.sub(rf"(?m)^fact {fact}\b[^\r\n]*", words, desk.text(path)))


def logged(content):
    return re.findall(r"run `(\w+)`", content)


def assert_ledgers_are_true(desk, runs):
    """Each run has one entry, which links to its own output, and the state is that of the last."""
    links = re.findall(r"- Output: \[(\S+)\]\S+, run `(\w+)`", desk.text(LOG))
    assert sorted(run for _, run in links) == sorted(runs)
    assert all(run in desk.text(path) for path, run in links)
    assert len(list(desk.root.glob("outputs/*/*/*.md"))) == len(set(runs))
    for keys in json.loads(desk.text("state.json"))["automations"].values():
        assert keys["last_run_id"] in desk.text(keys["last_output"])


def history(desk):
    return [(run["run"], run["status"], run.get("decision"), run["output"]) for run in desk.json("history")]
