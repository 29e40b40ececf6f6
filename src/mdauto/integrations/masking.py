"""The mask that keeps secrets' values out of everything that is stored or sent."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, quote_plus

_KEY_LINE = r"[\w+/=-]{32,}"


def _encodings(value: str) -> list[str]:
    """Return the forms in which a secret may show up.

    They are the value, its spellings in JSON and URLs, and the lines of a key, which are often printed indented.
    """
    raw = value.encode(errors="surrogateescape")
    in_json = [json.dumps(value, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
    lines = [line for line in map(str.strip, value.splitlines()) if re.fullmatch(_KEY_LINE, line)]
    return [value, value.replace("\n", "\r\n"), *in_json, quote(raw), quote(raw, safe=""), quote_plus(raw), *lines]


class Mask:
    """A filter that finds the known secrets in bytes, text or JSON, and replaces them with ***."""

    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        self._names: dict[bytes, str] = {}
        self._pattern: re.Pattern[bytes] | None = None
        self.add(secrets or {})

    def add(self, secrets: Mapping[str, str]) -> None:
        for name, typed in secrets.items():
            self._names |= {form.encode(errors="surrogateescape"): name for form in _encodings(typed.strip()) if form}
        if self._names:
            self._pattern = re.compile(b"|".join(map(re.escape, sorted(self._names, key=len, reverse=True))))

    def __bool__(self) -> bool:
        return self._pattern is not None

    def secret_in(self, content: bytes) -> str | None:
        """Return the name of the first secret in the content, or None."""
        found = self._pattern and self._pattern.search(content)
        return self._names[found[0]] if found else None

    def content(self, content: bytes) -> bytes:
        """Return the bytes with each secret masked."""
        return self._pattern.sub(b"***", content) if self._pattern else content

    def text(self, text: str) -> str:
        """Return the text with each secret masked."""
        return self.content(text.encode(errors="replace")).decode(errors="replace")

    def data(self, value: Any) -> Any:
        """Return a JSON value with each secret masked, in keys too."""
        if isinstance(value, dict):
            return {self.text(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if isinstance(value, str):
            return self.text(value)
        return "***" if self.secret_in(str(value).encode()) else value

    def split_stream(self, pending: bytes) -> tuple[bytes, bytes]:
        """Split a stream's bytes into what can be passed on, masked, and the end that may start a secret."""
        if not self._pattern:
            return pending, b""
        cut = len(pending)
        for start in range(max(0, cut - max(map(len, self._names))), cut):
            if any(form.startswith(pending[start:]) for form in self._names if form[0] == pending[start]):
                cut = start
                break
        for found in self._pattern.finditer(pending):
            if found.start() < cut < found.end():
                cut = found.start()
        return self.content(pending[:cut]), pending[cut:]
