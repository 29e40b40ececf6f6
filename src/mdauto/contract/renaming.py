"""Changing an automation's slug where a contract names it, and nothing else in its text."""

import re
from collections.abc import Iterator

import yaml

_FRONTMATTER = re.compile(r"\A\ufeff?\s*-{3,}[^\S\n]*\n(.*?)^-{3,}\s*$", re.S | re.M)
# The keys that lead to a slug. A list adds none.
_PLACES = {
    ("slug",),
    ("actions", "run"),
    ("triggers", "run"),
    ("triggers", "run", "any"),
    ("triggers", "run", "all"),
    ("triggers", "output", "automation"),
}


def renamed(text: str, old: str, new: str) -> str:
    """Return a contract's text with the new slug. One whose frontmatter is not YAML stays as it is."""
    header = _FRONTMATTER.match(text)
    try:
        root = yaml.compose(header[1], yaml.SafeLoader) if header and old in header[1] else None
    except (yaml.YAMLError, RecursionError):
        return text
    if not (header and root):
        return text
    spans = {(node.start_mark.index, node.end_mark.index) for node in _slugs(root, ()) if node.value == old}
    for span in sorted(spans, reverse=True):
        start, end = (header.start(1) + index for index in span)
        before, _, after = text[start:end].rpartition(old)
        # YAML would read a name such as `2026` or `no` as something else.
        spelt = new if after or isinstance(yaml.safe_load(new), str) else f'"{new}"'
        text = f"{text[:start]}{before}{spelt}{after}{text[end:]}"
    return text


def _slugs(node: yaml.Node, keys: tuple[str, ...], *, in_list: bool = False) -> Iterator[yaml.Node]:
    if isinstance(node, yaml.ScalarNode) and keys in _PLACES:
        yield node
    elif isinstance(node, yaml.SequenceNode) and not in_list:
        for item in node.value:
            yield from _slugs(item, keys, in_list=True)
    elif isinstance(node, yaml.MappingNode) and any(keys == place[: len(keys)] for place in _PLACES):
        for key, value in node.value:
            yield from _slugs(value, (*keys, str(key.value)))
