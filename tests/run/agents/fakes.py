"""Programs that print what the real agents would, one scripted turn per call."""

import json
import shlex
from typing import NamedTuple

from integrations.agents.streams import STREAMS
from support import ADD_FACT

from mdauto.integrations.agents.adapters import ADAPTERS

SESSION = "11111111-1111-4111-8111-111111111111"
_RECORD_AND_PLAY = """
here="$OUTSIDE/{name}"; n=$(($(ls "$here" | grep -c argv) + 1))
printf '%s\\n' "$@" > "$here/$n.argv"; env > "$here/$n.env"; cat > "$here/$n.prompt"; pwd > "$here/$n.folder"
if [ -e "$here/$n.turn" ]; then . "$here/$n.turn"; else . "$here/last.turn"; fi
"""


class Call(NamedTuple):
    argv: list
    env: dict
    prompt: str
    folder: str

    def option(self, flag):
        """Its value, whether joined by `=` or not, or None."""
        words = [word for argument in self.argv for word in argument.split("=", 1)]
        return words[words.index(flag) + 1] if flag in words else None


class Fake:
    """A turn is a piece of shell script. The last one repeats."""

    def __init__(self, desk, name):
        self.stream, self.folder = STREAMS.get(name), desk.outside / name
        self.folder.mkdir()
        desk.install(ADAPTERS[name].programs[0] if name in ADAPTERS else name, _RECORD_AND_PLAY.format(name=name))

    def will(self, *turns):
        for number, turn in enumerate(turns, len(self.calls) + 1):
            (self.folder / f"{number}.turn").write_text(turn)
        (self.folder / "last.turn").write_text(turns[-1])
        return self

    @property
    def calls(self):
        def read(number, part):
            return (self.folder / f"{number}.{part}").read_text()

        return [
            Call(
                read(n, "argv").splitlines(),
                dict(line.partition("=")[::2] for line in read(n, "env").splitlines()),
                read(n, "prompt"),
                read(n, "folder").strip(),
            )
            for n in range(1, len(list(self.folder.glob("*.folder"))) + 1)
        ]

    def works(self, does=ADD_FACT, says="Done.", *, session=SESSION, cost=None, then=""):
        ending = self.stream.finish(says)
        if cost is not None:
            ending[-1]["total_cost_usd"] = cost
        opening = self.stream.start(session) + self.stream.write("a.md")
        return "\n".join([printing(opening), does, printing(ending), then])

    def fails(self, status, message="No.", does=""):
        events, code, stderr = self.stream.api_error(status, message)
        return f"{does}\n{printing(self.stream.start(SESSION) + events)}\necho {shlex.quote(stderr)} >&2; exit {code}"

    def judges(self, verdict, reason="It is sourced.", **options):
        """Answers with the code that the prompt asks for."""
        said = json.dumps({"code": "CODE", "verdict": verdict, "reason": reason})
        code = """$(sed -n 's/^{"code": "\\([0-9a-f]*\\)".*/\\1/p' "$here/$n.prompt")"""
        return f"{{ {self.works(says=said, **{'does': ':'} | options)}\n}} | sed s/CODE/{code}/g"


def printing(events):
    return "printf '%s\\n' " + shlex.join(map(json.dumps, events))


def opencode_spends(dollars):
    """OpenCode reports its cost step by step."""
    return printing([{"type": "step_finish", "sessionID": SESSION, "part": {"reason": "tool-calls", "cost": dollars}}])
