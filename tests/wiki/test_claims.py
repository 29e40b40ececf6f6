# ruff: noqa: RUF001
import pytest

from mdauto.wiki import claims
from mdauto.wiki.lookup import Lookup

TODAY = "2026-03-02"
SAID = "we built it to outlast the river and its floods"


def missing(page, evidence="", old=""):
    found = claims.added(old, page, TODAY)
    lookup = Lookup(found)
    lookup.read("source", evidence)
    return [claim.text for claim in found if not lookup.passage(claim)]


@pytest.mark.parametrize(
    ("page", "same", "other"),
    [
        ("It cost **$1250000**.", "cost 1,250,000.", "cost 1,250,001"),
        ("1.250.000,50 €", "1 250 000.5", "1 250 000"),
        ("12,50,000 people", "1'250'000", "12 or 50 or 000"),
        ("250 cars", "id,250,300", "1,250,000"),
        ("$554 million", "USD 554,000,000", "€554 million"),
        ("£120", "GBP 120", "120 euros"),
        ("only €9", "9 euros", "$9"),
        ("160 cars", "160.0 cars", "160,000 cars"),
        ("$1.25 million", "1,250,000", "$1.25 billion"),
        ("人口は４８，０００人です", "4.8万人", "148000人"),
        ("عام ١٩٣١", "in 1931", "in 1913"),
        ("up **12**%", "12 per cent", "12 cars, 13%"),
        ("only $9", "9 dollars", "9 lives"),
        ("see v1.10", "tool-1.10", "version 1.1"),
        ("it is 2.14.3.", "v2.14.3", "2.14.30"),
        ("on 5 March 1931", "1931-03-05T10:00", "6 March 1931"),
        ("on March 5th, 1931", "１９３１年３月５日", "1931-05-03"),
        ("on 1931-03-05", "am 5. März 1931", "March 1931"),
        ("in March 1931", "5 de marzo de 1931", "May 1931"),
        ("[a](https://www.example.org/a_(b)/?utm_x=1#top).", r'"http:\/\/example.org\/a_%28b%29"', "example.org/a"),
        ("詳細はhttps://example.org/aを参照。", "<https://example.org/a>", "https://example.org/ab"),
        (f'She said "{SAID}".', "We *built* it to out-\nlast the [river](x), and its floods", SAID[:-1]),
        (f"“{SAID.replace('the', '...')}”", SAID, "we built it to outlast"),
        (f"> {SAID[:14]}\n> {SAID[15:]}\n> — Its maker", SAID, "we built it"),
        (
            "彼は「この橋は川よりも長く残るように造った」と言った",
            "この橋は、川よりも\n長く残るように造った",
            "この橋は川よりも短く",
        ),
    ],
)
def test_a_claim_is_found_however_it_is_spelt_and_not_in_its_like(page, same, other):
    assert missing(page, same) == []
    assert len(missing(page, other)) == 1


def test_what_is_no_claim():
    page = (
        f'---\nsummary: "{SAID}"\n---\n100. On {TODAY}, or 2 March 2026, 12 of 3.5 may be "so to speak"[^123].\n\n'
        "```\n4000\n```\n\n    5000\n\n[[Plan 2024]], [x](2023.md), H100 and 3f2a9012c ^123456\n\n> [!note]\n> Mine.\n"
    )
    assert missing(page) == []
    assert missing("old 1931\r\nnew ４８，０００\r\n", old="old 1931\n") == ["４８，０００"]


def test_quotations_that_overlap_are_all_found_with_their_passage():
    found = claims.added("", "> a a b\n\n> a b c\n\n> b c\n\n> b d\n", TODAY)
    lookup = Lookup(found)
    lookup.read("source", "first\nA a a B c!\nlast")
    assert [lookup.passage(claim) for claim in found] == [*[("source", "A a a B c!")] * 3, None]
