"""Other people's text stays text, and their files keep their bytes."""

import pytest
from markdown_it import MarkdownIt

from mdauto import markup, text
from mdauto.integrations.masking import Mask
from mdauto.run.judge.result import summary_of
from mdauto.wiki import index, links, pages
from mdauto.workspace.record import state
from mdauto.workspace.record.receipt import Receipt, parse_output, render_output

ODD = ["[x](y) ![i](j)", "<!-- /auto:index -->", "a *b* _c_ `d` ~~e~~", "[[page]] | #tag", "&amp; <b> \\ $x$"]


@pytest.mark.parametrize("words", ODD)
def test_escaped_text_renders_as_it_was_given(words):
    tokens = MarkdownIt().enable("strikethrough").parseInline(markup.inline(words))[0].children
    assert [(token.type, token.content) for token in tokens] == [("text", words)]
    assert markup.plain(markup.inline(words)) == words


def test_control_characters_are_spelt_out():
    assert markup.one_line("a\x1b[2J\nb\u202ec") == r"a\x1b[2J b\u202ec"
    assert markup.spelt("a\r\nb\tc") == r"a\r\nb\tc"


@pytest.mark.parametrize(
    ("report", "summary"),
    [
        ("# Report\n\n- **Found** 3 [things](a_(b).md) in `x_y`", "Found 3 things in x_y"),
        ("---\ntitle: Report\n---\nAll is well.", "All is well."),
        ("<!-- a\nnote -->\n```\ncode\n```\n| a | b |\nSee [[page|this]].", "See this."),
        ("## Only *a* heading", "Only a heading"),
        ("Read wiki/*.md and notes/*, 2 * 3 * 4, __init__.py", "Read wiki/*.md and notes/*, 2 * 3 * 4, __init__.py"),
        ("#12 is closed", "#12 is closed"),
        ("\n---\n", None),
    ],
)
def test_a_summary_is_the_first_line_of_prose(report, summary):
    assert summary_of(report) == summary


@pytest.mark.parametrize(
    ("page", "title"),
    [
        ("---\ntitle: No\n---\n", "No"),
        ("---\ntitle: 1.10\ncreated: 2026-13-45\n---\n", "1.10"),
        ("\ufeff---\r\ntitle: 10:00\r\n---\r\n", "10:00"),
        ("---\ntitle:\n---\n# Heading #\n", "Heading"),
        ("````\n```\n# code\n````\n## Real\n", "Real"),
        ("Underlined\n===\n", "Underlined"),
        ("# The `auto` [tool](x) [![ci](a.svg)](b)\n", "The auto tool"),
        ("---\ntitle: a: b\n---\n# Heading\n", None),
        ("---\ntitle: " + "[" * 5000 + "\n---\n", None),
    ],
)
def test_a_page_is_titled_as_it_was_typed(page, title):
    assert pages.describe(page.encode())[0] == title


def test_the_index_leaves_out_what_the_curated_part_links_to():
    curated = "[a](a%20b.md#top) [[C|see]] ![[sub/d#part]] [e][ref] `[[f]]` [g](https://x.org/g.md)\n\n[ref]: ./e.md"
    paths = [f"wiki/{name}.md" for name in ("a b", "deep/c", "sub/d", "e", "f", "g")]
    assert index.unlinked(paths, links.references(curated), "wiki/index.md") == ["wiki/f.md", "wiki/g.md"]


@pytest.mark.parametrize(
    "theirs",
    [
        b"mine",
        b"<!-- auto:index -->\nnever closed\n",
        b"<!-- /auto:index -->\nmine\n",
        b"```\n<!-- auto:index -->\nan example\n<!-- /auto:index -->\n```\n",
        b"```\na fence that is never closed\n",
        b"caf\xe9\r\n",
    ],
)
def test_a_block_never_claims_a_persons_text(theirs):
    twice = text.with_block(text.with_block(theirs, "index", b"first\n"), "index", b"second\n")
    assert twice.startswith(theirs)
    assert b"first" not in twice
    assert text.block_of(twice, "index") == b"second\n"


@pytest.mark.parametrize("words", [*ODD, "x\n---\nrun: other", "no", "1e3", "a\x85b\u2028c", "<<"])
def test_a_receipt_reads_back_as_it_was_written(words):
    facts = {"summary": words, "memory": {words: [words, 1e20]}, "started": "2026-03-02T09:00:00+05:30"}
    receipt = Receipt(run="012345678901", slug="task", status="no-op", **facts)
    read, body = parse_output(render_output(receipt, "---\nreport"))
    assert (read.to_json(), body) == (receipt.to_json(), "---\nreport")


@pytest.mark.parametrize("content", [b"", b"[]", b'{"automations": 1}', b"<<<<<<< HEAD\n{}", b"\xff"])
def test_a_damaged_state_names_the_file_and_the_fix(content):
    with pytest.raises(state.DamagedState, match=r"(?s)state\.json is damaged: .*auto rebuild"):
        state.parse(content)


def test_a_secret_is_masked_however_it_is_spelt_or_split():
    line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcw"
    mask = Mask({"TOKEN": 'p/w "d"\n', "KEY": f"-----BEGIN KEY-----\n{line}\n-----END KEY-----"})
    for spelling in ('p/w "d"', r"p/w \"d\"", "p%2Fw%20%22d%22", "p/w%20%22d%22", "p%2Fw+%22d%22", line):
        assert mask.text(f"  {spelling}!") == "  ***!"
    assert mask.secret_in(b"-----BEGIN KEY-----") is None
    stream = b'a p/w "d" b'
    for cut in range(len(stream)):
        passed, kept = mask.split_stream(stream[:cut])
        assert passed + mask.content(kept + stream[cut:]) == b"a *** b"
