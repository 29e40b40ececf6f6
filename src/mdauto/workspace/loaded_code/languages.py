"""Reading one file in its language. Comments are left out, since they load nothing."""

import posixpath
import re
from itertools import accumulate

from mdauto.wiki import pages
from mdauto.workspace.loaded_code import imports, shell
from mdauto.workspace.loaded_code.references import SOMEWHERE, How, References, is_code

_STRINGS = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_HASH_COMMENTS = rf"""(?m)^[ \t]*+(?s:r?\"\"\".*?(?:\"\"\"|\Z))|({_STRINGS})|(?<!\S)#.*"""
_SLASH_COMMENTS = rf"(?m)({_STRINGS})|(?<!\S)//.*|(?<!\S)/\*(?s:.*?)(?:\*/|\Z)"
_STARTS_CODE = (
    r"subprocess|child_process|\b(?:system|popen|exec\w*|spawn\w*|run_path|spec_from_file_location|Open3|Worker)\b"
)


def read(found: References, path: str, source: str) -> None:
    name, suffix = posixpath.basename(path).lower(), posixpath.splitext(path)[1].lower()
    first = source.partition("\n")[0] if source.startswith("#!") else ""
    is_node = bool(re.fullmatch(r"\.[mc]?[jt]sx?", suffix) or re.search(r"\b(node|deno|bun)\b", first))
    source = re.sub(_SLASH_COMMENTS if is_node else _HASH_COMMENTS, r"\1", source)
    # Whatever a script names under `scripts/`, such as a query or a template, is part of it.
    named = re.findall(r"(?<![\w-])scripts/[\w./-]+\w", source)
    found.add("", How.IMPORTED, *(each for each in named if not pages.is_page(each)))
    if name == "package.json":
        _package(found, path, source)
    elif name.endswith(("makefile", "justfile", ".mk", ".just")):
        _makefile(found, path, source)
    elif is_node:
        imports.node(found, path, source)
        _started(found, path, source)
    elif suffix == ".py" or "python" in first:
        imports.python(found, path, source.replace("\\\n", " "))
        _started(found, path, source)
    elif is_code(path) and suffix not in (*shell.SUFFIXES, ".fish"):
        imports.other(found, path, source)
        _started(found, path, source)
    else:
        shell.read(found, path, source)


def _started(found: References, path: str, source: str) -> None:
    """Add the programs that a file's strings name, if it starts any. A line that writes a file names none."""
    if not re.search(_STARTS_CODE, source):
        return
    for line in source.splitlines():
        if re.search(r"""(?i)write|print|\.log\(|["'][wa]b?["']\s*[,)]""", line) and not re.search(_STARTS_CODE, line):
            continue
        strings = imports.strings_in(line)[:20]
        joined = accumulate(reversed(strings), lambda rest, folder: f"{folder}/{rest}")  # as in `ROOT / "lib" / "a.sh"`
        names = [name for name in (*strings, *joined) if is_code(name) or "/" in name]
        found.add(path, How.RUN, *(f"{SOMEWHERE}/{name}" for name in names if SOMEWHERE not in name))
        if strings and (re.search(_STARTS_CODE, line) or line.lstrip().startswith("[")):
            shell.read(found, path, " ".join(["python"] * ("executable" in line) + strings))


def _package(found: References, path: str, source: str) -> None:
    found.enter(path, posixpath.dirname(path))
    for main in re.findall(r'"main"\s*:\s*"([^"]+)"', source):
        imports.node_file(found, path, main, How.IMPORTED)
    for block in re.findall(rf'"scripts"\s*:\s*\{{((?:{_STRINGS}|[^}}"])*+)', source):
        for command in re.findall(r'"\s*:\s*"((?:\\.|[^"\\])*+)"', block):
            shell.read(found, path, command.replace('\\"', '"'))


def _makefile(found: References, path: str, source: str) -> None:
    """Read a Makefile or justfile as the shell script that its variables and recipes amount to."""
    source = re.sub(r"\$\((\w+)\)|\{\{ *(\w+) *\}\}", r"${\1\2}", source.replace("\\\n", " "))
    lines = []
    for line in source.replace("$(shell ", "$(").replace("$$", "$").splitlines():
        if included := re.match(r"(?:-?include|import\??) +(.*)", line):
            lines += [f". {name}" for name in included[1].split()]
        elif assigned := re.match(r"(?:export +)?(\w+) *[:?+]*= *(.*)", line):
            lines.append(f'{assigned[1]}="{assigned[2].strip().replace(chr(34), "")}"')
        elif line[:1].isspace():
            lines.append(line.lstrip(" \t@+-"))
        elif "$<" in source or "$^" in source:  # a recipe may run its prerequisites
            found.add(
                path, How.RUN, *(name for name in line.partition(":")[2].split() if name.endswith((".py", ".sh")))
            )
    shell.read(found, path, "\n".join(lines))
