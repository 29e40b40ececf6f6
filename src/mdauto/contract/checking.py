"""Check a contract or `auto.yaml`, giving plain data for `from_data` or every problem at once.

The result depends on the arguments alone, so it can be cached by digest. Importing this module is slow.
"""

import hashlib
import re
import unicodedata
from datetime import UTC
from pathlib import PurePosixPath
from typing import Any

from mdauto.contract import cloud, tasks
from mdauto.contract.agents import BUILT_IN_AGENTS
from mdauto.contract.faults import Faults, shown
from mdauto.contract.formats import KEBAB_CASE
from mdauto.contract.reading import INVALID, Reader
from mdauto.contract.schedule import Timetable
from mdauto.contract.schema import reading_schema
from mdauto.contract.yaml_source import compose, decode, split_frontmatter
from mdauto.errors import InvalidFile

Data = dict[str, Any]
Lines = dict[tuple[str, ...], int]


def check_contract(path: str, raw: bytes) -> Data:
    """Return the data for `Contract.from_data`, with any cloud variant's as `in_cloud`. Raises InvalidFile."""
    faults = Faults(path)
    slug = PurePosixPath(path).stem
    _check_file_name(slug, faults)
    text = decode(raw, faults)
    frontmatter, body = split_frontmatter(text, faults)
    data, lines, is_whole = _read("contract", frontmatter, faults)
    _check_slug(slug, data, lines, faults)
    data |= {"slug": slug, "path": path, "digest": hashlib.sha256(text.encode()).hexdigest()}
    if data.get("schedule") == []:
        del data["schedule"]
    # An entry that could not be parsed may be the very one that a check would call missing.
    closing_line = frontmatter.count("\n") + 1 if is_whole else None
    tasks.complete(data, lines, faults)
    overrides = data["cloud"] if isinstance(data.get("cloud"), dict) else {}
    in_cloud = cloud.overridden(data, overrides) | {"body": body}
    data["body"] = cloud.without_section(body)
    _check_together(data, lines, closing_line, faults)
    data["lines"] = {keys[0]: line for keys, line in lines.items() if len(keys) == 1}
    if overrides or data["body"] != body:
        in_cloud["lines"] = data["lines"] | {key: lines["cloud", key] for key in overrides}
        _check_in_cloud(in_cloud, closing_line, faults)
        data["in_cloud"] = in_cloud
    faults.raise_any()
    return data


def readable_keys(raw: bytes) -> Data:
    """Return the keys of a contract that are sound by themselves, whatever else is wrong with it."""
    faults = Faults("")
    try:
        data = _read("contract", split_frontmatter(decode(raw, faults), faults)[0], faults)[0]
    except InvalidFile:
        return {}
    return {key: value for key, value in data.items() if INVALID not in (value if isinstance(value, list) else [value])}


def _check_together(data: Data, lines: Lines, closing_line: int | None, faults: Faults) -> None:
    """Check the keys against each other."""
    if "run" in data and "uses" in data:
        faults.add(lines["uses",], "`uses` takes the place of `run`, but both are set", "Remove one of them.")
    for key in ("run", "uses"):
        if key in data and data.get("agents"):
            message = f"`{key}` takes the place of an agent, but `agents` is set too"
            faults.add(lines["agents",], message, "Remove one of them.")
    if data.get("render") == "digest":
        _imply_json(data, lines, faults)
    if closing_line:
        _check_nothing_missing(data, data["body"], lines, closing_line, faults)


def _check_in_cloud(data: Data, closing_line: int | None, faults: Faults) -> None:
    """Check the cloud variant. A fault that both variants have is reported once."""
    its = Faults(faults.file)
    _check_together(data, {(key,): line for key, line in data["lines"].items()}, closing_line, its)
    for problem in its.problems:
        if problem not in faults.problems:
            faults.add(problem.line, f"in the cloud, {problem.message}", problem.fix)
    if data.get("enabled") is False and isinstance(data.get("cloud"), dict) and data["cloud"].get("enabled") is True:
        fix = "To run it only in the cloud, write `runtime: cloud` in place of both."
        faults.add(data["lines"]["enabled"], "cloud.enabled: `enabled: false` stops it on every machine", fix)


def check_settings(path: str, raw: bytes) -> Data:
    """Return the data for `Settings.from_data`. Raises InvalidFile."""
    faults = Faults(path)
    data, lines, _ = _read("settings", decode(raw, faults), faults)
    if isinstance(data.get("index"), str) and data["index"] == data.get("log"):
        faults.add(lines["log",], "`index` and `log` name the same file", "Give each a file of its own.")
    if isinstance(data.get("agents"), dict):
        _check_agents(data["agents"], lines, faults)
    faults.raise_any()
    return data


def _read(name: str, source: str, faults: Faults) -> tuple[Data, Lines, bool]:
    """Return the keys that are set, their lines, and whether all of the YAML could be read."""
    root, is_whole = compose(source, faults)
    reader = Reader(faults)
    data = reader.read(root, reading_schema(name))
    if data is not None and reader.ignored:
        data["ignored"] = reader.ignored
    return data or {}, reader.lines, is_whole and data is not None


def _check_file_name(name: str, faults: Faults) -> None:
    if KEBAB_CASE.fullmatch(name):
        return
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unaccented).lower())
    faults.add(
        None,
        f"the file's name is its slug, and {shown(name)} is not kebab-case",
        f"Rename the file to {'-'.join(words) or 'my-automation'}.md.",
    )


def _check_slug(name: str, data: Data, lines: Lines, faults: Faults) -> None:
    slug = data.get("slug", name)
    if slug in (name, INVALID) or not KEBAB_CASE.fullmatch(name):
        return
    rename = f", or rename the file to {slug}.md" if KEBAB_CASE.fullmatch(slug) else ""
    faults.add(lines["slug",], f"the slug {shown(slug)} is not the file's name", f"Write `slug: {name}`{rename}.")


def _imply_json(data: Data, lines: Lines, faults: Faults) -> None:
    """Make a digest's report JSON.

    `markdown` gives way: `auto new` writes it into every contract, and a digest's output is markdown too.
    """
    if data.get("output_format") == "diff":
        fix = "Remove `output_format`. To have changes held, set `approval: ask`."
        faults.add(lines["output_format",], "`render: digest` needs a JSON report, not a diff", fix)
    data["output_format"] = "json"


def _check_nothing_missing(data: Data, body: str, lines: Lines, closing_line: int, faults: Faults) -> None:
    has_task = "run" in data or "uses" in data or body
    if not has_task and not data.get("actions"):
        faults.add(
            closing_line,
            "there is nothing to do: the body is blank and there is no `run`",
            "Write the agent's instructions below the frontmatter and outside `## Cloud`, or set `run` to a command.",
        )
    for key in ("match", "actions"):
        if data.get(key) and not data.get("triggers"):
            faults.add(
                lines[key,], f"`{key}` is for a rule, but there are no `triggers`", "Add `triggers`, or remove it."
            )
    if data.get("actions") and not has_task and _is_by_clock(data.get("schedule")):
        faults.add(lines["schedule",], "actions follow events, so a schedule would have nothing to run", "Remove it.")
    if data.get("when") == "sources-changed" and not data.get("sources"):
        faults.add(
            lines["when",], "`when` watches the sources, but there are none", "List paths or URLs under `sources`."
        )
    if "output_schema" in data and data.get("output_format") not in ("json", INVALID):
        faults.add(
            lines["output_schema",],
            "`output_schema` applies only to a JSON report",
            "Set `output_format: json`, or remove `output_schema`.",
        )


def _is_by_clock(schedule: object) -> bool:
    valid = [text for text in schedule if text is not INVALID] if isinstance(schedule, list) else []
    return Timetable.parse(valid, UTC).by_clock


def _check_agents(agents: Data, lines: Lines, faults: Faults) -> None:
    for name, agent in agents.items():
        if name not in BUILT_IN_AGENTS and agent is not INVALID and "command" not in agent:
            faults.add(
                lines["agents", name],
                f"agents.{name}: it is not a built-in agent, and has no `command`",
                f"Add `command: [PROGRAM, ARGUMENT]`, or name one of {', '.join(BUILT_IN_AGENTS)}.",
            )
