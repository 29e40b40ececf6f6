"""Finding out, without starting it, whether a program's `#!` line can be followed."""

import os
import shutil

from mdauto import markup

_HEAD_BYTES = 256
_MAX_DEPTH = 4  # an interpreter may be a script too


def problem(program: str, path: str | None) -> str | None:
    """Return why a program cannot start with this PATH, as a clause, or None if nothing shows that it cannot."""
    for _ in range(_MAX_DEPTH):
        try:
            with open(program, "rb") as stream:
                head = stream.read(_HEAD_BYTES)
        except OSError:  # one may be allowed to run what one cannot read
            return None
        if not head.startswith(b"#!"):
            return None if b"\0" in head else f"{program} is neither a binary nor a script that starts with `#!`"
        line = os.fsdecode(head[2:].partition(b"\n")[0])
        name, *arguments = [word for word in line.replace("\t", " ").split(" ") if word] or [""]
        if os.path.basename(name) == "env" and os.path.exists(name):
            arguments = arguments[arguments[:1] == ["-S"] :]
            if not arguments or arguments[0].startswith("-") or set(arguments[0]) & set("=$'\""):
                return None  # only env itself can tell what it would start
            name = arguments[0]
        if not (found := shutil.which(name, path=path)):
            if name.endswith("\r"):
                return f"{program} has Windows line ends"
            return f"{program} needs {markup.spelt(name)}, which is {'missing' if '/' in name else 'not on PATH'}"
        program = found
    return None
