"""The text of PDF and HTML files."""

import json
import re
import subprocess
import sys
from pathlib import Path

from mdauto import files
from mdauto.integrations.sources.model import CannotRead
from mdauto.limits import MB

DOCUMENT_BYTES = 100 * MB
_HTML_BYTES = 20 * MB
_PDF_SECONDS = 120
_PDF_READER = Path(__file__).with_name("pdf_reader.py")
_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_HTML_START = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body)\b", re.I)
_PDF_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-")


def is_document(path: str) -> bool:
    """Return whether a file's name is that of a PDF or of HTML."""
    return path.lower().endswith((".pdf", *_HTML_SUFFIXES))


def text_of_file(file: Path) -> str:
    """Return the text of a PDF or HTML file. Raise `CannotRead` if it has none."""
    try:
        return text_of(files.read_regular(file, DOCUMENT_BYTES + 1) or b"", file.name)
    except OSError as error:
        raise CannotRead(error.strerror or str(error)) from error


def text_of(content: bytes, name: str) -> str:
    """Return the text of a PDF or of HTML, told by its content or else its name. Raise `CannotRead` if it has none."""
    # Slow to import, and a tick that only asks `is_document` must not pay for them.
    from mdauto.integrations import decoding, html_text

    if _PDF_START.match(content):
        return _pdf_text(content)
    if not _HTML_START.match(decoding.decode(content[:1024])) and not name.lower().endswith(_HTML_SUFFIXES):
        if name.lower().endswith(".pdf"):
            return _pdf_text(content)
        raise CannotRead("Neither a PDF nor HTML")
    _check_size(content, _HTML_BYTES)
    lines = html_text.readable_lines(decoding.decode(content, "text/html"), address="")
    if not lines:
        raise CannotRead("The page has no text")
    return "\n".join(lines) + "\n"


def _check_size(content: bytes, most: int) -> None:
    if len(content) > most:
        raise CannotRead(f"Larger than {most / MB:g} MB")


def _pdf_text(content: bytes) -> str:
    pages = _pdf_pages(content)
    if not any(pages):
        raise CannotRead("The PDF has no text. If it is a scan, run it through OCR")
    missing = "(This page has no text that can be read. It may be a scan.)"
    return "\n".join(f"[Page {number}]\n{text or missing}\n" for number, text in enumerate(pages, 1))


def _pdf_pages(content: bytes) -> list[str]:
    """Return each page's text, read by a process of its own so that a bad file can hang or crash only that."""
    _check_size(content, DOCUMENT_BYTES)
    command = [sys.executable, "-P", str(_PDF_READER), str(_PDF_SECONDS)]
    try:
        done = subprocess.run(command, input=content, capture_output=True, timeout=_PDF_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise CannotRead(f"The PDF could not be read within {_PDF_SECONDS:g} s") from None
    except OSError as error:
        raise CannotRead(f"The PDF reader could not start: {error.strerror}", passing=True) from error
    if done.returncode:
        raise CannotRead("The PDF is damaged, or too large to read")
    answer: list[str] | str = json.loads(done.stdout)
    if isinstance(answer, str):
        raise CannotRead(answer)
    return answer
