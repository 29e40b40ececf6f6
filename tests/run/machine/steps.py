"""What can happen. A step takes a clone and some small numbers, and returns False if it could not be taken there.

The numbers pick among what exists then, so any list of steps can be replayed, whatever ids its runs get.
"""

import inspect
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from run.machine.world import PAGES, Order


class Kind(NamedTuple):
    take: Callable
    weight: int
    by_person: bool  # whatever it does to files and commits is the person's own doing

    @property
    def numbers(self):
        return len(inspect.signature(self.take).parameters) - 1


KINDS = {}


def step(weight, *, by_person=False):
    return lambda take: KINDS.setdefault(take.__name__, Kind(take, weight, by_person)).take


def pick(choices, number):
    return choices[number % len(choices)] if choices else None


def _word(clone, page, number):
    """Return the first word of a line. Half are the last line's, where most happens."""
    lines = [line for line in clone.lines(page) if line]
    return (pick(lines, number // 2 if number % 2 else -1) or "nothing").split()[0]


def _order(clone, does, what, where, *, meanwhile="", also="", **circumstances):
    page = pick(PAGES, what)
    to = pick([other for other in PAGES if other != page], what // 3)
    order = Order(clone, clone.branch, **circumstances)
    word = _word(clone, page, where)
    clone.world.order(order, DOES=does, PAGE=page, TO=to, WORD=word, MEANWHILE=meanwhile, ALSO=also)


def _run(clone, role, does, what, where, *, key=None, kill=None, meanwhile="", also=""):
    if not (contract := next(clone.root.glob(f"automations/{role}*.md"), None)):
        return False
    _order(clone, does, what, where, key=key, killed=bool(kill), meanwhile=meanwhile, also=also)
    return clone.auto("run", contract.stem, *(["--key", key] if key else []), kill=kill)[0] != 2


def _change(number):
    return pick(("append", "edit", "move"), number)


# Runs


@step(7)
def append(clone, page):
    return _run(clone, "free", "append", page, 0)


@step(5)
def edit(clone, page, line):
    return _run(clone, "free", "edit", page, line)


@step(5)
def move(clone, page, line):
    return _run(clone, "free", "move", page, line)


@step(5)
def count(clone):
    return _run(clone, "count", "count", 0, 0)


@step(2)
def fail(clone, role):
    return _run(clone, pick(("free", "hourly"), role), "fail", 0, 0)


@step(7)
def hold(clone, does, page, line):
    return _run(clone, "asks", _change(does), page, line)


@step(4)
def keyed(clone, key, page):
    return _run(clone, "free", "append", page, 0, key=f"key-{key % 2}")


@step(3)
def type_during_run(clone, does, page, line):
    """The person adds to the very line that the run works on."""
    path, word = pick(PAGES, page), clone.world.new_word()
    typing = f'change "/^$WORD\\b/s/$/ {word}/" "{clone.root / path}" && grep -q {word} "{clone.root / path}"'
    typed = clone.world.outside / word
    is_taken = _run(clone, "free", _change(does), page, line, meanwhile=f'{typing} && : > "{typed}"')
    clone.world.typed |= {word} if typed.exists() else set()
    return is_taken


@step(8)
def tick(clone, wait, does, page):
    world = clone.world
    world.now += timedelta(hours=pick((0, 0, 1, 24), wait))
    if world.now.minute > 55:  # so that the slot is beyond doubt
        world.now += timedelta(minutes=5)
    _order(clone, _change(does), page, 0, slot=world.now.replace(minute=0, second=0))
    return clone.auto("tick")[0] == 0


# Sources


@step(6, by_person=True)
def drop_item(clone):
    clone.world.drop_item(clone.desk)
    return True


@step(10)
def take_items(clone, how, page):
    how = pick(("", "", "hold", "hold", "leave", "fail"), how)
    return _run(clone, "takes", "fail" if how == "fail" else "append", page, 0, also=how)


@step(3)
def kill_taker(clone, page, tens, ones):
    effect = 1 + (tens * 12 + ones) % (144 if clone.world.fleet else 96)
    _run(clone, "takes", "append", page, 0, kill=(effect, True))
    return any(": exit -9" in said for said in clone.world.said)


# Decisions and upkeep


def _decide(clone, verb, number, kill=None):
    fates = ("promoted", "accepted") if verb == "undo" else ("held",)
    runs = clone.sight.head.runs
    run = pick([run for run in reversed(clone.world.runs) if run in runs and runs[run]["fate"] in fates][:4], number)
    if run is None:
        return False
    code = clone.auto(verb, run, kill=kill)[0]
    if code == 0:
        decision = {"undo": "undone"}.get(verb, f"{verb}ed")
        assert decision == clone.tree("HEAD").runs[run]["fate"], f"{verb} reported a success that is not there"
    return code <= 0


@step(6)
def accept(clone, run):
    return _decide(clone, "accept", run)


@step(4)
def reject(clone, run):
    return _decide(clone, "reject", run)


@step(5)
def undo(clone, run):
    return _decide(clone, "undo", run)


@step(3)
def prune(clone):
    clone.world.now += timedelta(days=2)
    return clone.auto("prune", "--older-than", "1h")[0] == 0


@step(5)
def kill(clone, what, page, tens, ones):
    """Kill a command at one of its side effects. If its lander dies too, the next command has to mend that."""
    spares_lander = what // 5 % 2
    effect = 1 + (tens * 12 + ones) % (144 if clone.world.fleet else 72)
    if what % 5 < 3:
        _run(clone, "free", _change(what % 5), page, page // 3, kill=(effect, spares_lander))
    else:
        _decide(clone, pick(("accept", "undo"), what), page, kill=(1 + effect // 2, spares_lander))
    was_killed = any(": exit -9" in said for said in clone.world.said)
    if was_killed and not spares_lander:
        clone.auto("index")
    return was_killed


# A person's writing


def _save(clone, page, lines):
    clone.desk.put(page, "".join(f"{line}\n" for line in lines))
    return True


@step(8, by_person=True)
def draft(clone, page, where):
    lines = clone.lines(page := pick(PAGES, page))
    lines.insert(where // 2 if where % 2 else len(lines), clone.world.new_word())
    return _save(clone, page, lines)


@step(3, by_person=True)
def reword(clone, page, line):
    word, new = _word(clone, page := pick(PAGES, page), line), clone.world.new_word()
    lines = [f"{each} {new}" if word in each.split() else each for each in clone.lines(page)]
    return lines != clone.lines(page) and _save(clone, page, lines)


@step(2, by_person=True)
def delete_line(clone, page, line):
    word = _word(clone, page := pick(PAGES, page), line)
    lines = [each for each in clone.lines(page) if word not in each.split()]
    return lines != clone.lines(page) and _save(clone, page, lines)


@step(1, by_person=True)
def untracked_file(clone):
    word = clone.world.new_word()
    return _save(clone, f"wiki/loose-{word[4:]}.md", [word])


@step(2, by_person=True)
def stage(clone, page):
    return clone.git("add", pick(PAGES, page))


@step(5, by_person=True)
def commit(clone, only_staged=1):
    return (only_staged % 4 == 0 or clone.git("add", "--all")) and clone.git("commit", "--message=Write")


@step(2, by_person=True)
def change_contract(clone, removes):
    """Remove or rename the contract whose runs are held, or bring it back."""
    if not (contract := next(clone.root.glob("automations/asks*.md"), None)):
        clone.desk.put("automations/asks.md", clone.world.first_commit.files["automations/asks.md"])
    elif removes % 3 == 0:
        contract.unlink()
    else:
        contract.rename(contract.with_stem("asks-too" if contract.stem == "asks" else "asks"))
    return clone.git("add", "automations") and clone.git("commit", "--message=Contract", "--", "automations")


# A person's git


def _has_history(clone, depth):
    """Whether the branch can lose this many commits and keep the workspace."""
    return clone.git("cat-file", "-e", f"HEAD~{depth}:automations/free.md")


def _or_abort(clone, undoing, *args):
    if not (has_worked := clone.git(*args)):
        clone.git(undoing, "--abort")
    return has_worked


@step(3, by_person=True)
def revert(clone, back):
    back = pick((0, 0, 1), back)
    return _has_history(clone, back + 1) and _or_abort(clone, "revert", "revert", "--no-edit", f"HEAD~{back}")


@step(3, by_person=True)
def reset(clone, mode, back):
    mode, back = pick(("--hard", "--keep", "--mixed", "--soft"), mode), 1 + back % 2
    return _has_history(clone, back) and clone.git("reset", mode, f"HEAD~{back}")


@step(3, by_person=True)
def amend(clone):
    return _has_history(clone, 1) and clone.git("commit", "--all", "--amend", "--no-edit")


@step(2, by_person=True)
def squash(clone, back):
    back = 2 + back % 3
    is_reset = _has_history(clone, back) and clone.git("reset", "--soft", f"HEAD~{back}")
    return is_reset and clone.git("commit", "--allow-empty", "--message=Squash")


@step(1, by_person=True)
def gc(clone):
    return clone.git("reflog", "expire", "--expire-unreachable=now", "--all") and clone.git("gc", "--prune=now")


@step(3, by_person=True)
def leave(clone, how):
    """Leave the branch, or make git busy: runs then land elsewhere, or are left pending."""
    if clone.branch != "main" or clone.is_bisecting:
        return False
    ways = (("switch", "--detach"), ("bisect", "start"), ("switch", "side"))
    return clone.git(*pick(ways, how)) or clone.git("switch", "--create", "side")


@step(7, by_person=True)
def come_back(clone):
    if clone.is_bisecting:
        return clone.git("bisect", "reset", "HEAD")
    return clone.branch != "main" and (clone.git("switch", "main") or (commit(clone) and clone.git("switch", "main")))


# Two machines


@step(3, by_person=True)
def pull_rebase(clone):
    if not clone.world.fleet or clone.branch != "main" or clone.is_bisecting:
        return False
    commit(clone)
    return _or_abort(clone, "rebase", "pull", "--rebase")


@step(2, by_person=True)
def push(clone):
    return bool(clone.world.fleet) and clone.git("push", "origin", "main")


@step(4, by_person=True)
def go_offline_or_back(clone):
    if fleet := clone.world.fleet:
        (fleet.cut_off if clone.is_online else fleet.reconnect)(clone.desk)
        clone.is_online = not clone.is_online
    return bool(fleet)
