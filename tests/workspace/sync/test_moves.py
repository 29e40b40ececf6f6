"""A run moves a line that the remote does not have."""

from support import PAGE, TOPIC
from workspace.sync.machines import history

INBOX = "wiki/inbox.md"


def test_moving_an_unpushed_line_neither_copies_loses_nor_publishes_it(fleet):
    laptop = fleet.first
    laptop.put(INBOX, "# Inbox\n")
    moves = f"grep '^- ' {INBOX} >> {PAGE}; sed -i '/^- /d' {INBOX}"
    laptop.automation(run=moves, wiki_targets=["wiki/"], drafts="public")  # so that it lands here
    fleet.clone()
    laptop.put(INBOX, "# Inbox\n- my secret\n")
    laptop.commit()
    fleet.cut_off(laptop)
    run = laptop.run()["run"]
    laptop.commit("On top of the run")
    fleet.reconnect(laptop)

    laptop.auto("sync")
    assert history(laptop)[0][:3] == (run, "held", None)
    assert (laptop.text(INBOX), laptop.text(PAGE)) == ("# Inbox\n- my secret\n", TOPIC)
    laptop.auto("accept", run)
    assert (laptop.text(INBOX), laptop.text(PAGE)) == ("# Inbox\n", f"{TOPIC}- my secret\n")
    assert "my secret" not in fleet.git("log", "--patch", "--all")
