"""What a terminal shows."""

import os
import pty
import re
import subprocess
from contextlib import suppress

from support import AUTO, PAGE, until

COLOUR = r"\x1b\[[0-9;]*3[0-8][0-9;]*m"


def on_a_terminal(desk, *args, **env):
    ours, theirs = pty.openpty()
    env = desk.env | {"TERM": "xterm", "COLUMNS": "80"} | env
    process = subprocess.Popen([AUTO, *args], cwd=desk.root, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    printed = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(ours, 65536):
            printed += chunk
    os.close(ours)
    until(lambda: process.poll() is not None)
    return printed.decode().replace("\r\n", "\n")


def without_codes(printed):
    return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", printed)


def test_a_terminal_gets_progress_colour_and_the_whole_report(desk):
    slug = "an-automation-with-a-long-name"
    report = "echo 'It saw [red]three[/red] things'; echo 'and one more'; echo; echo '<div>kept</div> &#x202e;'"
    desk.put(PAGE, "-- old\n")
    desk.automation(slug, run=f"echo '++ new' > {PAGE}; {report}")
    printed = on_a_terminal(desk, "run", slug)
    run = desk.json("history")[0]["run"]
    assert re.search(r"\d:\d\d:\d\d Running the script", without_codes(printed))
    assert f"auto undo {run}" in printed

    shown = on_a_terminal(desk, "show", run)
    assert "\x1b[31m--- old" in shown
    assert "\x1b[32m+++ new" in shown
    assert re.search(r"\[red\]three\[/red\] things *\nand one more", shown)
    assert r"<div>kept</div> \u202e" in shown

    table = without_codes(on_a_terminal(desk, "history"))
    assert re.search(rf"{run}  .*  {slug}  promoted\n  It saw", table)
    assert max(map(len, table.splitlines())) <= 80
    for args in (["run", slug], ["show", run], ["history"]):
        assert not re.search(COLOUR, on_a_terminal(desk, *args, NO_COLOR="1"))
