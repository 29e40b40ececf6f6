"""A rule's `match`: checking what a person typed, and trying it on an event's fields."""

import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from mdauto.contract.template import FIELD_NAME, as_text, lookup
from mdauto.markup import one_line, some

MAX_DEPTH = 10
MAX_CONDITIONS = 200
MAX_PATTERN_CHARACTERS = 2000
MAX_REPEATS = 100_000
REGEX_SECONDS = 1.0

# How each operator reads when it holds, and when it does not.
_OPERATORS = {
    "contains": ("contains", "does not contain"),
    "equals": ("is", "is not"),
    "glob": ("matches", "does not match"),
    "regex": ("matches", "does not match"),
}
_LONE_KEYS = ("all", "any", "not", "ask")
_KEYS = (*_LONE_KEYS, "field", *_OPERATORS)
_SYNONYMS = {"and": "all", "or": "any", "is": "equals", "includes": "contains", "matches": "regex", "pattern": "regex"}
_EXAMPLE = "{field: subject, contains: failed}"
_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]{1,3})?")
_GLOB_PIECE = re.compile(r"(?<![^/])\*\*+/|\*+|\[!?+.[^\]]*\]|.", re.DOTALL)

Condition = dict[str, Any]


class Result(NamedTuple):
    matched: bool
    why: str


class Undecided(Exception):
    """A test gave no answer. It is not a "no", which `not` would turn into a match."""


def checked(value: Any) -> Condition:
    """Return the condition in its normal form, or raise a ValueError that gives the place and the fix."""
    return _checked(value, "match", 1, itertools.count(1))


def _checked(value: Any, place: str, depth: int, seen: Iterator[int]) -> Condition:
    if depth > MAX_DEPTH:
        raise ValueError(f"{place} is nested more than {MAX_DEPTH} deep: flatten it")
    if next(seen) > MAX_CONDITIONS:
        raise ValueError(f"match has more than {MAX_CONDITIONS} conditions: give one operator a list of texts")
    if isinstance(value, list | tuple):
        value = {"all": value}
    if not isinstance(value, Mapping) or not value:
        raise ValueError(f"{place} is not a condition: write one like {_EXAMPLE}")
    for key in value:
        if key not in _KEYS:
            raise ValueError(f"{place} has the unknown key `{one_line(str(key), 40)}`: {_fix_for_key(str(key))}")
    kind = next((key for key in _LONE_KEYS if key in value), None)
    if kind is None:
        return _checked_test(value, place)
    if len(value) > 1:
        raise ValueError(f"{place} mixes {', '.join(value)}: list them as separate conditions under `all`")
    inner, place = value[kind], f"{place}.{kind}"
    if kind == "not":
        return {kind: _checked(inner, place, depth + 1, seen)}
    if kind == "ask":
        if not isinstance(inner, str) or not inner.strip():
            raise ValueError(f"{place} is not a question: write one that has a yes or no answer")
        return {kind: inner.strip()}
    if not isinstance(inner, list | tuple) or not inner:
        raise ValueError(f"{place} needs a list of conditions: write [{_EXAMPLE}]")
    return {kind: [_checked(item, f"{place}[{index}]", depth + 1, seen) for index, item in enumerate(inner)]}


def _fix_for_key(key: str) -> str:
    from difflib import get_close_matches

    near = _SYNONYMS.get(key.lower()) or next(iter(get_close_matches(key.lower(), _KEYS, 1, 0.7)), None)
    return f"did you mean `{near}`?" if near else f"use {', '.join(_KEYS)}, as in {_EXAMPLE}"


def _checked_test(test: Mapping[str, Any], place: str) -> Condition:
    field = test.get("field")
    if not isinstance(field, str) or not FIELD_NAME.fullmatch(field):
        raise ValueError(f"{place} needs `field` with a field's bare name, as in {_EXAMPLE}")
    operators = [key for key in _OPERATORS if key in test]
    if not operators:
        raise ValueError(f"{place} has no operator: add one of {', '.join(_OPERATORS)}")
    if len(operators) > 1:
        raise ValueError(f"{place} has {' and '.join(operators)}: keep one, or list separate conditions under `all`")
    (operator,) = operators
    wanted, place = test[operator], f"{place}.{operator}"
    if isinstance(wanted, list | tuple) and wanted:
        return {"field": field, operator: [_checked_text(item, operator, place) for item in wanted]}
    return {"field": field, operator: _checked_text(wanted, operator, place)}


def _checked_text(value: Any, operator: str, place: str) -> str:
    if not isinstance(value, str | int | float | date):
        raise ValueError(f"{place} needs a text or a list of texts: put the text in quotes")
    text = as_text(value)
    if not text and operator != "equals":
        raise ValueError(f"{place} is empty: give the text to look for")
    if operator in ("glob", "regex") and len(text) > MAX_PATTERN_CHARACTERS:
        raise ValueError(f"{place} is over {MAX_PATTERN_CHARACTERS:,} characters: split it into a list")
    if operator == "regex":
        _check_regex(text, place)
    return text


def _check_regex(pattern: str, place: str) -> None:
    import regex

    # Compiling unrolls counted repeats and has no timeout. Those on groups may nest, and so multiply.
    counts = [(group, max(1, int(least))) for group, least in re.findall(r"(\)?)\s*\{\s*([0-9]+)", pattern)]
    on_atoms = max((least for group, least in counts if not group), default=1)
    if on_atoms * math.prod(least for group, least in counts if group) > MAX_REPEATS:
        raise ValueError(f"{place} repeats more than {MAX_REPEATS:,} times: lower the counts in braces, or use +")
    try:
        regex.compile(pattern)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(f"{place} is not a regular expression ({error}): mend it, or use `contains`") from None


def evaluate(condition: Mapping[str, Any], fields: Mapping[str, Any], ask: Callable[[str], bool]) -> Result:
    """Try a `checked` condition. A question is asked once at most, and only if the free tests leave it open."""
    result = _decide(condition, fields, cache(ask))
    assert result is not None
    return result


def _decide(
    condition: Mapping[str, Any], fields: Mapping[str, Any], ask: Callable[[str], bool] | None
) -> Result | None:
    """Evaluate a condition, or return None if it hangs on a question and there is nobody to ask."""
    if "field" in condition:
        return _try_test(condition, fields)
    if "not" in condition:
        inner = _decide(condition["not"], fields, ask)
        return None if inner is None else Result(not inner.matched, inner.why)
    if "ask" in condition:
        if ask is None:
            return None
        answer = bool(ask(condition["ask"]))
        return Result(answer, f'the answer to "{one_line(condition["ask"], 80)}" was {"yes" if answer else "no"}')
    decisive = "any" in condition
    open_parts = condition["any" if decisive else "all"]
    reasons = []
    for asker in (None, ask) if ask else (None,):
        parts, open_parts = open_parts, []
        for part in parts:
            result = _decide(part, fields, asker)
            if result is None:
                open_parts.append(part)
            elif result.matched == decisive:
                return result
            else:
                reasons.append(result.why)
    return None if open_parts else Result(not decisive, one_line(" and ".join(dict.fromkeys(reasons))))


def _try_test(test: Mapping[str, Any], fields: Mapping[str, Any]) -> Result:
    name = test["field"]
    value = lookup(fields, name)
    if value is None:
        return Result(False, f"the event has no {name}")
    operator = next(key for key in _OPERATORS if key in test)
    holds, fails = _OPERATORS[operator]
    choices = test[operator] if isinstance(test[operator], list) else [test[operator]]
    texts = [as_text(item) for item in (value if isinstance(value, list | tuple) else [value]) if item is not None]
    for wanted in choices:
        if _holds_for_any(operator, wanted, texts):
            return Result(True, f'{name} {holds} "{one_line(wanted, 60)}"')
    listed = some([f'"{one_line(wanted, 60)}"' for wanted in choices], 3)
    return Result(False, f"{name} {fails} {'any of ' if len(choices) > 1 else ''}{listed}")


def _holds_for_any(operator: str, wanted: str, texts: list[str]) -> bool:
    if operator == "regex":
        return _regex_finds(wanted, texts)
    wanted, folded = _folded(wanted), map(_folded, texts)
    if operator == "contains":
        return any(wanted in text for text in folded)
    if operator == "glob":
        return any(map(_glob_matcher(wanted), folded))
    if _NUMBER.fullmatch(wanted):
        return any(_NUMBER.fullmatch(text) and Decimal(text) == Decimal(wanted) for text in folded)
    return wanted in folded


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def _regex_finds(pattern: str, texts: list[str]) -> bool:
    from time import monotonic

    import regex

    # One allowance for the whole field, however many items it has.
    deadline = monotonic() + REGEX_SECONDS
    try:
        return any(regex.search(pattern, text, timeout=max(deadline - monotonic(), 1e-6)) for text in texts)
    except (TimeoutError, MemoryError):
        raise Undecided(
            f'the regex "{one_line(pattern, 60)}" gave no answer within {REGEX_SECONDS:g} s: simplify it'
        ) from None


def _glob_matcher(pattern: str) -> Callable[[str], bool]:
    """Return a test for a glob that never backtracks: it follows every way of matching at once, a bit a piece."""
    pieces = _GLOB_PIECE.findall(re.sub(r"(?<![^/])(?:\*\*+/)+", "**/", pattern))

    def bits(test: Callable[[str], bool]) -> int:
        return sum(1 << index for index, piece in enumerate(pieces) if test(piece))

    stars = bits(lambda piece: piece.startswith("*"))
    deep_stars = bits(lambda piece: piece.startswith("**"))
    folders = bits(lambda piece: piece.startswith("**") and piece.endswith("/"))

    @cache
    def passed_by(character: str) -> int:
        if character == "/":
            return bits(lambda piece: piece.endswith("/"))
        return bits(lambda piece: fnmatchcase(character, piece)) & ~stars

    def past_empty_stars(reached: int) -> int:
        while (further := reached | (reached & stars) << 1) != reached:
            reached = further
        return reached

    def matches(text: str) -> bool:
        reached = past_empty_stars(1)
        for character in text:
            stayed = reached & (deep_stars if character == "/" else stars)
            # Once `**/` has taken a character, only a slash ends it.
            reached = past_empty_stars((reached & passed_by(character)) << 1 | stayed & ~folders) | stayed
            if not reached:
                return False
        return bool(reached >> len(pieces))

    return matches
