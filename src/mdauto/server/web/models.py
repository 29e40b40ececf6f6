"""The bodies of REST's requests and refusals. The model of each other response stands beside what produces it."""

import json
from typing import Any, NamedTuple, get_type_hints

from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, create_model

from mdauto.authoring.listing import ContractProblem

_EXAMPLE = "---\ntitle: Release watch\nwiki_targets: [wiki/releases.md]\n---\nRecord each new release.\n"


class AsciiJSON(JSONResponse):
    """A JSON response in ASCII, since a file's name or a caller's text may hold what UTF-8 cannot encode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


class _RequestBody(BaseModel):
    """A request's body that refuses unknown keys, since a misspelt `dry_run` must not start a real run."""

    model_config = ConfigDict(extra="forbid", strict=True)


class NewAutomation(_RequestBody):
    slug: str = Field(examples=["release-watch"])
    text: str = Field(description="The whole contract, which is stored as it is.", examples=[_EXAMPLE])


class EditedAutomation(_RequestBody):
    text: str = Field(description="The whole contract, which is stored as it is.", examples=[_EXAMPLE])
    digest: str = Field(description="As last read. If the file has changed since, the answer is 409.")


class Pausing(_RequestBody):
    seconds: int | None = Field(None, gt=0, le=10**9, description="Resume by itself after this long.")
    reason: str | None = None


class NewRun(_RequestBody):
    slug: str = Field(examples=["release-watch"])
    agent: str | None = Field(None, description="One of the contract's agents.")
    dry_run: bool = Field(False, description="Execute, but land nothing.")
    test: bool = Field(False, description="Land, but serve no slot and leave the state alone.")


class Deciding(_RequestBody):
    reason: str | None = Field(None, description="Why. It is logged, and the automation's next runs are told.")


class NewEvent(_RequestBody):
    name: str = Field(examples=["deploy"])
    fields: dict[str, Any] = {}
    id: str | None = Field(None, description="A second event with this id is dropped.")


class Refusal(BaseModel):
    error: str
    fix: str
    problems: list[ContractProblem]


def as_object(record: type[NamedTuple]) -> type[BaseModel]:
    """Return the model of a named tuple's `_asdict()`. Given the tuple itself, pydantic would describe an array."""
    fields: dict[str, Any] = {name: (annotation, ...) for name, annotation in get_type_hints(record).items()}
    return create_model(record.__name__, **fields)
