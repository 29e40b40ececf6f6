"""A full `auto tick`, which leaves a note for the short cut if it did nothing and said nothing."""

import sys
from pathlib import Path

from mdauto.cli import options, output
from mdauto.cli.progress import Logged
from mdauto.detach import always_has_work, hand_over
from mdauto.idle import inputs
from mdauto.scheduling import heartbeat
from mdauto.workspace.git import own_files
from mdauto.workspace.record.receipt import Receipt

_NOTHING = "Nothing is due."


class _Noticed(Logged):
    """Progress that the short cut would not repeat."""

    def tell(self, text: str) -> None:
        inputs.give_up()
        super().tell(text)

    def warn(self, text: str) -> None:
        inputs.give_up()
        super().warn(text)


def run_tick(*, detach: bool, log: Path | None, via: str | None, in_background: bool, as_json: bool) -> None:
    with inputs.Recording(own_files.suffice_for) as recording:
        if log:
            heartbeat.log_to(log)
        workspace, is_logged, receipts = options.workspace(), bool(log or via), []
        if via:
            heartbeat.mark(workspace, via)
        if detach and always_has_work(workspace):
            hand_over(workspace, is_logged=is_logged)
        else:
            with inputs.unrecorded():
                from mdauto.tick import tick
            receipts = tick(
                workspace, _Noticed(), via=via, detach=detach, in_background=in_background, is_logged=is_logged
            )
    if as_json:
        output.print_json([receipt.to_json() for receipt in receipts])
    elif receipts:
        _show(receipts)
    says_so = not (as_json or receipts or detach or via) and sys.stdout.isatty()
    if says_so:
        output.say(_NOTHING)
    if recording.is_whole and not receipts:
        printed = "[]\n" if as_json else f"{_NOTHING}\n" * says_so
        mark = heartbeat.mark_file(workspace, via) if via else None
        recording.leave(workspace.repo.git_dir, own_files.of(workspace.repo), mark, printed)


def _show(oldest_first: list[Receipt]) -> None:
    from mdauto.run.review.listing import folded

    for run, oldest, length in folded(oldest_first[::-1])[49::-1]:
        times = f"{length:,} times since {output.when(oldest.started)}. " if length > 1 else ""
        line = f"{output.when(run.started)}  {run.slug}: {run.verdict}  {run.run}  {times}{run.summary or ''}"
        output.say(line.rstrip(), output.COLOURS.get(run.status))
