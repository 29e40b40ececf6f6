"""Three-way merges of a page. A merge is clean or it does not happen: no marker is ever written."""

from pathlib import Path

from mdauto import text
from mdauto.workspace.git.command import Git

# With `diff3`, keeping both sides would double the lines that they share.
_ALIKE_EVERYWHERE = ("merge.conflictStyle=merge", "diff.algorithm=myers")


class Conflict(Exception):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(f"{path} {cause}")


def merge(
    path: str, base: bytes | None, new: bytes | None, current: bytes | None, *, keep_both: bool = False
) -> bytes | None:
    """Carry the change from `base` to `new` over to `current`. None stands for no file."""
    if current == base:
        return new
    if new in (base, current):
        return current
    if base is None:
        raise Conflict(path, "was also created by someone else")
    if current is None:
        raise Conflict(path, "was deleted, or is not committed yet")
    if b"\0" in base + current + (new or b""):
        raise Conflict(path, "is not text, and was also changed by someone else")
    if new is None:
        if text.to_lf(current) != text.to_lf(base):
            raise Conflict(path, "would be deleted, but has other edits")
        return None
    if text.with_line_ends_of(current, current) != current:
        return _merge_lines(path, base, new, current, keep_both)  # mixed line ends stay as they are
    merged = _merge_lines(path, text.to_lf(base), text.to_lf(new), text.to_lf(current), keep_both)
    return text.with_line_ends_of(current, merged)


def _merge_lines(path: str, base: bytes, new: bytes, current: bytes, keep_both: bool) -> bytes:
    if current == base:
        return new
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        versions = {"current": current, "base": base, "new": new}
        for name, content in versions.items():
            Path(folder, name).write_bytes(content)
        git = Git(Path(folder)).using(*_ALIKE_EVERYWHERE)
        call = git.start("merge-file", "--stdout", *(["--union"] if keep_both else []), *versions)
        merged = call.output(ok=range(128))
    if call.process.returncode:
        raise Conflict(path, "has other edits at or next to the same lines")
    return merged
