"""The errors that reach a user: each says what is wrong and how to mend it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mdauto.vocabulary import Reason


class AutoError(Exception):
    """A refusal. Nothing was spent and nothing was lost."""

    exit_code = 2

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(f"{message}\n  Fix: {fix}" if fix else message)
        self.message = message
        self.fix = fix

    def to_json(self) -> dict[str, Any]:
        return {"error": self.message, "fix": self.fix, "problems": []}

    def __reduce__(self) -> tuple[Any, ...]:
        """Cross a process boundary whole, whatever a subclass's constructor takes."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class RunFailure(AutoError):
    """An error that fails a run under way, with the reason that its receipt gives. Any other AutoError is `config`."""

    def __init__(self, reason: Reason, message: str, fix: str = "") -> None:
        super().__init__(message, fix)
        self.reason = reason

    @classmethod
    def of(cls, error: AutoError) -> "RunFailure":
        return error if isinstance(error, RunFailure) else RunFailure(Reason.CONFIG, error.message, error.fix)


class Problem(NamedTuple):
    """One fault in a file that a person wrote."""

    file: str
    line: int | None
    message: str
    fix: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}\n  Fix: {self.fix}"


class InvalidFile(AutoError):
    """A contract or settings file, with all of its faults."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = list(problems)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"problems": [problem._asdict() for problem in self.problems]}
