"""Sorting what a run wrote: pages that it may propose, attachments, and what is refused."""

import os
import re
from collections.abc import Iterable

from mdauto import files, limits, markup
from mdauto.contract.agents import BUILT_IN_AGENTS, SCRIPT_AGENT
from mdauto.contract.targets import INSTRUCTION_FILES, Targets, fold
from mdauto.errors import RunFailure
from mdauto.run.run import Obstacle, Run
from mdauto.vocabulary import Reason
from mdauto.wiki.pages import is_log
from mdauto.workspace.git import patch
from mdauto.workspace.journal import REFUSED_PATCH
from mdauto.workspace.landing import ledgers
from mdauto.workspace.record import outputs, state
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import parse_output
from mdauto.workspace.scratch import changes
from mdauto.workspace.scratch.checkout import Checkout
from mdauto.workspace.scratch.snapshot import Snapshot
from mdauto.workspace.workspace import Workspace

_MAX_EXPLAINED = 20
_IGNORED = "git ignores it"


class Collected:
    """Sorts the files that a run wrote into its outcome, and remembers those that were refused."""

    def __init__(self, run: Run, snapshot: Snapshot, checkout: Checkout) -> None:
        self._run, self._snapshot, self._checkout = run, snapshot, checkout
        self._refused: dict[str, str] = {}
        self.report: str | None = None  # an `<agent>.md` that the run wrote as its report

    def attachments(self) -> None:
        """Take the files that the run wrote in its output folder as attachments."""
        run, aside = self._run, self._run.folder / "written"
        folder, room = f"{outputs.folder_of(run.receipt)}/", limits.CHANGE_BYTES
        for path in self._checkout.take_outputs(aside):
            name, content = path.removeprefix(folder), files.read_regular(aside / path, limits.PAGE_BYTES + 1)
            if name == path or not markup.is_plain_name(path) or "/." in fold(path):
                self._refused[path] = f"only plainly named files in {folder} are attachments"
            elif content is None:
                self._refused[path] = "it is not a plain file"
            elif name == f"{run.receipt.agent}.md":
                self.report = markup.decode(content)
            elif len(content) > min(room, limits.PAGE_BYTES):
                self._refused[path] = "it is too large"
            else:
                room -= len(content)
                name = outputs.free_name(self._harmless(run.mask.text(name), content), run.outcome.attachments)
                run.outcome.attachments[name] = run.mask.content(content)
        files.remove(aside)
        named = {folder + name: name for name in run.outcome.attachments}
        for path in run.workspace.repo.ignored(named):
            del run.outcome.attachments[named[path]]
            self._refused[path] = _IGNORED

    def _harmless(self, name: str, content: bytes) -> str:
        """Return a name under which an attachment cannot pass for a run's own file, or for instructions to an agent."""
        if outputs.decision_in(name) or parse_output(content) or fold(name).rpartition("/")[2] in INSTRUCTION_FILES:
            return f"{name}.txt"
        agents = {SCRIPT_AGENT, *BUILT_IN_AGENTS, *self._run.workspace.settings.agents, self._run.receipt.agent}
        named = re.fullmatch(r"(.*?)(-\d+)?\.(md|json|diff)", fold(name))
        return f"attached-{name}" if named and {named[1], named[1] + (named[2] or "")} & agents else name

    def pages(self, targets: Targets) -> list[PageChange]:
        """Return the changes that the run may propose, and put what it added to the log in its outcome.

        Raises RunFailure for one that is too large or holds a secret.
        """
        run, workspace = self._run, self._run.workspace
        generated = Targets([path for step in run.contract.generates for path in step.paths])
        everything = self._checkout.touched()
        touched = [path for path in everything if not _is_ledger(workspace, path)]
        in_ledgers = self._in_ledgers(sorted(set(everything).difference(touched)), targets)
        if rebuilt := [self._shown(path) for path in touched if generated.allows(path) and targets.allows(path)]:
            run.note(f"The run's own edits to what `generates` rebuilds were dropped: {markup.some(rebuilt)}")
        touched = [path for path in touched if not generated.allows(path)]
        ignored = workspace.repo.ignored(
            set(touched) & {*self._checkout.untracked, *self._checkout.laid}, even_if_tracked=False
        )
        for path in (each for found in ignored for each in self._written_at(found)):
            if targets.names(path) or (targets.allows(path) and path.endswith(".md") and "node_modules/" not in path):
                self._refused[path] = _IGNORED
        for path in touched:
            if path not in ignored and not targets.allows(path):
                self._refused[path] = _why_not_allowed(path, targets)
        found = changes.read(self._checkout, self._snapshot, sorted(set(touched) - ignored - set(self._refused)))
        self._refused |= dict.fromkeys(found.irregular, "it is a link, a folder, a repository or the like")
        self._refused |= dict.fromkeys(found.too_large, "it is too large")
        if found.too_large:
            each, whole = limits.PAGE_BYTES // limits.MB, limits.CHANGE_BYTES // limits.MB
            raise RunFailure(
                Reason.LOGIC, f"{found.too_large[0]} is too large: a page may have {each} MB, and a run's {whole} MB."
            )
        pages = sorted([*found.pages, *in_ledgers])
        for page in pages:
            if secret := run.mask.secret_in(os.fsencode(page.path) + b"\0" + (page.new or b"")):
                raise RunFailure(Reason.LOGIC, f"{page.path} would contain the value of the secret {secret}.")
        run.outcome.details = next((page for page in pages if page.path == workspace.log_path), None)
        return [page for page in pages if page.path != workspace.log_path]

    def _written_at(self, path: str) -> list[str]:
        """Return the files that the run wrote at a path. Git names an ignored folder without looking into it."""
        if not path.endswith("/"):
            return [path]
        inside = (path + name for name in files.walk(self._checkout.file(path)))
        return [each for each in inside if each not in self._checkout.laid]

    def _in_ledgers(self, paths: list[str], targets: Targets) -> list[PageChange]:
        """Return what the run may propose of its edits to ledgers, and note the rest as dropped."""
        workspace, kept = self._run.workspace, []
        takers = {workspace.index_path: ledgers.curated_part, workspace.log_path: ledgers.log_details}
        found = changes.read(self._checkout, self._snapshot, paths)
        dropped = dict.fromkeys([*found.irregular, *found.too_large], "it is too large, or not a plain file")
        for page in found.pages:
            if page.path not in takers:
                dropped[page.path] = "only the runner writes it"
            elif not targets.allows(page.path):
                dropped[page.path] = "it is not in `wiki_targets`"
            else:
                change, why = takers[page.path](page)
                kept += [change] if change else []
                dropped |= {page.path: why} if why else {}
        for path, why in dropped.items():
            self._run.note(f"An edit to {self._shown(path)} was dropped: {why}.")
        return kept

    def obstacles(self) -> list[Obstacle]:
        """Return each refused change, with its cause and what would let it land."""
        fixes = {_IGNORED: "Remove the rule that `git check-ignore -v` shows for it"}
        usual = f"Name it in `wiki_targets` in {self._run.contract.path}"
        return [
            Obstacle(
                f"The change to {self._named(path)} was refused: {why}.",
                f"{fixes.get(why, usual)}, or have the task write elsewhere.",
            )
            for path, why in sorted(self._refused.items())
        ]

    def record_refusals(self) -> None:
        """List the refused changes in the receipt and the output, and keep their patch on this machine."""
        if not self._refused:
            return
        run, paths = self._run, sorted(self._refused)
        listed = paths[: limits.LISTED_PATHS]
        run.receipt.refused = [self._named(path) for path in listed]
        lines = [f"- {self._shown(path)}: {self._refused[path]}" for path in paths[:_MAX_EXPLAINED]]
        lines += [f"- and {len(paths) - _MAX_EXPLAINED:,} more"] if len(paths) > _MAX_EXPLAINED else []
        run.note("\n".join([f"Refused {markup.counted(len(paths), 'change')}, which did not land:", "", *lines]))
        readable = [path for path in listed if markup.is_plain_name(path) and not path.startswith(f"{outputs.FOLDER}/")]
        found = changes.read(self._checkout, self._snapshot, _safe_for_git(readable), limit=limits.MB)
        masked = [page._replace(base=self._masked(page.base), new=self._masked(page.new)) for page in found.pages]
        (run.folder / REFUSED_PATCH).write_bytes(run.mask.content(patch.make(run.workspace.repo, masked)))

    def _named(self, path: str) -> str:
        """Return a path as it may be shown. It is masked first, since an escaped secret would no longer be found."""
        return markup.spelt(self._run.mask.content(os.fsencode(path)).decode(errors="backslashreplace"))

    def _shown(self, path: str) -> str:
        return markup.inline(self._named(path))

    def _masked(self, content: bytes | None) -> bytes | None:
        return content and self._run.mask.content(content)


def keep_secrets_local(run: Run) -> str | None:
    """Keep the patch on this machine if it adds a password or token, and return the sentence that says so.

    Text that a page had already, or that moves over from a committed one, is no news.
    """
    outcome, places = run.outcome, []
    moved = [page.base for page in outcome.pages if page.base and not page.private]
    for number, page in enumerate(outcome.proposed):
        if page.new is None:
            continue
        name = os.fsencode(page.path)
        content = b"\0".join([page.new, name if page.base is None else b""])
        if run.mask.undeclared_in(content, page.base or b"") and (
            found := run.mask.undeclared_in(content, b"\0".join([page.base or b"", *moved]))
        ):
            if page is outcome.details:
                outcome.details = page._replace(private=True)
            else:
                outcome.pages[number] = page._replace(private=True)
            places.append(f"{found[0].what} to {markup.inline(run.mask.text(page.path))}")
    places += [f"{each['adds']} to {markup.inline(each['patch'])}" for each in outcome.publications if each.get("adds")]
    return f"It would add {markup.some(places)}. Accepting it publishes that." if places else None


def _safe_for_git(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if not path.endswith("/") and ".git" not in fold(path).split("/")]


def _why_not_allowed(path: str, targets: Targets) -> str:
    if not targets.matches(path):
        return "it is not in `wiki_targets`"
    if not markup.is_plain_name(path):
        return "its name holds a control character, or is not UTF-8"
    return "it is protected, so `wiki_targets` must name it in full"


def _is_ledger(workspace: Workspace, path: str) -> bool:
    return fold(path) in (fold(state.PATH), fold(workspace.index_path)) or is_log(fold(path), fold(workspace.log_path))
