"""Bytes as text, by the rules that browsers follow."""

from w3lib.encoding import html_encoding, html_to_unicode, http_content_type_encoding, resolve_encoding


def decode(content: bytes, content_type: str = "") -> str:
    """Return the text of bytes that came with this Content-Type.

    A byte order mark decides, then the type's charset, then the markup's own declaration, then the bytes themselves.
    """
    media = content_type.partition(";")[0].strip().lower()
    if media.startswith(("image/", "audio/", "video/")) and not media.endswith("xml"):
        return content.decode(errors="replace")  # no text, even if it starts like a byte order mark
    if media and not media.endswith(("html", "xml")) and not http_content_type_encoding(content_type):
        # Outside markup, a <meta> is only quoted.
        charset = html_encoding(None, content.replace(b"<", b" ")) if media.startswith("text/") else "utf-8"
        content_type = f"{media}; charset={charset}"
    return html_to_unicode(content_type, content)[1]


def codec_of(label: str) -> str:
    """Return the codec for a mail's charset label, which often names less than its sender used."""
    return "utf-8" if label.lower() in ("ascii", "us-ascii") else resolve_encoding(label) or label
