"""The faults that are found in a contract or in auto.yaml, and helpers for their messages."""

from mdauto.errors import InvalidFile, Problem

NO_BREAK_SPACES = "\u00a0\u2007\u202f"
RETYPE_SPACE = "Replace it with an ordinary space."
STRAIGHTEN_QUOTES = "Use straight quotes (\" or ')."


class BadValue(Exception):
    """One value is wrong. With no fix given, the schema's example serves as one."""

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.fix = fix


class Faults:
    """Collects the problems of one file, so that they are reported together."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.problems: list[Problem] = []

    def add(self, line: int | None, message: str, fix: str) -> None:
        self.problems.append(Problem(self.file, line, message, fix))

    def fatal(self, line: int | None, message: str, fix: str) -> InvalidFile:
        """Add a problem that leaves nothing more to read, and return the error to raise."""
        self.add(line, message, fix)
        return self._error()

    def raise_any(self) -> None:
        if self.problems:
            raise self._error()

    def _error(self) -> InvalidFile:
        return InvalidFile(sorted(dict.fromkeys(self.problems), key=lambda problem: problem.line or 0))


def shown(text: str) -> str:
    """Return a person's text for a message: quoted, on one line and of bounded length."""
    visible = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:120])
    return f"'{visible}...'" if len(text) > 120 else f"'{visible}'"


def has_no_break_space(text: str) -> bool:
    return any(space in text for space in NO_BREAK_SPACES)
