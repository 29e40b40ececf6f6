"""The page of the latest reports, and the search through all of them."""

from itertools import groupby
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from markupsafe import Markup

from mdauto.server.service import reports, runs
from mdauto.server.service.wiki import Wiki
from mdauto.server.web.access import CurrentCaller, CurrentWorkspace
from mdauto.server.web.pages import filters, untrusted
from mdauto.server.web.pages.rendering import page
from mdauto.server.web.pages.titles import titles_of

router = APIRouter()
_CHARACTERS = 8000  # of each report; its run's page has the rest


class Card(NamedTuple):
    """One report as the page shows it."""

    report: reports.Report
    html: Markup
    is_cut: bool
    pages: dict[str, str]  # the address of each that it changed, and that the reader may see
    attachments: dict[str, str]


@router.get("/reports")
def show(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller) -> Response:
    asked, wiki = filters.of_request(request, workspace), Wiki(workspace, caller)
    found = reports.latest(
        workspace, caller, asked.zone, slug=asked.automation, grep=asked.q, until=asked.date, before=asked.before
    )

    titles = titles_of(workspace, caller)

    def card(report: reports.Report) -> Card:
        run, text = report.receipt, _start_of(report.text)
        files = untrusted.attachment_addresses(run.run, runs.list_attachments(workspace, caller, run.run))
        pages = {path: untrusted.address_of(path) for path in run.changed if wiki.has(path)}
        html = untrusted.rendered(_untitled(text, titles.get(run.slug, "")), files, wiki.finder(run.output), below=3)
        return Card(report, html, text != report.text, pages, files)

    return page(
        request,
        "reports.html",
        asked=asked,
        days=[(day, list(map(card, its))) for day, its in groupby(found.reports, lambda report: report.day)],
        next=found.next,
        titles=titles,
    )


def _untitled(text: str, title: str) -> str:
    """Return a report without a first heading that its card has already."""
    first, _, rest = text.partition("\n")
    return rest if first.casefold() == f"# {title}".casefold() else text


def _start_of(text: str) -> str:
    if len(text) <= _CHARACTERS:
        return text
    return text[: max(text.rfind("\n", 0, _CHARACTERS), _CHARACTERS // 2)]
