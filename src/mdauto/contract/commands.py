"""The workspace files that a shell command names. A run may not change them, and approval covers them."""

import posixpath
import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

_RUNS_ITS_ARGUMENT = (
    r"(python[\d.]*|\$\{?AUTO_PYTHON\}?|(ba|da|z|k)?sh|fish|node|deno|bun|tsx|ruby|perl|php|lua|Rscript|source|\."
    r"|exec|env|uv|run|npx|sudo|time|nice|xargs)"
)
_SHELLS = r"(ba|da|z|k)?sh|fish|eval"
_SCRIPT_SUFFIXES = (
    *(".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts"),
    *(".rb", ".pl", ".php", ".lua", ".awk", ".jq", ".sed"),
)
_PAGE_SUFFIXES = (".md", ".markdown", ".mdx")
_IMPLIED = {"make": ("Makefile", "makefile", "GNUmakefile"), "just": ("justfile",), "npm": ("package.json",)}


class NamedFiles(NamedTuple):
    programs: set[str]  # would be executed
    arguments: set[str]  # any other word that could be a path, except where output is sent


def named_files(commands: Iterable[str]) -> NamedFiles:
    """Return the paths that these commands would execute, and the others that they mention."""
    found = NamedFiles(set(), set())
    for command in commands:
        _scan(command, found, depth=0)
    return found


def _scan(command: str, found: NamedFiles, depth: int) -> None:
    runs_next, written_next, folder = True, False, ""
    runner = ""  # the shell or interpreter of the simple command so far
    words = _words(command)
    for before, word in zip(["", *words], words, strict=False):
        if not word.strip("();<>|&\n"):
            written_next = ">" in word
            runs_next = runs_next if "<" in word or written_next else True
            runner = runner if "<" in word or written_next else ""
        elif written_next:
            written_next = False
        elif before == "cd":
            folder = posixpath.join(folder, word)
        elif before == "-m" and runs_next:
            module = word.replace(".", "/")
            found.programs.update(_paths(folder, f"{module}.py") | _paths(folder, f"{module}/__main__.py"))
            runs_next = False
        else:
            if re.search(r"[\s(]", word):
                _scan_quoted(word, found, depth, is_shell=bool(re.fullmatch(_SHELLS, runner)))
            executed = (runs_next and "=" not in word) or word.lower().endswith(_SCRIPT_SUFFIXES)
            if word.lower().endswith(_PAGE_SUFFIXES) and not word.startswith("./"):
                # A page that starts a line of a here-document, or follows `python -`, is only mentioned.
                executed = executed and bool(runner) and before != "-"
            name = posixpath.basename(word)
            if re.fullmatch(_SHELLS, name) or (runs_next and re.fullmatch(_RUNS_ITS_ARGUMENT, name)):
                runner = name
            (found.programs if executed else found.arguments).update(_paths(folder, word.rpartition("=")[2]))
            for implied in _IMPLIED.get(word, ()):
                found.programs.update(_paths(folder, implied))
            passes_on = word.startswith("-") or "=" in word or word in ("if", "then", "else", "do", "!", "{")
            runs_next = runs_next and bool(passes_on or re.fullmatch(_RUNS_ITS_ARGUMENT, name))


def _scan_quoted(text: str, found: NamedFiles, depth: int, *, is_shell: bool) -> None:
    """Scan a quoted word. That of `sh -c` is a command; in any other, as that of `echo`, only scripts run."""
    if depth < 2:
        for command in [text] if is_shell else re.findall(r"\$\(([^()]*)\)", text):
            _scan(command, found, depth + 1)
    for word in [] if is_shell else re.findall(r"[^\s()\[\]{};,<>|&'\"`=]+", text):
        (found.programs if word.lower().endswith(_SCRIPT_SUFFIXES) else found.arguments).update(_paths("", word))


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return [word for word in lexer if word]
    except ValueError:  # an apostrophe in a comment or here-document
        return re.findall(r"[();<>|&\n]+|[^\s();<>|&'\"]+", command)


def _paths(folder: str, word: str) -> set[str]:
    word = re.sub(r"^\$\{?PWD\}?/", "", word)
    if not word or word.startswith(("/", "-")) or len(word) > 250:
        return set()
    return {posixpath.normpath(word), posixpath.normpath(posixpath.join(folder, word))}
