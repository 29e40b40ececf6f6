"""The grants and tools that a job needs here, as far as its command or prompt shows them. It had no sandbox before."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from mdauto.authoring.importers.job import Job

_PATH_IN_PROSE = (
    r"""(?<=[`"'])~/[^`"'\n]+(?=[`"'])|(?<![\w/:.*~-])(?:~|\$HOME|/[\w.-]+)/[^\s"'`<>(),;]*[^\s"'`<>(),;.:!?]"""
)
_WRITES_TO = (
    r"(?i)\b(?:(?:save|write|append|export|store|put|copy|move|add)\b[^.\n]*\b(?:to|in|into|under|as|at)"
    r"|update|edit)\W+$"
)
_HOST_IN_PROSE = r"(?i)(?<![\w@/.:-])(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|ai|edu|gov|co\.uk)(?![\w@-]|\.\w)"
_USES_THE_WEB = (
    r"(?i)\b(?:web|internet|online|google|browse|news|headlines|weather|forecast|look up"
    r"|(?:re)?search(?! (?:\w+ ){0,2}(?:notes|wiki|vault|files|folder|repo\w*|code|logs?)\b))(?:\b|_)"
)
_WEB_TOOL = r"(?i)web|browser|search|playwright|tavily"
_PASSES_ON = r"\w+=.*|-.*|\d+[smh]?|env|nice|ionice|sudo|timeout|time|exec|nohup|chronic"
_RUNS_ITS_ARGUMENT = r"(ba|da|z)?sh|python[\d.]*|node|ruby|perl|php|source|\."
_ONLY_READS = r"cat|grep|rg|head|tail|wc|ls|du|df|stat|test|\[|diff|jq|awk|echo|printf|sha\d+sum|md5sum"
_WRITES_ITS_LAST = ("cp", "rsync", "scp", "ln")
_SYSTEM = ("/dev/", "/proc/", "/sys/", "/usr/", "/bin/", "/etc/")


def add_to(job: Job, workspace: Path) -> None:
    """Fill in the job's `sandbox` and `tools`, and add a note on what was granted."""
    if job.folder:
        _for_its_folder(job, Path(os.path.expanduser(job.folder)), workspace.resolve())
    if job.run:
        job.write += _written_by(job.run)
    else:
        _for_an_agent(job)
    job.read, job.write = (_grantable(job, paths, workspace) for paths in (job.read, job.write))
    job.network = list(dict.fromkeys(job.network))
    if job.write:
        job.notes.append(f"`sandbox` lets it write {', '.join(job.write)}, unreviewed and in a dry run too.")
    missing = [path for path in job.write if not os.path.exists(os.path.expanduser(path))]
    job.notes += [f"Create {path}, or remove it from `sandbox`: only what exists can be granted." for path in missing]
    limit = "can write nothing else outside its checkout" if job.run else "can read and reach only what is named"
    job.notes.append(f"It {limit}. If a run is denied something, its output names the grant for `sandbox`.")


def _for_its_folder(job: Job, folder: Path, workspace: Path) -> None:
    """Have a command start where it did, and let an agent read there. The workspace's place is the checkout's."""
    is_ours = folder.is_absolute() and folder.resolve().is_relative_to(workspace)
    place = str(folder.resolve().relative_to(workspace) if is_ours else folder)
    if not is_ours and not (job.run and folder.is_absolute()):
        job.read.append(place)
        job.notes.append(f"It ran in {job.folder}, and now runs in this workspace. See `repos` and `sources`.")
    elif job.run and place != ".":
        job.run = f"cd {shlex.quote(place)} || exit\n{job.run}"
    elif place != ".":
        job.notes.append(f"It ran in {place}, and now starts at the top of the workspace: check its relative paths.")


def _for_an_agent(job: Job) -> None:
    for found in re.finditer(_PATH_IN_PROSE, job.prompt):
        is_written = re.search(_WRITES_TO, job.prompt[max(0, found.start() - 100) : found.start()])
        # `/api/items` is no file.
        if found[0].startswith(("~", "$")) or os.path.exists(os.path.dirname(found[0])):
            (job.write if is_written else job.read).append(found[0])
    job.network += [host.lower() for host in re.findall(_HOST_IN_PROSE, job.prompt)]
    words = re.sub(rf"\S+://\S+|{_PATH_IN_PROSE}", "", job.prompt)
    uses_web = re.search(_WEB_TOOL, job.had_tools) or re.search(_USES_THE_WEB, words)
    job.tools = ["read", "edit", *(["web"] if uses_web else [])]
    if uses_web:
        job.notes.append("It seems to use the web, so `tools` has `web`. Remove that if its `sources` can do.")


def _written_by(command: str) -> Iterator[str]:
    """Yield the folders that a command enters, where it sends output, and the arguments that it may change."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split = " \t", True
    try:
        tokens = [*lexer, ";"]
    except ValueError:
        return
    words: list[str] = []
    for before, token in pairwise(["", *filter(None, tokens)]):
        if not token.strip("();|&\n"):
            yield from _changed_arguments(words)
            words = []
        elif before.endswith(">"):
            yield token
        elif token.strip("<>&") and before != "<" and (words or not re.fullmatch(_PASSES_ON, token)):
            words.append(token)


def _changed_arguments(words: list[str]) -> Iterator[str]:
    name, arguments = os.path.basename("".join(words[:1])), [word.rpartition("=")[2] for word in words[1:]]
    if name.endswith("sh") and words[1:2] in (["-c"], ["-lc"]):
        yield from _written_by(" ".join(words[2:3]))
    elif name in _WRITES_ITS_LAST:
        yield from [word for word in arguments if not word.isdigit() and not word.startswith("-")][-1:]
    elif re.fullmatch(_RUNS_ITS_ARGUMENT, name):
        yield from [word for word in arguments if not word.startswith("-")][1:]
    elif not re.fullmatch(_ONLY_READS, name):
        yield from arguments


def _grantable(job: Job, paths: list[str], workspace: Path) -> list[str]:
    """Return the paths as grants. The workspace is never one, nor the home folder or another folder that holds it."""
    home, granted = Path.home(), []
    for typed in dict.fromkeys(paths):
        path = re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", typed)
        if not re.match(r"~$|~?/", path) or path.startswith(_SYSTEM) or not path.isprintable():
            continue
        path = re.sub(r"/[^/]*(?:[*?$`{<%]|YYYY).*", "", path) or "/"  # a name that varies needs its folder
        place = Path(os.path.normpath(os.path.expanduser(path)))
        if place.resolve().is_relative_to(workspace.resolve()):
            job.notes.append(f"{path} is in this workspace: name the pages that it changes in `wiki_targets`.")
        elif home.is_relative_to(place) or workspace.resolve().is_relative_to(place.resolve()):
            job.notes.append(f"{path} is too wide to grant. Name what it needs there under `sandbox`.")
        else:
            granted.append(f"~/{place.relative_to(home)}" if place.is_relative_to(home) else str(place))
    return [path for path in dict.fromkeys(granted) if not path.startswith(tuple(f"{each}/" for each in granted))]
