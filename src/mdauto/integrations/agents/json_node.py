"""JSON from another program, read without trusting its shape."""

import json
from collections.abc import Iterator

# Far above any real count or cost, and low enough that sums stay finite. NaN fails the comparison too.
_MAX_NUMBER = 10**15


class Node:
    """A JSON value in which a missing key and a wrong type both read as nothing."""

    __slots__ = ("_value",)

    def __init__(self, value: object = None) -> None:
        self._value = value

    @classmethod
    def parse(cls, line: str) -> "Node":
        try:
            return cls(json.loads(line))
        except (ValueError, RecursionError):
            return cls()

    def __getitem__(self, key: str) -> "Node":
        return Node(self._value.get(key) if isinstance(self._value, dict) else None)

    def __iter__(self) -> Iterator["Node"]:
        return map(Node, self._value if isinstance(self._value, list) else ())

    def members(self) -> dict[str, "Node"]:
        if not isinstance(self._value, dict):
            return {}
        return {encodable(key): Node(value) for key, value in self._value.items()}

    @property
    def text(self) -> str:
        return encodable(self._value) if isinstance(self._value, str) else ""

    @property
    def size(self) -> int:
        """About how many characters it has."""
        return 0 if self._value is None else len(str(self._value))

    @property
    def flag(self) -> bool | None:
        return self._value if isinstance(self._value, bool) else None

    @property
    def number(self) -> float | None:
        value = self._value
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        return float(value) if 0 <= value < _MAX_NUMBER else None

    @property
    def count(self) -> int:
        return int(self.number or 0)


def encodable(text: str) -> str:
    """Replace any half of a surrogate pair, which JSON can spell but which cannot be written to a file."""
    return text if text.isascii() else text.encode(errors="replace").decode()
