"""What must hold after each step. What is expected comes from git and the trace, and never from mdauto's code."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from run.machine.world import BATCH, WORD, Clone, Sight, Tree, World

INVARIANTS = []
invariant = INVARIANTS.append


class Change(NamedTuple):
    """One step, as seen from outside."""

    kind: str
    by_person: bool
    clone: Clone
    before: Sight
    after: Sight
    remote_before: Tree
    started: list


@dataclass
class Model:
    """What people have done, which is all that can excuse a word or a run."""

    world: World
    committed: set = field(default_factory=set)  # words
    staged: set = field(default_factory=set)
    removed: set = field(default_factory=set)  # words that a person took away, or put back, with an editor or git
    dropped: set = field(default_factory=set)  # runs whose commit a person took off a branch
    pruned: dict = field(default_factory=dict)
    landed: dict = field(default_factory=dict)  # the branches that each run was seen on

    def __post_init__(self):
        self.committed |= set(self.world.first_commit.words)

    def learn(self, change):
        before, after = change.before, change.after
        for run in after.head.runs:
            self.landed.setdefault(run, set()).add(after.branch)
        gone = {run: receipt for run, receipt in before.head.runs.items() if run not in after.head.runs}
        if change.kind == "prune":
            # It lands the pending runs and brings in the remote's first, which may be old enough to go at once.
            just_before = change.clone.tree("HEAD~").runs
            known = self.landed.keys() - (change.remote_before.runs.keys() - before.head.runs.keys())
            gone |= {run: each for run, each in just_before.items() if run not in {*after.head.runs, *known}}
            self.pruned |= gone | {
                run: receipt for run, receipt in change.remote_before.runs.items() if run not in self.world.remote.runs
            }
        if not change.by_person:
            return
        self.committed |= set(after.head.words)
        self.staged |= set(after.staged.words)
        if before.branch == after.branch:
            self.dropped |= gone.keys()
            self.removed |= {*(before.disk.words - after.disk.words), *(before.head.words - after.head.words)}
        else:  # on the way, they may have committed
            self.committed |= set(change.clone.tree("HEAD@{1}").words)
        self.removed |= {run.word for run in self.world.runs.values() if _misplaced(self, run, change.clone)}

    def movers(self, word):
        return sum(run.does == "move" and word in run.line.split() for run in self.world.runs.values())


@invariant
def a_persons_words_stay(model, change):
    if change.by_person:
        return
    before, after = change.before, change.after
    # Another machine's removal may arrive. The words of a pruned run are as good as the person's.
    undone = {f"by{run}" for run, receipt in model.world.remote.runs.items() if receipt["fate"] == "undone"}
    excused = model.removed | undone if model.world.fleet else set()
    for place in ("disk", "staged", "head"):
        was, now = getattr(before, place).words, getattr(after, place).words
        for word in {*was, *(model.world.typed if place == "disk" else ())} - excused:
            if word.startswith("mine") or (word[2:] in model.pruned and word[2:] not in before.head.runs):
                assert now[word], f"{word} is gone from {place}"
                is_copied = now[word] > max(was[word], 1) and model.movers(word) < 2
                assert not is_copied, f"{word} is {now[word]} times in {place}"


@invariant
def nothing_is_committed_for_them(model, change):
    for tree, allowed, what in (
        (change.after.head, model.committed, "committed"),
        (model.world.remote, model.committed, "pushed"),
        (change.after.staged, model.committed | model.staged, "staged"),
    ):
        for path, text in tree.files.items():
            theirs = {word for word in WORD.findall(text) if word.startswith("mine")}
            assert theirs <= allowed, f"{theirs - allowed} was {what} for them, in {path}"


@invariant
def no_conflict_marker(model, change):
    for tree in (change.after.disk, change.after.staged, change.after.head, model.world.remote):
        for path, text in tree.files.items():
            assert "<<<<<<<" not in text and ">>>>>>>" not in text, f"{path} has a conflict marker"


def _misplaced(model, run, clone):
    """Return how a run's word belies its fate, if it does."""
    sight, word = clone.sight, run.word
    receipt = sight.head.runs.get(run.id)
    if word in model.removed or run.does == "count" or (receipt is None and run.id in model.pruned):
        return None
    fate = receipt["fate"] if receipt else "not on the branch"
    committed, on_disk = sight.head.words[word], sight.disk.words[word]
    most = max(1, model.movers(word))  # two runs may each have moved it from where they found it
    if fate not in ("promoted", "accepted"):
        is_in_a_draft = receipt and receipt.get("uncommitted")  # so its undoing waits for the person's commit too
        is_right = model.movers(word) or not ((committed and not is_in_a_draft) or (receipt and on_disk))
    elif receipt.get("uncommitted"):
        is_right = max(committed, on_disk) <= most and (model.world.fleet or on_disk)
    else:
        is_right = 1 <= committed <= most and 1 <= on_disk <= most
    return not is_right and f"{run.id} is {fate}, and its word is {committed} times in HEAD and {on_disk} on disk"


@invariant
def each_change_is_there_once_or_not_at_all(model, change):
    for run in model.world.runs.values():
        assert not (fault := _misplaced(model, run, change.clone)), fault
    for run, receipt in change.after.head.runs.items():
        if (word := f"by{run}") in change.before.disk.words and word not in model.removed and not change.by_person:
            is_in = receipt["fate"] in ("promoted", "accepted")
            assert change.after.disk.words[word] or not is_in, f"{run} is {receipt['fate']}, and its word has gone"
    twice = [run for run, times in Counter(each["run"] for each in change.after.head.receipts).items() if times > 1]
    assert not twice, f"{twice} has two receipts"


def _is_superseded(model, run, receipts):
    """Whether a later run says that it supersedes this one, and really rewrote the same line."""
    later = [model.world.runs.get(each["run"]) for each in receipts if run.id in (each.get("supersedes") or ())]
    return any(each and run.does == "edit" and each.does != "append" and each.line == run.line for each in later)


@invariant
def each_run_has_landed_or_is_in_the_inbox(model, change):
    after = change.after
    receipts = [*after.head.runs.values(), *model.pruned.values()]
    for run in model.world.runs.values():
        if receipt := after.head.runs.get(run.id):
            if receipt["fate"] == "held" and not _is_superseded(model, run, receipts):
                assert run.id in after.in_inbox("held"), f"{run.id} is held, and not in the inbox"
            expected = {"count": ("no-op",), "fail": ("failed",)}.get(run.does, ("promoted", "held"))
            assert receipt["status"] in expected or run.order.killed, f"{run.id} is {receipt['status']}"
        elif run.id in change.before.head.runs and not change.by_person:
            assert run.id in model.pruned or run.id in model.dropped, f"{run.id} has left the branch"
            is_decided = model.pruned.get(run.id, {}).get("fate") != "held" or _is_superseded(model, run, receipts)
            assert is_decided, f"{run.id} was pruned while it was held"
        elif run.order.clone is change.clone and run.id not in model.landed and run.id not in model.pruned:
            assert run.id in after.in_inbox("pending"), f"{run.id} has not landed, and is not in the inbox"


@invariant
def pending_runs_land_when_git_is_free(model, change):
    if change.kind == "tick" and change.after.branch == "main" and not change.clone.is_bisecting:
        runs = model.world.runs
        stuck = [run for run in change.after.in_inbox("pending") if run in runs and runs[run].order.branch == "main"]
        assert not stuck, f"{stuck} is still pending"


def _earlier(model, change, run):
    """Return the runs of its automation that a new run had to know of."""
    before, is_on_main = change.before, change.before.branch == "main"
    known = {*before.head.runs}
    if is_on_main and change.clone.is_online and not change.clone.is_bisecting:
        known |= change.remote_before.runs.keys() - model.dropped
    known &= change.after.head.runs.keys() | model.world.remote.runs.keys()  # less those that another has reverted
    if not model.world.fleet:
        known |= {each for each in model.pruned.keys() - model.dropped if before.branch in model.landed.get(each, ())}
    others = [each for each in model.world.runs.values() if each is not run and each.slug == run.slug]
    waiting = {each.id for each in others if each.order.branch == before.branch} & before.in_inbox("pending")
    return [each for each in others if each.id in known | waiting and not each.order.killed]


@invariant
def a_slot_or_key_is_taken_once(model, change):
    for run in change.started:
        order = run.order
        for other in _earlier(model, change, run):
            assert not order.key or order.key != other.order.key, f"{run.id} took the key of {other.id}"
        for other in model.world.runs.values():
            is_rival = other is not run and order.slot and order.slot == other.order.slot
            assert not is_rival or other.id in model.dropped, f"{run.id} took the slot of {other.id}"
    for tree in (change.after.head, model.world.remote):
        served = [each for each in tree.runs.values() if each["status"] != "failed"]
        taken = Counter((each["slug"], str(each[what])) for each in served for what in ("slot", "key") if each[what])
        assert max(taken.values(), default=1) == 1, f"{taken.most_common(1)} was served twice"


@invariant
def runs_build_on_each_other(model, change):
    for run in change.started:
        if run.does == "count":
            for other in _earlier(model, change, run):
                assert other.seen != run.seen, f"{run.id} counted on from {run.seen or 'nothing'}, as {other.id} had"
            trees = (change.before.head, change.after.head, change.remote_before)
            is_lost = run.seen in model.dropped and not any(run.seen in tree.runs for tree in trees)
            assert not is_lost or run.seen in model.pruned or not run.order.branch, f"{run.id} remembers {run.seen}"


@invariant
def the_history_is_the_branch(model, change):
    on_branch = change.after.head.runs
    shown = {each["run"]: each for each in change.after.shown["history"] if each["commit"]}
    assert not on_branch.keys() - shown.keys(), f"the history lacks {on_branch.keys() - shown.keys()}"
    for run, each in shown.items():
        assert run in on_branch or run in model.pruned, f"the history has {run}, which the branch lacks"
        fate = each["decision"] or each["status"]
        assert run not in on_branch or fate == on_branch[run]["fate"], f"{run} is shown as {fate}"


@invariant
def the_audit_is_clean_only_if_all_is_well(model, change):
    world, after, audit = model.world, change.after, change.after.shown["audit"]
    findings = [*audit["findings"], *(finding for each in audit["automations"] for finding in each["findings"])]
    codes = {finding["code"] for finding in findings}
    assert after.in_inbox("held") | after.in_inbox("pending") <= {finding["run"] for finding in findings}
    for entry in audit["automations"]:
        runs = [run for run in world.runs.values() if run.slug == entry["slug"] and run.id in after.head.runs]
        receipts = [each for each in after.head.runs.values() if each["slug"] == entry["slug"] and not each["test"]]
        if runs and runs[-1].does == "fail" and not world.fleet and len(runs) == len(receipts):
            assert "failing" in {each["code"] for each in entry["findings"]}, f"{runs[-1].id} failed, unreported"
        if entry["freshness"] == "fresh" and world.said:
            done = [datetime.fromisoformat(str(each["finished"])) for each in receipts if each["status"] != "failed"]
            assert any(world.now - at < timedelta(minutes=65) for at in done), f"{entry['slug']} is fresh for no run"
    if change.kind == "tick" and world.fleet and after.branch == "main":
        apart = (after.head.runs.keys() ^ world.remote.runs.keys()) - model.dropped - model.pruned.keys()
        assert not apart or codes & {"sync-failing", "sync-behind"}, f"only one side has {apart}, unreported"


def _fate(model, change, run):
    """Return what has become of a run, by this branch, else the remote's. None if neither has it."""
    trees = (change.after.head.runs, model.world.remote.runs, model.pruned)
    return next((runs[run.id]["fate"] for runs in trees if run.id in runs), None)


@invariant
def an_item_is_taken_once(model, change):
    runs = model.world.runs.values()
    returned = {item.partition(":")[2] for run in runs for item in run.items.split() if item.startswith("removed")}
    for run in change.started:
        for other in _earlier(model, change, run):
            if _fate(model, change, other) not in ("rejected", "failed"):
                twice = other.kept.intersection(run.handed) - returned
                assert not twice, f"{run.id} was handed {twice}, which {other.id} has"
    for tree in (change.after.head, model.world.remote):
        landed = [run for run in runs if tree.runs.get(run.id, {}).get("status") == "promoted"]
        taken = Counter(item for run in landed if run.id not in model.dropped for item in run.kept - returned)
        assert max(taken.values(), default=1) == 1, f"{taken.most_common(1)} landed twice"


@invariant
def an_item_that_is_not_taken_waits_in_sight(model, change):
    for run in change.started:
        if run.slug != "takes":
            continue
        waiting, rejections = {f"raw/{file.name}" for file in change.clone.root.glob("raw/*")}, Counter()
        pending = change.before.in_inbox("pending")
        for other in model.world.runs.values():
            fate = _fate(model, change, other)
            is_left_behind = not change.before.branch and other.id in model.landed  # by a detached HEAD
            if fate == "rejected" and other.id in change.before.head.runs and other.id not in model.pruned:
                rejections.update(other.kept)
            elif other is not run and (fate not in (None, "failed") or other.id in pending or is_left_behind):
                waiting -= other.kept
        waiting -= {item for item, times in rejections.items() if times > 1}
        assert len(run.handed) == BATCH or waiting <= set(run.handed), f"{waiting} was not handed to {run.id}"
        receipt = change.after.head.runs.get(run.id)
        if receipt and waiting - run.kept and not model.world.fleet:
            (entry,) = (each for each in change.after.shown["audit"]["automations"] if each["slug"] == "takes")
            assert "backlog" in {each["code"] for each in entry["findings"]}, f"{waiting - run.kept} waits unseen"
