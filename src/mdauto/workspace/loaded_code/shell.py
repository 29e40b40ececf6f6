"""What a shell script sources and starts."""

import posixpath
import re
from itertools import pairwise

from mdauto.workspace.loaded_code import imports
from mdauto.workspace.loaded_code.references import SOMEWHERE, How, References, is_code

SUFFIXES = (".sh", ".bash", ".zsh")
_WORD = r"""(?:"(?:\\.|[^"\\])*+"|'[^']*+'|\\.|[^\s;&|()<>'"\\])++"""
_TOKEN = rf"#.*|[;&|()]+|[<>]+|{_WORD}"
_TEXT_TO_PRINT = r"""(?ms)(\bcat\b[^\n|]{0,200}?<<-? *["']?(\w+)["']?[^\n|]*\n).*?(?:^\s*\2$|\Z)"""
_KEYWORDS = r"if|then|elif|else|while|until|do|!|\{|export|local|readonly|declare|-.*|\d+[smh]?"
_WRAPPERS = r"exec|env|command|sudo|time|timeout|nice|nohup|xargs|flock|npx|uv|poetry|pipenv|bundle|run|eval|trap"
_SHELLS = r"(ba|da|z|k)?sh|fish|source|\."
_INTERPRETERS = rf"{_SHELLS}|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|Rscript"
_PROJECT_FILES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
}
_MAX_VALUES = 20
_MAX_DEPTH = 4


def read(found: References, origin: str, source: str, depth: int = 0) -> None:
    source = re.sub(_TEXT_TO_PRINT, r"\1", source.replace("\\\n", " "))
    source = re.sub(r"(?m)^[ \t]*+#.*", "", source)
    for line in source.splitlines():
        for command in _without_substitutions(line):
            words: list[str] = []
            for before, token in pairwise(["", *re.findall(_TOKEN, command), ";"]):
                if token[0] in ";&|()":
                    _command(found, origin, words, depth)
                    words = []
                elif token[0] not in "#<>" and not before.endswith(">"):
                    words.append(re.sub(r"""\\(.)|"((?:\\.|[^"\\])*)"|'([^']*)'""", r"\1\2\3", token))
    # Code given with `-c`, `-e` or a here-document.
    if "import " in source and re.search(r"(?i)python\S* +(-\w+ +)*(-c|-? *<<)", source):
        found.search("", ".")
        imports.python(found, "", source)
    if re.search(r"\bnode +(-|<<)", source):
        imports.node(found, "", source)


def _without_substitutions(line: str) -> list[str]:
    """Return the commands in a line's `$(...)`, innermost first, and then the line with their results unknown."""
    inner: list[str] = []

    def take(found: re.Match[str]) -> str:
        inner.append(found[1] or found[2] or "")
        return "${_}"

    for _ in range(_MAX_DEPTH):
        line = re.sub(r"\$\(([^()]*+)\)|`([^`]*+)`", take, line)
    return [*inner, line]


def _values(found: References, word: str) -> list[str]:
    """Return what a word may be once its variables are filled in."""
    values = [""]
    for number, part in enumerate(re.split(r"\$(\w+|\{[^{}]*+\}|[@*])", word)):
        options = [part]
        if number % 2:
            name, _, default = part.strip("{}").replace(":=", ":-").partition(":-")
            usual = {"HOME": "~", "AUTO_PYTHON": "python", "MAKE": "make"}.get(name, SOMEWHERE)
            options = [*found.variables.get(name, [] if default else [usual]), *filter(None, [default])]
        values = [value + option for value in values for option in options if len(value) < 1000][:_MAX_VALUES]
    return values


def _assign(found: References, origin: str, name: str, words: list[str]) -> None:
    values = [value for word in words for value in _values(found, word)]
    found.variables[name] = list(dict.fromkeys([*values, *found.variables.get(name, ())]))[:_MAX_VALUES]
    folders = [folder for value in values for folder in value.split(":")]
    if name == "PATH":
        found.enter(origin, *folders)
    elif name in ("PYTHONPATH", "PERL5LIB"):
        found.search(origin, *folders)


def _command(found: References, origin: str, words: list[str], depth: int) -> None:
    if words[:1] == ["for"] and len(words) > 3:
        return _assign(found, origin, words[1], words[3:])
    for number, word in enumerate(words):
        rest = words[number + 1 :]
        if assigned := re.fullmatch(r"(?s)(\w+)=(.*)", word):
            _assign(found, origin, assigned[1], [assigned[2]])
        elif word in ("cd", "pushd"):
            return found.enter(origin, *(value for each in rest for value in _values(found, each)))
        elif word in ("uv", "poetry"):
            found.search("", ".", "src")
        elif not re.fullmatch(f"{_KEYWORDS}|{_WRAPPERS}", word):
            arguments = [value for each in rest for value in _values(found, each)]
            for program in _values(found, word):
                _program(found, origin, program, arguments, depth)
            break
    return None


def _program(found: References, origin: str, program: str, arguments: list[str], depth: int) -> None:
    name = posixpath.basename(program)
    found.add(origin, How.RUN, program)
    if " " in program and depth < _MAX_DEPTH:  # a variable that holds a command, or the text of `eval`
        read(found, origin, " ".join([program, *arguments]), depth + 1)
    for flag, value in pairwise(arguments):
        if flag in ("-f", "--file", "--justfile") and re.fullmatch(r"[gm]?awk|sed|jq|make|just", name):
            found.add(origin, How.SOURCED, value)
        elif flag in ("-C", "--prefix", "--cwd") and name in _PROJECT_FILES:
            found.add(origin, How.SOURCED, *(f"{value}/{file}" for file in _PROJECT_FILES[name]))
        elif flag in ("-exec", "-execdir"):
            _program(found, origin, value, arguments[arguments.index(flag) + 2 :][:5], depth + 1)
    if name in _PROJECT_FILES and not {"-f", "--file", "-C", "--prefix"} & set(arguments):
        found.add(origin, How.SOURCED, *_PROJECT_FILES[name])
    elif re.fullmatch(_INTERPRETERS, name):
        _interpreted(found, origin, name, arguments, depth)
    elif name == SOMEWHERE:  # as in `"$PYTHON" job.py`
        found.add(origin, How.RUN, *filter(is_code, arguments))


def _interpreted(found: References, origin: str, interpreter: str, arguments: list[str], depth: int) -> None:
    is_shell = re.fullmatch(_SHELLS, interpreter)
    for flag, value in pairwise(["", *arguments]):
        if value == "-" or flag in ("-p", "--eval") or (flag in ("-c", "-e") and not is_shell):
            return None
        if flag == "-m":
            found.search("", ".")
            for folder in found.folders:
                found.search(folder.origin, folder.name)
            return imports.module(found, origin, f"{value}.__main__")
        if is_shell and re.fullmatch(r"-\w*c", flag):
            return read(found, origin, value, depth + 1) if depth < _MAX_DEPTH else None
        if value.startswith("-") or value == "run" or re.fullmatch(r"-\w*o|-[WXI]", flag):
            continue
        found.add(origin, How.SOURCED, value, *([] if is_shell or is_code(value) else [f"{value}/__main__.py"]))
        if interpreter in ("node", "bun", "tsx"):
            imports.node_file(found, origin, value, How.SOURCED)
        if flag not in ("-r", "--require", "--import"):
            break
    return None
