import pytest

from mdauto.integrations.decoding import decode
from mdauto.integrations.html_text import message_text, readable_lines, title_of
from mdauto.integrations.sources import documents
from mdauto.integrations.sources.classify import url_in
from mdauto.integrations.sources.model import CannotRead

WORDS = "Магазин сегодня закрыто, приходите завтра"
META = '<meta charset="windows-1251">'


@pytest.mark.parametrize(
    ("text", "codec", "content_type"),
    [
        (META + WORDS, "cp1251", "text/html"),
        (META + WORDS, "utf-8", "text/html; charset=utf-8"),
        (META + WORDS, "utf-8", "application/json"),
        (META + WORDS, "utf-8", "text/plain"),
        (WORDS, "cp1251", "text/plain"),
        (WORDS, "utf-16", "text/html; charset=latin1"),
        (WORDS, "utf-8-sig", ""),
        ("12 €", "cp1252", "text/plain; charset=iso-8859-1"),
    ],
)
def test_bytes_are_read_as_a_browser_reads_them(text, codec, content_type):
    assert decode(text.encode(codec), content_type) == text


def test_html_keeps_its_words_whatever_is_left_open():
    page = (
        "<title>A &amp; B</title><nav><a href='//me:pw@e.org/x'>Home</a><svg><title>icon</title></svg><h1>Tea</h1>"
        "<script>no</script><table><tr><td>1<td>2</table><pre>a\n b</pre><![odd]></body></html><p>Late"
    )
    lines = ["A & B", "Home <http://e.org/x>", "Tea", "| 1 | 2", "a", "b", "Late"]
    assert readable_lines(page, "http://e.org/") == lines
    assert [title_of(page), title_of("<svg><title>x</title></svg><h1>T<br>ea</h1>b"), title_of("")] == [
        "A & B",
        "T ea",
        "",
    ]
    assert "".join(readable_lines("<b>é" * 5000 + "</i>" * 5000 + "<p>End")) == "é" * 5000 + "End"
    assert message_text("<p>a<br>b</p><pre>c\n  d</pre>") == "a\nb\n\nc\n  d"


def pdf(*pages, trailer=""):
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for text in pages:
        stream = f"BT /F 12 Tf 9 50 Td ({text}) Tj ET"
        font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 99]{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def test_a_document_gives_its_text_and_names_the_pages_without_any():
    assert documents.text_of(pdf("Tea", ""), "download").startswith("[Page 1]\nTea\n\n[Page 2]\n(This page has no text")
    assert documents.text_of(f"{META}<p>{WORDS}".encode("cp1251"), "a.HTM") == WORDS + "\n"
    assert documents.text_of(b'<a href="https://example.org/a">it</a>', "a.html") == "it <https://example.org/a>\n"


LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"


@pytest.mark.parametrize(
    ("content", "seconds", "cause"),
    [
        (pdf(""), 99, "scan"),
        (pdf("a", trailer=LOCK), 99, "encrypted"),
        (b"%PDF-", 99, "damaged"),
        (pdf("a"), 0.001, "within"),
    ],
    ids=["scanned", "encrypted", "damaged", "slow"],
)
def test_a_pdf_that_cannot_be_read_says_why(monkeypatch, content, seconds, cause):
    monkeypatch.setattr(documents, "_PDF_SECONDS", seconds)
    with pytest.raises(CannotRead, match=cause):
        documents.text_of(content, "a.pdf")


def test_a_url_with_a_note_is_still_that_url():
    sources = ["http://e.org/a", "http://e.org/a (new papers)", " <http://e.org/a>, weekly", "see the news", ""]
    assert [url_in(source) for source in sources] == [*["http://e.org/a"] * 3, None, None]
