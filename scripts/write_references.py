"""Write keys.md and commands.md in docs/reference/. A test fails when they are out of date."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from mdauto.cli.group import auto
from mdauto.contract.schema import contract_schema, settings_schema

REFERENCE = Path(__file__).parents[1] / "docs/reference"
_NOTICE = "<!-- Written by scripts/write_references.py. -->"
_PREFACE = """Every key is optional, and one value may stand where a list is expected.

A contract may hold other tools' keys, such as `aliases`. They have no effect, and `auto validate` lists those that do
more than describe a note. One is an error if it resembles a key below, or asks for a pause, a time limit, a cap or a
review, as `status: paused` and `max_daily_usd: 5` do. The fix gives the key and value that say the same here."""


def _cell(text: str) -> str:
    return text.replace("|", "\\|")


def _key_rows(schema: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, entry in schema.get("properties", {}).items():
        default = f"`{json.dumps(entry['default'])}`" if "default" in entry else ""
        example = f"`{json.dumps(entry['examples'][0])}`" if "examples" in entry else ""
        yield f"| `{prefix}{key}` | {_cell(entry['description'])} | {_cell(default)} | {_cell(example)} |"
        yield from _inner_rows(entry, f"{prefix}{key}.")


def _inner_rows(entry: dict[str, Any], prefix: str) -> Iterator[str]:
    if "items" in entry:
        yield from _inner_rows(entry["items"], prefix)
        return
    yield from _key_rows(entry, prefix)
    for option in entry.get("anyOf", ()):
        yield from _inner_rows(option, prefix)
    if isinstance(entry.get("additionalProperties"), dict):
        yield from _inner_rows(entry["additionalProperties"], f"{prefix}NAME.")


def keys() -> str:
    lines = ["# Keys", "", _NOTICE, "", _PREFACE]
    for title, schema in (("A contract", contract_schema()), ("auto.yaml", settings_schema())):
        lines += [
            "",
            f"## {title}",
            "",
            "| key | meaning | default | example |",
            "|---|---|---|---|",
            *_key_rows(schema),
        ]
    return "\n".join([*lines, ""])


def contexts(context: click.Context) -> Iterator[click.Context]:
    """Yield the context of this command, and of each visible command below it."""
    yield context
    group = context.command
    for name in group.list_commands(context) if isinstance(group, click.Group) else ():
        command = group.get_command(context, name) if isinstance(group, click.Group) else None
        if command and not command.hidden:
            yield from contexts(click.Context(command, context, name))


def commands() -> str:
    lines = ["# Commands", "", _NOTICE]
    for context in contexts(click.Context(auto, info_name="auto")):
        command = context.command
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)]).replace(" [OPTIONS]", "")
        described, _, example = inspect.cleandoc(command.help or "").partition("\b")[0].partition("Example: ")
        lines += ["", f"## `{usage}`", "", described.strip()]
        options = [
            record
            for option in command.params
            if isinstance(option, click.Option) and (record := option.get_help_record(context))
        ]
        lines += ["", *(f"- `{flags}`: {meaning}".removesuffix(": ") for flags, meaning in options)] if options else []
        lines += ["", f"```sh\n{example.strip()}\n```"] if example else []
    return "\n".join([*lines, ""])


PAGES = {"keys.md": keys, "commands.md": commands}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (REFERENCE / name).write_text(page())
