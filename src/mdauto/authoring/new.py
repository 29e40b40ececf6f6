"""`auto new`: writing a contract to start from."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import yaml

from mdauto.contract.checking import check_contract
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, InvalidFile, Problem
from mdauto.run import choose
from mdauto.run.maintenance import index
from mdauto.run.validate import PLACEHOLDER, problems_before_saving
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.workspace import Workspace

_AGENT_BODY = f"""Keep {{targets}} up to date.

{PLACEHOLDER}: what to look at, what is worth recording, and what a good result looks like.
If nothing is worth recording, change nothing.
"""
_SCRIPT_BODY = "Say here what the command does, and what to do when it fails.\n"


class _ReadableDumper(yaml.SafeDumper):
    """Writes YAML that is easy to edit: a key a line, simple lists in brackets, and longer text as a block."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, all(isinstance(item, str) for item in sequence))


class Draft(NamedTuple):
    """A contract that is yet to be written. `comment` goes at the top of its frontmatter."""

    slug: str
    keys: Mapping[str, Any]
    body: str
    comment: str = ""


def create(workspace: Workspace, slug: str, **fields: Any) -> str:
    """Write a contract from the `fields` of `blank`, and return its path."""
    return write(workspace, blank(workspace, free_slug(workspace, slug), **fields))


def blank(
    workspace: Workspace,
    slug: str,
    *,
    title: str | None = None,
    schedule: str = "on-demand",
    agents: Sequence[str] = (),
    targets: Sequence[str] = (),
    run: str | None = None,
) -> Draft:
    """Return a contract with a placeholder for its body."""
    targets = list(targets) or [workspace.in_wiki(f"{slug}.md")]
    keys = {
        "title": title or title_of(slug),
        "slug": slug,
        "schedule": schedule,
        **({"run": run} if run else {}),
        **({"agents": list(agents)} if agents or not run else {}),
        **({} if run else {"tools": ["read", "edit"]}),
        "wiki_targets": targets,
        "sources": [],
        "output_format": "markdown",
        "tags": [],
    }
    body = _SCRIPT_BODY if run else _AGENT_BODY.format(targets=", ".join(targets))
    return Draft(slug, keys, body)


def title_of(slug: str) -> str:
    return slug.replace("-", " ").capitalize()


def free_slug(workspace: Workspace, typed: str) -> str:
    """Return the slug that was typed. Raises AutoError if it is malformed or taken."""
    slug = checked_slug(typed)
    if (workspace.root / FOLDER / f"{slug}.md").exists():
        raise _exists_error(f"{FOLDER}/{slug}.md")
    return slug


def checked_slug(typed: str) -> str:
    """Return the slug that was typed. Raises AutoError if it is malformed."""
    slug = typed.removesuffix(".md")
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", slug):
        like = "-".join(re.findall("[a-z0-9]+", slug.lower())) or "release-watch"
        raise AutoError(f"{slug!r} is not a slug.", f"Use lowercase letters, digits and hyphens, as in {like}.")
    if slug == "readme":
        raise AutoError(f"{FOLDER}/readme.md is never read as a contract.", "Choose another slug.")
    return slug


def text_of(draft: Draft) -> str:
    header = yaml.dump(dict(draft.keys), Dumper=_ReadableDumper, sort_keys=False, allow_unicode=True, width=1 << 20)
    comment = "".join(f"# {line}\n" for line in draft.comment.splitlines())
    return f"---\n{comment}{header}---\n{draft.body}"


def write(workspace: Workspace, draft: Draft, *, must_fit_settings: bool = False) -> str:
    """Write a valid contract, whole and over no file, and return its path."""
    path, text = f"{FOLDER}/{draft.slug}.md", text_of(draft)
    checked = _checked(workspace, path, text.encode(errors="surrogateescape"))
    if must_fit_settings and (problems := problems_before_saving(workspace, checked)):
        raise _not_written_error(path, problems)
    file = workspace.root / path
    with ExitStack() as unless_written:
        try:
            with file.open("xb") as stream:
                unless_written.callback(file.unlink)
                stream.write(text.encode(errors="surrogateescape"))
        except FileExistsError:
            raise _exists_error(path) from None
        unless_written.pop_all()
    index.keep_listed(workspace)
    return path


def _exists_error(path: str) -> AutoError:
    return AutoError(f"{path} exists already.", "Edit it, or choose another slug.")


def _not_written_error(path: str, problems: Sequence[Problem]) -> AutoError:
    """Return an error that lists the problems without line numbers, since there is no file yet."""
    faults = [f"{problem.message}\n  Fix: {problem.fix}" for problem in problems]
    return AutoError("\n".join([f"{path} was not written.", *faults]))


def _checked(workspace: Workspace, path: str, content: bytes) -> dict[str, Any]:
    try:
        checked = check_contract(path, content)
    except InvalidFile as invalid:
        raise _not_written_error(path, invalid.problems) from None
    known = choose.known_names(workspace)
    if unknown := [name for name in Contract.from_data(checked).agents if name not in known]:
        fix = f"Use one of {', '.join(known)}, or describe it under `agents` in auto.yaml."
        raise AutoError(f"There is no agent {unknown[0]!r}.", fix)
    return checked
