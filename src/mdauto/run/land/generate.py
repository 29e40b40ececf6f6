"""`generates`: derived files, rebuilt from HEAD plus the pages that are about to land."""

from collections.abc import Sequence

from mdauto import markup
from mdauto.contract.targets import Targets, fold
from mdauto.errors import AutoError
from mdauto.run.execute import invoke
from mdauto.run.execute.commands import shell
from mdauto.run.prepare import RunInputs, prepare
from mdauto.run.run import Run
from mdauto.workspace import programs
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.landing.rebase import rebase
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.scratch import changes, pool


class NotGenerated(Exception):
    """The derived files could not be rebuilt. Its message is markdown."""


def generate(run: Run, pages: Sequence[PageChange], versions: Versions) -> list[PageChange]:
    """Run the `generates` commands over HEAD plus these pages, and return what they changed."""
    workspace, contract = run.workspace, run.contract
    try:
        edits = rebase(versions, pages).committed
    except Conflict:
        return []  # the landing meets the same conflict, and says so
    commands = [step.command for step in contract.generates]
    if run.outcome.programs not in (None, programs.digest_of(workspace.root, commands)):
        raise NotGenerated("The scripts that `generates` runs have changed since the run began.")
    scripts, targets = programs.executed_by(workspace.root, commands), programs.targets_of(workspace, contract)
    inputs = RunInputs.of(run, versions.commit, run.folder / "generate")
    try:
        with pool.borrowed(workspace.repo, run.id) as checkout:
            # A script that is not committed yet must work, but no draft may find its way into a derived file.
            prepare(run, inputs, checkout, drafts=scripts.__contains__)
            for edit in edits:
                if not targets.is_protected(edit.path):
                    checkout.lay(edit.path, edit.new)
            for command in commands:
                run.observer.stage("Rebuilding generated files")
                try:
                    ending = shell(run, command, checkout, "generate", with_secrets=False)
                except AutoError as error:
                    raise NotGenerated(f"`generates` could not run: {markup.inline(str(error), 1000)}") from None
                if ending.exit_code != 0:
                    raise NotGenerated(invoke.complaint(run, "A command of `generates`", ending))
            checkout.take_outputs(run.folder / "generate")
            allowed = Targets([path for step in contract.generates for path in step.paths])
            ledgers = set(map(fold, workspace.ledgers))
            written = [path for path in checkout.touched() if allowed.allows(path) and fold(path) not in ledgers]
            ignored = workspace.repo.ignored(written, even_if_tracked=False)
            found = changes.read(checkout, inputs.snapshot, sorted(set(written) - ignored - set(checkout.laid)))
    finally:
        inputs.snapshot.discard()
    if unfit := found.irregular + found.too_large:
        raise NotGenerated(f"`generates` wrote {markup.inline(unfit[0])}, which is too large or not a plain file.")
    masked = [page._replace(new=page.new and run.mask.content(page.new, page.base or b"")) for page in found.pages]
    return [page for page in masked if allowed.names(page.path) or not targets.is_protected(page.path)]
