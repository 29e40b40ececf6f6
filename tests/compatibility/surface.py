"""All that a program can be written against, as names under headings."""

import asyncio
import inspect
import json
import re
import runpy
from pathlib import Path

import click
from compatibility import stored, week
from fastapi.testclient import TestClient
from scheduling.backends.conftest import CRONTAB

import mdauto
from mdauto.cli.group import auto
from mdauto.server.mcp.server import make_server
from mdauto.server.web.app import make_app

FILE = Path(__file__).with_name("surface.txt")
_REFERENCES = runpy.run_path(str(Path(__file__).parents[2] / "scripts/write_references.py"))
# Installed workflows and git's config call these.
_HIDDEN = (["merge-ledger"], ["schedule", "github-due"], ["schedule", "github-run"])
_HOLD_DATA = ("memory", "metrics", "files", "fields", "counts")  # their keys are not ours
_READS = ("automations", "automations/days", "runs", "runs/{held}")  # the others are as the commands print them
CALLS = """
list; history; history --events; show {held} --steps; inbox; audit; report; report --spend; next days; due; validate;
prompt resting; templates page-watch; token list; token make ci; token revoke ci; backtest noting --period 7d;
dead-letters list; dead-letters retry --all; dead-letters drop --all; emit deploy; tick; run days --dry-run;
accept {held}; undo {held}; compare resting; begin resting --agent me; stop resting; approve late --yes; pause days;
resume days; new more --schedule daily; import crontab; index; rebuild; prune --older-than 1d --dry-run; init;
schedule install cron --print; schedule install cron; schedule status; schedule uninstall; secret list; run nothing
"""


def recorded():
    lines = (line.partition(": ") for line in FILE.read_text().splitlines())
    return {heading: set(names.split()) for heading, _, names in lines}


def write(surface):
    FILE.write_text("".join(f"{heading}: {' '.join(sorted(names))}\n" for heading, names in sorted(surface.items())))


def lacking(surface, of):
    return {
        heading: sorted(names - surface.get(heading, set()))
        for heading, names in of.items()
        if heading not in surface or names - surface[heading]
    }


def current(desk):
    """The desk has no commit."""
    facts = stored.restore(desk, stored.versions()[-1])
    served = _rest(desk.root) | _answered(desk.root, facts) | _mcp(desk.root)
    return _commands() | _keys() | _python() | served | _printed(desk, facts)


def _commands():
    root = click.Context(auto, info_name="auto")
    contexts = list(_REFERENCES["contexts"](root))
    for names in _HIDDEN:
        context = root
        for name in names:
            context = click.Context(context.command.get_command(context, name), context, name)
        contexts.append(context)
    return {context.command_path: set(_parameters(context.command)) for context in contexts}


def _parameters(command):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        if each in arguments:
            names = [f"argument-{arguments.index(each) + 1}"]
        else:
            names = [] if each.hidden else [*each.opts, *each.secondary_opts]
        yield from names
        yield from (f"{name}={choice}" for name in names for choice in getattr(each.type, "choices", ()))


def _keys():
    _, contract, settings = _REFERENCES["keys"]().split("\n## ")
    tables = {"keys of a contract": contract, "keys of auto.yaml": settings}
    return {heading: set(re.findall(r"(?m)^\| `(\S+)` \|", table)) for heading, table in tables.items()}


def _python():
    found = {"mdauto.__all__": set(mdauto.__all__)}
    for name in mdauto.__all__:
        member = getattr(mdauto, name)
        found[f"mdauto.{name}()"] = _signature(member)
        for key, value in vars(member).items():
            if not key.startswith("_") and (inspect.isfunction(value) or isinstance(value, property | classmethod)):
                found[f"mdauto.{name}.{key}"] = _signature(getattr(member, key))
    return found


def _signature(function):
    """A parameter's place counts where a caller can rely on it."""
    parameters = inspect.signature(function).parameters.values() if callable(function) else ()
    return {
        each.name if each.kind is each.KEYWORD_ONLY else f"{place}={each.name}" for place, each in enumerate(parameters)
    }


def _rest(root):
    api = make_app(root).openapi()
    routes = {
        f"{method.upper()} {path}": {each["name"] for each in operation.get("parameters", ())}
        for path, methods in api["paths"].items()
        for method, operation in methods.items()
    }
    shapes = api["components"]["schemas"]
    return routes | {f"REST {name}": set(shape.get("properties", ())) for name, shape in shapes.items()}


def _answered(root, facts):
    headers = {"Authorization": f"Bearer {facts['token']}"}
    client = TestClient(make_app(root), base_url="http://127.0.0.1", headers=headers)
    answers = {path: client.get(f"/v1/{path.format(**facts)}").raise_for_status() for path in _READS}
    return {f"JSON of /v1/{path}": set(_paths(answer.json())) for path, answer in answers.items()}


def _mcp(root):
    tools = asyncio.run(make_server(root).list_tools())
    return {f"MCP {tool.name}": set(tool.input_schema["properties"]) for tool in tools}


def _printed(desk, facts):
    desk.install("crontab", CRONTAB)
    desk.put("crontab", "0 7 * * * echo early\n")
    desk.put("automations/broken.md", "---\nshedule: daily\n---\nWork.\n")
    desk.put("automations/keyed.md", "---\nrun: 'true'\nsecrets: [A_KEY]\n---\n")
    found = {}
    for call in map(str.strip, CALLS.split(";")):
        done = desk.auto(*call.format(**facts).split(), "--json", at=week.WEDNESDAY, exits=None)
        found[f"JSON of {call}"] = set(_paths(json.loads(done.stdout)))
    desk.git("init", "--quiet", "--bare", str(desk.outside / "remote"))
    desk.git("remote", "add", "origin", str(desk.outside / "remote"))
    desk.settings(sync={"remote": "origin"})
    desk.git("push", "--quiet", "origin", "main")
    found["JSON of sync"] = set(_paths(desk.json("sync")))
    found["state.json"] = set(_paths(desk.state("days")))
    return found


def _paths(value, prefix=""):
    if isinstance(value, list):
        for each in value:
            yield from _paths(each, f"{prefix.removesuffix('.')}[].")
    elif isinstance(value, dict):
        for key, each in value.items():
            yield prefix + key.replace(" ", "_")
            if key not in _HOLD_DATA:
                yield from _paths(each, f"{prefix}{key}.")
