"""A read-only view of a page of the wiki, with who wrote each line."""

import posixpath
from collections import Counter
from itertools import groupby

from fastapi import APIRouter, Request, Response

from mdauto import markup
from mdauto.server.service.wiki import Wiki
from mdauto.server.web.access import CurrentCaller, CurrentWorkspace
from mdauto.server.web.pages import diffs, untrusted
from mdauto.server.web.pages.rendering import page
from mdauto.server.web.pages.titles import titles_of
from mdauto.wiki import pages

router = APIRouter()
_HIDDEN = "hidden"  # in place of the id of a run that the reader may not see


@router.get("/pages/{path:path}")
def show(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, path: str, view: str = "") -> Response:
    wiki = Wiki(workspace, caller)
    found = wiki.read(path)
    title = pages.describe(found.content)[0] or posixpath.splitext(posixpath.basename(path))[0]
    properties, body = _split(markup.decode(found.content))
    lines = [line._replace(run=_HIDDEN) if line.run and line.run not in found.runs else line for line in found.lines]
    return page(
        request,
        "wiki_page.html",
        path=path,
        address=untrusted.address_of(path),
        title=title,
        properties=properties,
        by_line=view == "blame",
        is_shallow=workspace.repo.is_shallow(),
        html=untrusted.rendered_page(body, title, wiki.finder(path)),
        stretches=[list(stretch) for _, stretch in groupby(lines[: diffs.MAX_LINES], lambda line: line.run)],
        is_cut=len(lines) > diffs.MAX_LINES if view == "blame" else len(body) > untrusted.SHOWN_CHARACTERS,
        runs=found.runs,
        written=Counter(line.run for line in lines if line.text.strip()),
        hidden=_HIDDEN,
        titles=titles_of(workspace, caller),
    )


def _split(text: str) -> tuple[dict[str, str], str]:
    """Return a page's properties as text, and its body. Frontmatter that is broken stays in the body."""
    try:
        header, body = pages.split(text, as_typed=True)
    except ValueError:
        return {}, text
    listed = {key: value if isinstance(value, list) else [value] for key, value in header.items() if key != "title"}
    # Only words: aliases can make a nested value too large to spell out.
    words = {key: ", ".join(each for each in values[:50] if isinstance(each, str)) for key, values in listed.items()}
    return {key: markup.one_line(value, 300) for key, value in words.items() if value}, body
