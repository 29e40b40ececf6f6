"""The program that reads a PDF on stdin, and prints as JSON its pages' text, or else why it cannot."""

import json
import math
import resource
import sys
from contextlib import suppress

import pypdfium2 as pdfium  # type: ignore[import-untyped]

_MEMORY_BYTES = 2 << 30
_MOST_CHARACTERS = 20_000_000


def _pages(content: bytes) -> list[str] | str:
    pages, size = [], 0
    try:
        for page in pdfium.PdfDocument(content):
            # PDFium marks the hyphen of a word that is split over two lines.
            text = page.get_textpage().get_text_range().replace("\ufffe", "-").replace("\0", "")
            page.close()
            pages.append("\n".join(text.splitlines()).strip())
            if (size := size + len(text)) > _MOST_CHARACTERS:
                return f"The PDF has more than {_MOST_CHARACTERS:,} characters"
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        return "The PDF is encrypted. Save a copy without its password" if is_locked else "The PDF is damaged"
    return pages


if __name__ == "__main__":
    # The limit on time ends this process even if its parent was killed.
    _SECONDS = math.ceil(float(sys.argv[1])) + 1
    for kind, most in (resource.RLIMIT_CPU, _SECONDS), (resource.RLIMIT_AS, _MEMORY_BYTES), (resource.RLIMIT_CORE, 0):
        with suppress(ValueError, OSError):  # already lower, or not enforced by this system
            resource.setrlimit(kind, (most, most))
    json.dump(_pages(sys.stdin.buffer.read()), sys.stdout)
