"""Real clones, a clock, and what can be known about them from git, the files and the scripts' own trace.

Every word on a page is unique: `mine7` is a person's, and `by<id>` a run's. So a count says what was lost or doubled.
"""

import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from itertools import count
from pathlib import Path

import yaml
from support import Desk
from workspace.sync.fleet import Fleet

PAGES = ("wiki/a.md", "wiki/days/b.md", "wiki/days/note.md")  # the last starts as no file
LEDGERS = ("wiki/log.md", "wiki/index.md")
WORD = re.compile(r"\b(?:mine\d+|by[0-9a-f]{12})\b")
CONTRACTS = {"hourly": {"schedule": "hourly"}, "free": {}, "asks": {"approval": "ask"}, "count": {}}
BATCH = 2
# A second page gets its run held.
CONTRACTS["takes"] = {"when": "sources-changed", "sources": ["raw/*"], "batch": BATCH, "promote": {"max_pages": 1}}
SCRIPT = r"""
. "$OUTSIDE/order"
line=$(grep -s -m1 -w "$WORD" "$PAGE") || case $DOES in edit | move) DOES=append ;; esac
seen=$(sed -n 's/.*"counted": "\(.*\)".*/\1/p' "$AUTO_CONTEXT")
items=$(awk -F'"' '/^      "/ {list = $2}
  /^        "raw/ && list != "items" {printf "%s:%s ", list, $2}' "$AUTO_CONTEXT")
echo "$ORDER|$AUTO_RUN|$AUTO_SLUG|$DOES|$line|$seen|$items|$ALSO" >> "$OUTSIDE/trace"
case $ALSO in
  hold) echo Held. > "wiki/extra-$AUTO_RUN.md" ;;
  leave) first=${items%% *}; echo "{\"left\": [${first:+\"${first#*:}\"}]}" > "$AUTO_RESULT" ;;
esac
change() { sed "$1" "$2" > "$OUTSIDE/page" && cat "$OUTSIDE/page" > "$2"; }
case $DOES in
  append | fail) echo "by$AUTO_RUN" >> "$PAGE" ;;
  edit) change "s/^$line\$/& by$AUTO_RUN/" "$PAGE" ;;
  move) change "/^$line\$/d" "$PAGE"; printf '%s\n' "$line" "by$AUTO_RUN" >> "$TO" ;;
  count) echo "{\"memory\": {\"counted\": \"$AUTO_RUN\"}}" > "$AUTO_RESULT" ;;
esac
eval "$MEANWHILE"
echo Done.
[ "$DOES" != fail ]
"""


class Forks:
    """The client of forks.py."""

    def __enter__(self):
        here = Path(__file__)
        self._process = subprocess.Popen(
            [sys.executable, here.with_name("forks.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PYTHONPATH": str(here.parents[2]), "TZ": "UTC", "LC_ALL": "C.UTF-8"},
            text=True,
        )
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def ask(self, **order):
        print(json.dumps(order), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


@cache
def _frontmatter(text):
    return yaml.load(text.split("---\n")[1], yaml.CSafeLoader)


@dataclass
class Tree:
    """The files of a commit, of git's index, or on disk."""

    files: dict

    @cached_property
    def words(self):
        pages = (text for path, text in self.files.items() if path.startswith("wiki/") and path not in LEDGERS)
        return Counter(WORD.findall("\n".join(pages)))

    @cached_property
    def receipts(self):
        return [_frontmatter(text) for path, text in self.files.items() if re.fullmatch(r"outputs/.+/.+\.md", path)]

    @cached_property
    def runs(self):
        """Each run's receipt, with its `fate` and the pages that it left `uncommitted`."""
        found = {each["run"]: each | {"fate": each["status"]} for each in self.receipts}
        for decision in ("rejected", "accepted", "undone"):
            for said in (json.loads(text) for path, text in self.files.items() if path.endswith(f".{decision}.json")):
                if run := found.get(said["run"]):
                    run["fate"], run["uncommitted"] = decision, run.get("uncommitted") or said.get("uncommitted")
        return found


@dataclass
class Sight:
    """A clone at one moment. `shown` has mdauto's own audit, inbox and history."""

    branch: str | None
    head: Tree
    staged: Tree
    disk: Tree
    shown: dict

    def in_inbox(self, code):
        return {item["run"] for item in self.shown["inbox"] if item["code"] == code}


@dataclass
class Order:
    """The circumstances in which a step let runs start."""

    clone: "Clone"
    branch: str | None
    key: str | None = None
    slot: datetime | None = None
    killed: bool = False


@dataclass
class Run:
    """What a script says that it did."""

    order: Order
    id: str
    slug: str
    does: str
    line: str  # that it edited or moved
    seen: str  # the run whose memory it got
    items: str  # as `added:PATH` or `removed:PATH`
    also: str

    @property
    def handed(self):
        return [item.partition(":")[2] for item in self.items.split()]

    @property
    def kept(self):
        return set() if self.does == "fail" else set(self.handed[self.also == "leave" :])

    @property
    def word(self):
        return f"by{self.id}"


class Clone:
    def __init__(self, world, desk):
        self.world, self.desk, self.root = world, desk, desk.root
        self.is_online, self.sight = True, None

    def git(self, *args):
        """Run git as the person, and return whether it worked."""
        return self._git(*args).returncode == 0

    def _git(self, *args):
        person = {"NAME": "Owner", "EMAIL": "owner@example.invalid", "DATE": self.world.now.isoformat()}
        env = {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER") for part, value in person.items()}
        return subprocess.run(["git", *args], cwd=self.root, env=self.desk.env | env, capture_output=True, text=True)

    def auto(self, *args, kill=None):
        """Run a command, and return its exit code and what it printed."""
        self.world.now += timedelta(seconds=10)
        env = self.desk.env | {"AUTO_NOW": self.world.now.isoformat()}
        code, out, err = self.world.forks.ask(args=args, cwd=str(self.root), env=env, kill=kill)
        if args:
            self.world.said.append(f"$ auto {' '.join(args)}: exit {code}\n{out}{err}")
        assert "Traceback" not in err, err
        assert code >= 0 or kill, f"it ended by signal {-code}"
        return code, out

    def tree(self, *which, git_dir=".git"):
        files = {}
        for row in self._git("--git-dir", git_dir, "grep", "-z", "-e", "", *which).stdout.splitlines(keepends=True):
            name, _, line = row.partition("\0")
            files.setdefault(name.rpartition(":")[2], []).append(line)
        return Tree({path: "".join(lines) for path, lines in files.items()})

    def lines(self, page):
        return (self.root / page).read_text().splitlines() if (self.root / page).exists() else []

    @property
    def branch(self):
        return (self.root / ".git/HEAD").read_text().strip().partition("refs/heads/")[2] or None

    @property
    def is_bisecting(self):
        return (self.root / ".git/BISECT_LOG").exists()

    def look(self):
        files = (*self.root.glob("wiki/**/*.md"), *self.root.glob("state.json"))
        disk = Tree({file.relative_to(self.root).as_posix(): file.read_text() for file in files})
        head, last = self.tree("HEAD"), self.sight
        is_as_before = last and not self.world.said and (last.branch, last.head) == (self.branch, head)
        shown = last.shown if is_as_before else json.loads(self.auto()[1])
        self.sight = Sight(self.branch, head, self.tree("--cached", "--", "wiki"), disk, shown)


@dataclass
class World:
    """One clone with no remote, or two that sync."""

    folder: Path
    size: int
    forks: Forks
    now: datetime = datetime(2031, 3, 3, 9, 5, tzinfo=UTC)
    orders: list = field(default_factory=list)
    runs: dict = field(default_factory=dict)
    said: list = field(default_factory=list)  # by the commands of this step
    typed: set = field(default_factory=set)  # by the person while those ran

    def __post_init__(self):
        self._numbers, folders = count(), (self.folder / str(number) for number in count())

        def make_desk(**options):
            return Desk(next(folders), **options)

        self.fleet = Fleet(make_desk, self.folder / "remote.git") if self.size > 1 else None
        first = self.fleet.first if self.fleet else make_desk(commit=False)
        self.outside = first.outside
        (first.root / "wiki/topic.md").unlink()
        first.put("wiki/days/.keep", "")
        for page in PAGES[:2]:
            first.put(page, "".join(f"{self.new_word()}\n" for _ in range(5)))
        for _ in range(BATCH + 1):
            self.drop_item(first)
        for slug, keys in CONTRACTS.items():
            common = {
                "run": SCRIPT,
                "wiki_targets": [*PAGES, "wiki/extra-*"],
                "timeout": "1h",
                "retries": 0,
                "sandbox": False,
            }
            first.automation(slug, commit=False, **common, **keys)
        first.settings(timezone="UTC", after_wiki_change=[], **({"sync": {"remote": "origin"}} if self.fleet else {}))
        self.clones = [Clone(self, desk) for desk in (first, *(self.fleet.clone() for _ in range(self.size - 1)))]
        if self.fleet:  # one of the two can pull without a conflict in the ledgers, and neither needs the starters
            assert self.clones[0].auto("init", "--merge-driver")[0] == 0, self.said
            assert self.clones[0].git("clean", "-d", "--force") and self.clones[0].git("reset", "--hard")
        self.order(None, DOES="nothing", PAGE=PAGES[0], WORD="nothing")  # for the test runs of approval
        for clone in self.clones:
            assert clone.auto("approve", "hourly", "--yes")[0] == 0, self.said
            clone.look()
        (self.outside / "trace").write_text("")
        self.first_commit, self.remote = self.clones[0].sight.head, self._remote()

    def new_word(self):
        return f"mine{next(self._numbers)}"

    def drop_item(self, desk):
        desk.put(f"raw/item{next(self._numbers)}.md", "To be taken.\n")

    def order(self, order, **variables):
        """Say what the next scripts do."""
        variables = {"ORDER": len(self.orders), "TO": "", "ALSO": "", "MEANWHILE": "", **variables}
        self.orders.append(order)
        (self.outside / "order").write_text("".join(f"{k}={shlex.quote(str(v))}\n" for k, v in variables.items()))

    def look(self, clone):
        """Take in what a step has done, and return the runs that it started."""
        rows = [row.split("|") for row in (self.outside / "trace").read_text().splitlines()]
        started = [Run(self.orders[int(order)], *rest) for order, *rest in rows[len(self.runs) :]]
        for run in started:
            assert run.id not in self.runs, f"{run.id} was executed twice"
            self.runs[run.id] = run
        clone.look()
        self.remote = self._remote()
        return started

    def _remote(self):
        return self.clones[0].tree("main", git_dir=str(self.fleet.remote)) if self.fleet else Tree({})
