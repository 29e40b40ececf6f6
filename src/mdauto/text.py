"""Adding to a person's file without disturbing its bytes: line ends, appends and marked blocks."""

import re

from mdauto.errors import AutoError


def uses_crlf(content: bytes) -> bool:
    return content.count(b"\r\n") * 2 > content.count(b"\n")


def to_lf(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")


def with_line_ends_of(model: bytes, content: bytes) -> bytes:
    return to_lf(content).replace(b"\n", b"\r\n") if uses_crlf(model) else to_lf(content)


def append(old: bytes, addition: bytes) -> bytes:
    """Return `old`, a blank line, and the addition."""
    tail = to_lf(old[-4:])
    gap = b"" if not old or tail.endswith(b"\n\n") else b"\n" if tail.endswith(b"\n") else b"\n\n"
    return old + with_line_ends_of(old, gap + addition)


def require_utf8_family(path: str, content: bytes) -> None:
    """Raise AutoError for a UTF-16 file, which appending UTF-8 would ruin."""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise AutoError(f"{path} is saved as UTF-16, so nothing can be added to it.", "Save it as UTF-8.")


def _block_span(content: bytes, name: str) -> tuple[int, int] | None:
    """Return where a marked block lies.

    Only a closed pair of markers, each on its own line, counts, so that a stray one never claims a person's text.
    """
    if b"auto:" not in content:  # nearly every page, and far quicker than the search
        return None
    start = None
    for marker in re.finditer(rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*(<!-- (/?)auto:%s -->)[ \t\r]*$" % name.encode(), content):
        if start is None and _is_quoted(content, marker.start()):
            continue
        if not marker[2]:
            start = marker.start(1)
        elif start is not None:
            return start, marker.end(1)
    return None


def _is_quoted(content: bytes, position: int) -> bool:
    """Return whether a position is inside a closed code fence, where a page that explains the markers shows them."""
    if content.find(b"```", 0, position) < 0:
        return False
    fences = re.finditer(rb"(?ms)^(`{3,})[^`\n]*\n.*?^\1`*[ \t\r]*$", content)
    return any(fence.start() < position < fence.end() for fence in fences)


def block_of(content: bytes, name: str) -> bytes | None:
    """Return the lines between the markers."""
    span = _block_span(content, name)
    return b"".join(to_lf(content[span[0] : span[1]]).splitlines(keepends=True)[1:-1]) if span else None


def without_block(content: bytes, name: str) -> bytes:
    span = _block_span(content, name)
    return content[: span[0]] + content[span[1] :] if span else content


def with_block(content: bytes, name: str, lines: bytes) -> bytes:
    block = b"<!-- auto:%s -->\n%s<!-- /auto:%s -->" % (name.encode(), lines, name.encode())
    span = _block_span(content, name)
    if span is None:
        return append(content, block + b"\n")
    return content[: span[0]] + with_line_ends_of(content, block) + content[span[1] :]


def count_conflict_markers(content: bytes) -> int:
    return len(re.findall(rb"(?m)^(?:<{7}|>{7})(?: |\r?$)", content))


def resolve_conflicts(content: bytes, *, ours: bool = True, theirs: bool = True) -> bytes:
    """Drop git's conflict markers, keeping either side or both."""
    wanted = {None: True, b"<": ours, b"|": False, b"=": theirs}
    kept, side = [], None
    for line in content.splitlines(keepends=True):
        marker = line[:1] if re.match(rb"([<|=>])\1{6}(?: |\r?$)", line) else None
        if marker == b"<" or (marker and side):
            side = None if marker == b">" else marker
        elif wanted[side]:
            kept.append(line)
    return content if side else b"".join(kept)  # a marker that is never closed is someone's text
