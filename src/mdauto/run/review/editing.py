"""A person's edits to what a held run proposes. They stay in the run's folder, so that no refusal loses them."""

import codecs
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mdauto import damage, files, limits, markup, text
from mdauto.errors import AutoError
from mdauto.integrations.masking import Mask
from mdauto.run.review import proposed
from mdauto.workspace.git import diff
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import line_id
from mdauto.workspace.workspace import Workspace


class Offer(NamedTuple):
    """One page to edit."""

    path: str
    base: bytes | None  # the page as it is now
    text: bytes  # as accepting would leave it, with what the person has edited before
    clashes: bool  # others have edited the same lines, so it has both versions of those


class Applied(NamedTuple):
    pages: list[PageChange]
    turned_down: list[PageChange]  # the person has deleted these, or changed them back
    edited: list[str]


def folder(workspace: Workspace, run: str) -> Path:
    """Return where a run's pages lie while they are edited, and afterwards."""
    return workspace.journal.folder(run) / "edit"


def offers(workspace: Workspace, run: str, pages: Sequence[PageChange], edits: Sequence[PageChange]) -> list[Offer]:
    """Return those of the proposed pages that are text, merged with what others have changed since."""
    pages = [page for page in pages if page.new is not None and _is_text(page.new) and _is_text(page.base or b"")]
    earlier = kept(workspace, run, pages) | {edit.path: edit for edit in edits}
    versions, found = Versions(workspace.repo, workspace.repo.head().commit), []
    versions.load(page.path for page in pages)
    for page in pages:
        now = page.base if proposed.is_details(workspace, page) else versions[page.path].working
        edit = _edit_of(page, earlier[page.path]) if page.path in earlier else None
        change = edit if edit and edit.new is not None else page
        try:
            found.append(Offer(page.path, now, merge(*change[:3], now) or b"", False))
        except Conflict:
            found.append(Offer(page.path, *_with_both(change, now), True))
    return found


def _with_both(change: PageChange, now: bytes | None) -> tuple[bytes | None, bytes]:
    """Return the page that a change is fitted to, and the result, in which no version of a line is lost."""
    with suppress(Conflict):
        return now, merge(*change[:3], now, keep_both=True) or b""
    return (None, change.new or b"") if now is None else (now, text.append(now, change.new or b""))


def keep(workspace: Workspace, run: str, edits: Sequence[PageChange]) -> list[Path]:
    """Put pages of the proposal into the run's folder, each with the text that it is based on, and return the files."""
    top = folder(workspace, run)
    for edit in edits:
        if edit.new is not None and files.read(top / edit.path) != edit.new:  # an editor may have it open
            files.replace(top / edit.path, edit.new)
    files.save_json(top.with_suffix(".json"), _bases(top) | {edit.path: edit.base for edit in edits})
    return [top / edit.path for edit in edits]


def _bases(top: Path) -> dict[str, bytes | None]:
    return damage.load(top.with_suffix(".json"), damage.Kind.EDITS, dict) or {}


def kept(workspace: Workspace, run: str, pages: Sequence[PageChange]) -> dict[str, PageChange]:
    """Return the pages that were laid out for editing, as they have been saved."""
    top = folder(workspace, run)
    bases = _bases(top) if top.is_dir() else {}
    return {
        path: PageChange(path, bases.get(path, base), files.read(top / path))
        for path, base, *_ in pages
        if path in bases or (top / path).is_file()
    }


def has_edits(workspace: Workspace, run: str, pages: Sequence[PageChange]) -> bool:
    saved = kept(workspace, run, pages)
    return any(_edit_of(page, saved[page.path]) for page in pages if page.path in saved)


def _edit_of(page: PageChange, saved: PageChange) -> PageChange | None:
    """Return what was saved, in the page's own line ends, or None if it says what the run proposed."""
    if saved.new is None:
        return saved
    offered = _with_both(page, saved.base)[1]
    mark = codecs.BOM_UTF8 if offered.startswith(codecs.BOM_UTF8) else b""
    content = mark + saved.new.removeprefix(codecs.BOM_UTF8)
    if diff.bare_lines(content) == diff.bare_lines(offered):
        return None
    is_mixed = text.with_line_ends_of(offered, offered) != offered
    return saved._replace(new=content if is_mixed else text.with_line_ends_of(offered, content))


def _is_text(content: bytes) -> bool:
    return b"\0" not in content and content.decode(errors="replace").encode() == content


def applied(workspace: Workspace, pages: Sequence[PageChange], saved: Mapping[str, PageChange], mask: Mask) -> Applied:
    """Return the proposal as a person has saved it. Raises AutoError for a page that cannot land so."""
    result = Applied([], [], [])
    for page in pages:
        edit = _edit_of(page, saved[page.path]) if page.path in saved else None
        if edit is None:
            result.pages.append(page)
        elif edit.new is None or _is_no_change(edit):
            result.turned_down.append(page)
        else:
            _require_sound(page, edit, mask)
            result.pages.append(edit)
            result.edited.append(page.path)
    if result.turned_down and all(proposed.is_details(workspace, page) for page in result.pages):
        raise AutoError("As edited, it changes no page.", "Reject the run instead.")
    return result


def _is_no_change(edit: PageChange) -> bool:
    return diff.bare_lines(edit.new) == diff.bare_lines(edit.base) or (not edit.base and _is_blank(edit.new))


def _is_blank(content: bytes | None) -> bool:
    return not markup.decode(content or b"").strip()


def _require_sound(page: PageChange, edit: PageChange, mask: Mask) -> None:
    name, content = markup.spelt(page.path), edit.new or b""
    if not _is_text(content) or len(content) > limits.PAGE_BYTES:
        raise AutoError(f"The edited {name} is not UTF-8 text, or is too large for a page.", "Save it as UTF-8.")
    if _is_blank(content):
        raise AutoError(f"The edited {name} is empty.", "To leave that page as it is, choose only the others.")
    known = b"\0".join([edit.base or b"", page.new or b""])
    typed = b"\n".join(diff.added_and_removed(edit.base, content)[0])
    secret = mask.secret_in(typed)
    if found := secret or next((each.what for each in mask.undeclared_in(content, known)), None):
        what = f"the value of the secret {secret}" if secret else found
        raise AutoError(f"The edited {name} would commit {what}.", "Take it out.")


def persons_lines(whole: Sequence[PageChange], edits: Sequence[PageChange]) -> tuple[dict[str, str], dict[str, str]]:
    """Return `typed` and `cut` of a decision: the lines that the edits add and remove, and the run did not."""
    runs = {page.path: diff.added_and_removed(page.base, page.new) for page in whole} if edits else {}
    written = {line for added, _ in runs.values() for line in added}
    typed, cut = {}, {}
    for edit in edits:
        added, removed = diff.added_and_removed(edit.base, edit.new)
        typed[edit.path] = [line for line in added if line.strip() and line not in written]
        cut[edit.path] = [line for line in removed if line.strip() and line not in runs[edit.path][1]]
    if sum(map(len, (*typed.values(), *cut.values()))) > limits.EDITED_LINES:
        fix = "Accept it as it is, and edit the pages afterwards."
        raise AutoError(f"The edits change over {limits.EDITED_LINES:,} lines.", fix)
    return _as_ids(typed), _as_ids(cut)


def _as_ids(lines: Mapping[str, list[bytes]]) -> dict[str, str]:
    return {path: " ".join(map(line_id, each)) for path, each in lines.items() if each}
