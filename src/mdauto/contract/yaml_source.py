"""Parsing a file's bytes into YAML nodes that know their lines, refusing what would exhaust memory."""

import re

import yaml
from frontmatter.default_handlers import SafeLoader, YAMLHandler
from yaml.reader import Reader

from mdauto import limits
from mdauto.contract.faults import Faults, shown
from mdauto.contract.yaml_mistakes import explain, faulty_line

MAX_DEPTH = 32
MAX_VALUES = 20_000
MAX_SYNTAX_ERRORS = 10

# The library's own boundary swallows the blank lines after it, which would shift every line number.
_FRONTMATTER = YAMLHandler(fm_boundary=re.compile(r"^-{3,}[^\S\n]*$", re.MULTILINE))
_TOP_LEVEL_KEY = re.compile(r"[\w\"']")
_SAVE_AS_UTF8 = "Save the file as UTF-8."


def decode(raw: bytes, faults: Faults) -> str:
    """Return the file's text, with no BOM and with LF line ends."""
    if len(raw) > limits.CONTRACT_BYTES:
        raise faults.fatal(
            None,
            f"the file is larger than the limit of {limits.CONTRACT_BYTES // limits.MB} MB",
            "Move the long material to a file of its own, and link to it.",
        )
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise faults.fatal(line, "the file is not UTF-8 text", _SAVE_AS_UTF8) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise faults.fatal(_line_at(text, text.index("\0")), "the file holds NUL bytes", _SAVE_AS_UTF8)
    return text


def split_frontmatter(text: str, faults: Faults) -> tuple[str, str]:
    """Return the frontmatter, padded so that its lines keep their numbers in the file, and the body."""
    content = text.lstrip()
    opening = _line_at(text, len(text) - len(content))
    if not _FRONTMATTER.detect(content):
        raise faults.fatal(
            opening if content else 1,
            "the file does not begin with frontmatter",
            "Begin it with a line of three hyphens (---), keys such as `schedule: daily`, and another --- line. "
            "If it is not a contract, start its name with _.",
        )
    try:
        frontmatter, body = _FRONTMATTER.split(content)
    except ValueError:
        raise faults.fatal(
            opening, "the frontmatter is never closed", "Add a line of three hyphens (---) after the last key."
        ) from None
    return "\n" * (opening - 1) + frontmatter, body.strip()


def compose(source: str, faults: Faults) -> tuple[yaml.Node | None, bool]:
    """Return the root node, and whether it is whole: an entry that is not YAML is reported and left out."""
    if control := Reader.NON_PRINTABLE.search(source):
        line = _line_at(source, control.start())
        raise faults.fatal(line, f"this line holds the control character {shown(control[0])}", "Delete it.")
    lines = source.split("\n")
    for attempt in range(MAX_SYNTAX_ERRORS):
        try:
            return _only_document("\n".join(lines), faults), attempt == 0
        except yaml.MarkedYAMLError as error:
            index = faulty_line(error, lines)
            faults.add(index + 1, *explain(error, lines[index]))
            if not _blank_entry(lines, index):
                break
    return None, False


def line_of(part: yaml.Node | yaml.Event) -> int:
    return int(part.start_mark.line) + 1 if part.start_mark else 1


def _only_document(source: str, faults: Faults) -> yaml.Node | None:
    _scan(source, faults)
    documents: list[yaml.Node] = [node for node in yaml.compose_all(source, SafeLoader) if node.value]
    if len(documents) > 1:
        line = line_of(documents[1])
        raise faults.fatal(line, "a second YAML document starts here", "Remove the --- line before it.")
    return documents[0] if documents else None


def _scan(source: str, faults: Faults) -> None:
    """Check the document's depth and size as a stream: composing a deep one overflows the C stack.

    Aliases count in full, since they multiply.
    """
    open_collections: list[tuple[str | None, int, int]] = []
    anchored: dict[str | None, tuple[int, int]] = {}
    values = characters = 0
    for event in yaml.parse(source, SafeLoader):
        line = line_of(event)
        if isinstance(event, yaml.AliasEvent):
            if any(anchor for anchor, _, _ in open_collections):
                raise faults.fatal(line, "nested YAML aliases are not allowed", "Write the value out in full.")
            repeated_values, repeated_characters = anchored.get(event.anchor, (0, 0))
            values += repeated_values
            characters += repeated_characters
        elif isinstance(event, yaml.ScalarEvent):
            if event.tag and not event.tag.startswith("tag:yaml.org"):
                # YAML would drop the start of `! grep -q x` without a word.
                faults.add(line, "YAML reads a value that starts with ! as a tag", "Put the value in quotes.")
            anchored[event.anchor] = (1, len(event.value))
            values += 1
            characters += len(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values, characters))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = open_collections.pop()
            anchored[anchor] = (values - values_before, characters - characters_before)
        elif isinstance(event, yaml.DocumentStartEvent):
            anchored.clear()
        if len(open_collections) > MAX_DEPTH:
            raise faults.fatal(line, f"the YAML is nested more than {MAX_DEPTH} levels deep", "Flatten it.")
        if values > MAX_VALUES or characters > limits.CONTRACT_BYTES:
            raise faults.fatal(
                line,
                f"the YAML holds more than {MAX_VALUES:,} values or {limits.CONTRACT_BYTES // limits.MB} MB, "
                "counting each alias in full",
                "Shorten it: a folder or a glob can stand for a long list of paths.",
            )


def _blank_entry(lines: list[str], index: int) -> bool:
    """Erase the top-level entry around a line, so that the others can still be checked. False if there is none."""
    starts = [number for number, line in enumerate(lines) if _TOP_LEVEL_KEY.match(line)]
    first = max((start for start in starts if start <= index), default=0)
    end = min((start for start in starts if start > index), default=len(lines))
    erased = any(lines[first:end])
    lines[first:end] = [""] * (end - first)
    return erased


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
