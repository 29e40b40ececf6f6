"""The JSON Schema of a digest's facts. Agents are shown it, so the descriptions are addressed to them."""

from typing import Any


def _optional(description: str, max_length: int) -> dict[str, Any]:
    return {"type": ["string", "null"], "maxLength": max_length, "description": description}


SCHEMA: dict[str, Any] = {
    "type": "object",
    "required": ["items"],
    "additionalProperties": False,
    "properties": {
        "title": _optional("By default the automation's title.", 200),
        "summary": _optional("One or two sentences above the items.", 1000),
        "empty": _optional("What to say if there is no item.", 300),
        "notes": {
            "type": "array",
            "maxItems": 100,
            "items": {"type": "string", "maxLength": 1000},
            "description": "What a reader should know, such as a source that was down.",
        },
        "items": {
            "type": "array",
            "maxItems": 500,
            "items": {
                "type": "object",
                "required": ["title"],
                "additionalProperties": False,
                "properties": {
                    "title": {"type": "string", "pattern": r"\S", "maxLength": 300},
                    "url": _optional("An http(s) address.", 2000),
                    "summary": _optional("Plain text.", 1000),
                    "category": _optional("Items are grouped by it, in the order of first use.", 80),
                    "image": _optional("The http(s) address of a picture that no other item has.", 2000),
                    "source": _optional("Who published it, or where it takes place.", 200),
                    "date": _optional("As a reader should see it.", 80),
                },
            },
        },
    },
}
