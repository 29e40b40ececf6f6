"""The schema's `format`s. Each takes a value as it was typed, and returns it normalised or raises BadValue."""

import re
import shlex
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC
from difflib import get_close_matches
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from mdauto.contract import channel_formats, paths, rule_formats
from mdauto.contract.agents import SCRIPT_AGENT, agent_name
from mdauto.contract.faults import RETYPE_SPACE, STRAIGHTEN_QUOTES, BadValue, has_no_break_space, shown
from mdauto.contract.model import parse_duration
from mdauto.contract.output_schema import checked_schema
from mdauto.contract.schedule import ACCEPTED_FORMS, ScheduleError, Timetable

KEBAB_CASE = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


def _line(text: str) -> str:
    return " ".join(text.split())


def _tag(text: str) -> str:
    tag = re.sub(r"[\s!-/:-@\[-`{-~]+", "-", unicodedata.normalize("NFC", text).lower()).strip("-")
    if not tag:
        raise BadValue(f"{shown(text)} has no letter or digit")
    return tag


def _slug(text: str) -> str:
    if not KEBAB_CASE.fullmatch(text):
        raise BadValue(f"{shown(text)} is not an automation's slug; it cannot be a command or a template")
    return text


def _agent(text: str) -> str:
    name = agent_name(text)
    if name == SCRIPT_AGENT:
        raise BadValue(
            f"the name `{SCRIPT_AGENT}` is reserved for contracts with `run`",
            "Give the agent another name, or use `run` with no `agents`.",
        )
    if not KEBAB_CASE.fullmatch(name):
        raise BadValue(f"{shown(text)} is not a kebab-case name", "Use lowercase letters, digits and hyphens.")
    return name


def _variable(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        # What follows an equals sign may be a secret's value.
        name = re.sub(r"(?s)=.*", "=...", text)
        raise BadValue(
            f"{shown(name)} is not a variable's name",
            "Give the name alone, in letters, digits and underscores, with no digit first.",
        )
    if text.startswith("AUTO_"):
        raise BadValue(f"{shown(text)} starts with AUTO_, which the runner keeps for itself", "Choose another name.")
    return text


def _command(text: str) -> str:
    """Refuse what a word processor did to a command. Quoted text and here-documents may hold anything."""
    bare = "" if "<<" in text else re.sub(r"""'[^']*'|"[^"]*"|(?<!\S)#.*""", "", text)
    if has_no_break_space(bare):
        raise BadValue("the command holds a non-breaking space, which does not separate words", RETYPE_SPACE)
    if re.search("[\u201c\u201d\u2018]", bare):
        raise BadValue("the command holds curly quotes, which do not quote anything", STRAIGHTEN_QUOTES)
    return text


def _time_span(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise BadValue(str(error) if len(text) < 100 else f"{shown(text)} is not a duration") from None
    if not seconds:
        raise BadValue("it must be longer than zero")
    return seconds


def _percentage(text: str) -> float:
    # The sign is required, because 1 could mean 1% or all.
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)\s*%", text)
    if not match or float(match[1]) > 100:
        raise BadValue(f"{shown(text)} is not a percentage from 0% to 100%, with its % sign")
    return float(match[1]) / 100


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in sorted(available_timezones())}


def _zone(text: str) -> str:
    typed = "_".join(text.lower().split())
    if typed in _zones():
        return _zones()[typed]
    if re.fullmatch(r"(utc|gmt)?_?[+-][0-9:]+", typed):
        # The closest name would be Etc/GMT+2, which lies two hours behind UTC.
        raise BadValue(f"{shown(text)} is an offset, not a time zone")
    # Only a slip in the city counts: Asia/Mumbai is close to Asia/Dubai, and CEST to EST.
    city = typed[-60:].rpartition("/")[2]
    spellings = {name.rpartition("/")[2]: zone for name, zone in _zones().items()}
    cities = [name for name in spellings if name == city or (name[0] == city[:1] and len(city) > 4)]
    close = get_close_matches(city, cities, n=1, cutoff=0.83)
    raise BadValue(f"{shown(text)} is not a known time zone", f"Did you mean {spellings[close[0]]}?" if close else "")


def _schedule(text: str) -> str:
    # Only a lone word is lowercased: a longer schedule may name a zone, or be a rule of several lines.
    schedule = text.lower() if re.fullmatch(r"@?[A-Za-z][\w-]*", text) else re.sub(r"[^\S\n]+", " ", text)
    try:
        Timetable.parse([schedule], UTC)
    except ScheduleError as error:
        raise BadValue(str(error), f"Use a form such as: {ACCEPTED_FORMS}.") from None
    return schedule


def _dollars(text: str) -> float:
    amount = re.fullmatch(
        r"(?:us)?\$? ?((?:[0-9]{1,3}(?:,[0-9]{3}){1,2}|[0-9]{0,9})(?:\.[0-9]+)?) ?(?:\$|usd)?", text.lower()
    )
    if not amount or not amount[1]:
        raise BadValue(f"{shown(text)} is not an amount in US dollars")
    return float(amount[1].replace(",", ""))


def _tool(text: str) -> str:
    group, colon, detail = (part.strip() for part in _line(text).partition(":"))
    group = group.lower()
    if group in ("read", "edit", "web", "shell") and not colon:
        return group
    if (group == "shell" and detail) or (group == "mcp" and re.fullmatch(r"[\w. -]+", detail)):
        return f"{group}:{detail}"
    raise BadValue(f"{shown(text)} is not a group of tools", "Use read, edit, web, shell, shell:COMMAND or mcp:SERVER.")


def _granted_path(text: str) -> str:
    path = re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", text).removesuffix("/**").removesuffix("/*")
    if not path.isprintable() or re.search(r"[*$]", path):
        raise BadValue(f"{shown(text)} is not a plain path", "Name a file or folder, with no pattern or variable.")
    return path or "/"


def _granted_host(text: str) -> str:
    host = re.sub(r"^https?://|/$", "", text.lower())
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    found = re.fullmatch(r"(?:(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?", host)
    if not found or not 0 < int(found[1] or 1) < 65536 or host in ("true", "false", "yes", "no", "none", "all", "off"):
        fix = "Write a host such as arxiv.org, *.github.com or localhost:11434, or `any`, or [] for none."
        raise BadValue(f"{shown(text)} is not a host", fix)
    return host


def _time_span_or_none(text: str) -> float:
    return 0.0 if re.fullmatch(r"none|no|off|false|never|0+ ?[smhd]?", text.lower()) else _time_span(text)


def _destination(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w+.-]*://\S*|[A-Z_][A-Z0-9_]*", text):
        raise BadValue("it is neither a URL nor a secret's name in capitals")  # not quoted, as it may hold a token
    return text


def _remote(text: str) -> str:
    """Accept only a remote's name: an address in a committed file would let a pull decide where notes are sent."""
    if not re.fullmatch(r"\w[\w.-]*", text):
        raise BadValue("it is not the name of a remote", "Run `git remote add origin ADDRESS`, and write `origin`.")
    return text


def _branch(text: str) -> str:
    if not re.fullmatch(r"\w[^\s~^:?*\[\\]*", text):
        raise BadValue(f"{shown(text)} is not the name of a branch")
    return text


def _shell_words(text: str) -> list[str]:
    try:
        return shlex.split(_command(text))
    except ValueError as error:
        raise BadValue(f"{shown(text)} cannot be split into words: {str(error).lower()}") from None


FORMATS: dict[str, Callable[[Any], Any]] = {
    **channel_formats.FORMATS,
    **rule_formats.FORMATS,
    "agent": _agent,
    "branch": _branch,
    "command": _command,
    "dated-target": paths.dated_target,
    "destination": _destination,
    "dollars": _dollars,
    "file": paths.file,
    "folder": paths.folder,
    "granted-host": _granted_host,
    "granted-path": _granted_path,
    "json-schema": checked_schema,
    "line": _line,
    "percentage": _percentage,
    "remote": _remote,
    "schedule": _schedule,
    "slug": _slug,
    "source": paths.source,
    "tag": _tag,
    "target": paths.target,
    "time-span": _time_span,
    "time-span-or-none": _time_span_or_none,
    "tool": _tool,
    "variable": _variable,
    "zone": _zone,
}

SPLITTERS: dict[str, Callable[[str], list[str]]] = {
    "commas": re.compile(r"[,;]").split,
    "shell-words": _shell_words,
    "tags": re.compile(r"[,;]|\s(?=#)").split,
}
