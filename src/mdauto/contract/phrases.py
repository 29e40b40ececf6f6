"""Whether a report says something in its own voice, and does not merely quote it."""

import html
import re
import unicodedata
from collections.abc import Iterator

# Stands where something was left out, so that no phrase forms across the gap.
_GAP = "\0"
_SPACELESS_SCRIPTS = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_SPACELESS_SCRIPTS}]"
_OPENER = re.compile(r"\\[\\`<]|`+|<!--|<(code|pre|blockquote|q|script|style)(?:\s[^<>]*)?>")
_ADDRESS_OR_TAG = re.compile(r"(?<=\])\((?:[^()]|\([^()]*\))*+\)|</?[a-z][a-z0-9]*+(?:\s[^<>]*)?/?>")
_LINK_DEFINITION = re.compile(r"^\[[^\[\]^]+\]: *(?:https?://|\.{0,2}/|#).*", re.MULTILINE)
_DECORATION = re.compile(r"\]\[[^\[\]]*+\]|[*\[\]]|~~|(?<!\w)_++|(?<!_)_++(?!\w)")
_QUOTATION = re.compile(
    r'(?<![0-9])"[^"]*+"|“[^“”]*+”|„[^„“”]*+[“”]|«[^«»]*+»'
    # A single mark opens only before a word, and an apostrophe inside a word does not close it.
    r"|(?<!\w)['\u2018](?!\s|[0-9]0s)(?:[^'\u2018\u2019]|(?<=\w)['\u2019](?=\w))*+(?<!\s)['\u2019](?!\w)"
)


def contains_phrase(report: str, phrase: str) -> bool:
    """Return whether the phrase stands as whole words outside code, block quotes, comments and quotation marks."""
    wanted = _normalise_spaces(_undecorated(_folded(phrase)))
    if not wanted or not _has_the_words(report, wanted):
        return False
    before = f"(?<!{_LETTER})" if re.match(_LETTER, wanted[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, wanted[-1]) else ""
    whole_words = re.compile(before + re.escape(wanted) + after)
    return any(whole_words.search(_own_words(block)) for block in _prose_blocks(report))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


def _undecorated(text: str) -> str:
    return _DECORATION.sub("", re.sub(r"\\(?![^\W_])", "", text))


def _normalise_spaces(text: str) -> str:
    return " ".join(text.replace("\u2019", "'").split())


def _has_the_words(report: str, wanted: str) -> bool:
    letters = _folded(report).replace("*", "")
    return all(word in letters for word in re.findall(r"[^\W_]+", wanted))


def _prose_blocks(report: str) -> Iterator[str]:
    from markdown_it import MarkdownIt

    # Blocks only: the inline and reference rules are not linear on every input.
    parser = MarkdownIt("commonmark").disable(["inline", "reference"])
    quote_depth = 0
    for token in parser.parse(report):
        if token.tag == "blockquote":
            quote_depth += token.nesting
        elif token.type in ("inline", "html_block") and not quote_depth:
            unclosed_comment = token.type == "html_block" and token.content.lstrip().startswith("<!--")
            if not unclosed_comment or "-->" in token.content:
                yield token.content


def _own_words(block: str) -> str:
    text = _LINK_DEFINITION.sub(_GAP, _without_code_and_comments(_folded(block)))
    text = _ADDRESS_OR_TAG.sub("", re.sub(r"<br ?/?>", " ", text))
    # Only a few digits, as `unescape` fails on a number that is too long for `int`.
    text = re.sub(r"&#?\w{1,10};", lambda entity: html.unescape(entity[0]), _undecorated(text))
    return _normalise_spaces(_QUOTATION.sub(_GAP, text))


def _without_code_and_comments(text: str) -> str:
    kept, position = [], 0
    never_closed: set[str] = set()  # so that no search to the end is made twice
    last_run_of = {len(run[0]): run.start() for run in re.finditer("`+", text)}
    while opener := _OPENER.search(text, position):
        mark, end = opener[0], -1
        if mark.startswith("`") and last_run_of.get(len(mark), -1) > opener.start():
            runs = re.compile("`+").finditer(text, opener.end())
            end = next(run.end() for run in runs if run[0] == mark)
        elif mark.startswith("<") and (closer := f"</{opener[1]}>" if opener[1] else "-->") not in never_closed:
            if (found := text.find(closer, opener.end())) < 0:
                never_closed.add(closer)
            else:
                end = found + len(closer)
        kept += [text[position : opener.start()], mark if end < 0 else _GAP]
        position = max(end, opener.end())
    return "".join(kept) + text[position:]
