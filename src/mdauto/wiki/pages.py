"""Reading a markdown page: its frontmatter, title and summary."""

import posixpath
import re
from typing import Any, NamedTuple

from mdauto import markup

SUFFIXES = (".md", ".markdown", ".mdx")
_MAX_FRONTMATTER_BYTES = 256 * 1024
_MAX_DEPTH = 64


class References(NamedTuple):
    links: list[str]
    wikilinks: list[str]
    code: list[str]


def is_page(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def rotated_log(log_path: str, date: str) -> str:
    """Return the path of the file that takes the log's entries up to a date."""
    stem, suffix = posixpath.splitext(log_path)
    return f"{stem}-until-{date}{suffix}"


def is_log(path: str, log_path: str) -> bool:
    """Return whether a file is the log, or one that its old entries have moved to."""
    dated = "-until-" in path and re.search(r"(?<=-until-)\d{4}-\d\d-\d\d(-\d+)?(?=(\.\w+)?$)", path)
    return path == (rotated_log(log_path, dated[0]) if dated else log_path) or path == log_path


def raw_frontmatter(content: bytes) -> bytes | None:
    """Return a page's frontmatter with its two `---` lines, unparsed, or None if it has none."""
    found = re.match(rb"(?:\xef\xbb\xbf)?---[ \t\r]*\n.*?^---[ \t\r]*$", content[:_MAX_FRONTMATTER_BYTES], re.S | re.M)
    return found[0] if found else None


def split(text: str, *, as_typed: bool = False) -> tuple[dict[str, Any], str]:
    """Return a page's frontmatter and body. Raises ValueError if the frontmatter is broken.

    With `as_typed` every value is text, so that `No`, `1.10` and `10:00` stay as they are.
    """
    import yaml  # here, since most commands load this module and read no page
    from frontmatter.default_handlers import YAMLHandler

    handler = YAMLHandler()
    if not handler.detect(text):
        return {}, text
    header, body = handler.split(text)
    try:
        _refuse_yaml_bomb(header)
        data = yaml.load(header, yaml.CBaseLoader if as_typed else yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        place = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"{error.problem}{place}") from None
    except (yaml.YAMLError, LookupError, AttributeError) as error:  # PyYAML lets the last two out of tagged values
        raise ValueError(str(error)) from None
    if data is not None and not isinstance(data, dict):
        raise ValueError("the frontmatter is not a set of keys")
    return data or {}, body


def _refuse_yaml_bomb(header: str) -> None:
    """Raise ValueError for deep nesting, which overflows the C loader's stack, or aliased merges, which multiply."""
    import yaml

    if len(header) < 1024 and "<<" not in header:
        return
    depth = aliases = 0
    for event in yaml.parse(header, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if depth > _MAX_DEPTH or (aliases > 16 and "<<" in header):
            raise ValueError("the frontmatter is nested too deeply")


def describe(content: bytes) -> tuple[str | None, str | None]:
    """Return a page's title and summary, where it has them."""
    try:
        header, body = split(markup.decode(content[:_MAX_FRONTMATTER_BYTES]), as_typed=True)
    except ValueError:
        return None, None
    title = _scalar(header.get("title")) or _first_heading(body)
    return title, _scalar(header.get("summary")) or _scalar(header.get("description"))


def _scalar(value: object) -> str | None:
    return markup.one_line(value) or None if isinstance(value, str) and value not in ("null", "~") else None


def _first_heading(body: str) -> str | None:
    fence = above = ""
    for line in re.sub(r"(?s)%%.*?%%|<!--.*?(?:-->|\Z)", "", body).splitlines():
        if fence:
            fence = "" if line.lstrip().startswith(fence) else fence
        elif opening := re.match(r"\s*(`{3,}(?!.*`)|~{3,})", line):
            fence = opening[1]
        elif heading := re.match(r" {0,3}#{1,6}[ \t]+(\S.*)", line):
            return _heading_text(re.sub(r" #+$", "", heading[1][:1000].rstrip()))
        elif above.strip() and re.fullmatch(r" {0,3}={2,}\s*", line):
            return _heading_text(above)
        above = line
    return None


def _heading_text(heading: str) -> str | None:
    """Return a heading's words, without the badges of a README or the anchors of a site builder."""
    bare = re.sub(r"\[!\[[^\[\]]*\]\([^()]*\)\]\([^()]*\)|!\[[^\[\]]*\]\([^()]*\)|\{#[\w-]+\}$", "", heading[:1000])
    return markup.one_line(markup.words_of(bare)) or None
