"""Whether a task asks for files in the workspace to be changed, as far as its words or its command show."""

import re

from mdauto.contract.model import Contract

_VERB = r"(?:re)?write|save|append|add|update|edit|create|store|put|record|maintain|refresh|move|modify|insert"
_FILE = r"(?:/[\w.{}<>*-]+)*\.(?:md|txt|csv|json|ya?ml|html)\b"
_FOLDER = r"(?:/[\w-]+)*/(?![\w<{])"
_PATH = rf"(?<![^\s`\"'(\[>])(?:\./)?\w[\w.{{}}<>*-]{{0,200}}(?:{_FILE}|{_FOLDER})"
_LEAD = r"\s+(?:(?:the|a|an|my|our|new|each|every|today's|file|page|note)\s+)*"
_CHANGED = re.compile(
    rf"(?i)(?<!the )(?<!\ba )\b(?:{_VERB})(?:{_LEAD}|(?:\s.{{0,120}}?)?\s(?:to|in|into|under|as|at){_LEAD})"
    rf"[`\"']?(?:(?P<path>{_PATH})|\[\[|(?:wiki|vault|pages?)\b(?!/))"
)
_REDIRECTED = re.compile(rf"(?:>|\btee (?:-a )?) *[\"']?(?P<path>{_PATH})")
_FORBIDS = re.compile(r"(?i)\b(?:not|never|no|without|nothing)\b|n['\u2019]t\b")


def changed_paths(contract: Contract) -> list[str] | None:
    """Return the paths that the task seems to change, which is empty if it names none. None if it only reports."""
    if contract.is_script:
        command = contract.run or ""
        found = [] if re.search(r"\bcd ", command) else list(_REDIRECTED.finditer(command))
    else:
        clauses = re.split(r"(?<=[.;!?])\s|\n(?=\W)|, but ", contract.body)
        found = [
            match
            for clause in map(" ".join, map(str.split, clauses))
            for match in _CHANGED.finditer(clause)
            if not _FORBIDS.search(clause, 0, match.end())
        ]
    paths = [(match["path"] or "").removeprefix("./") for match in found]
    # What a run puts there is kept as an attachment.
    paths = [path for path in paths if not path.startswith("outputs/")]
    return list(dict.fromkeys(map(_as_target, filter(None, paths)))) if paths else None


def _as_target(path: str) -> str:
    """Return the path with `*` for each part that the task's words leave open."""
    return re.sub(r"(?:\{+[^{}]*\}+|<[^<>]*>|YYYY(?:-MM)?(?:-DD)?|\*)+", "*", path)
