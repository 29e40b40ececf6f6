"""Reading the frontmatter of the markdown formats."""

from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler


def split(text: str) -> tuple[dict[str, Any], str]:
    """Return the frontmatter and the body. Every value stays text, or YAML 1.1 would read the key `on` as true."""
    handler, text = YAMLHandler(), text.strip()
    if not handler.detect(text):
        return {}, text
    try:
        header, body = handler.split(text)
    except ValueError:
        raise ValueError("its frontmatter has no closing ---") from None
    return yaml.load(header, yaml.BaseLoader) or {}, body.strip()
