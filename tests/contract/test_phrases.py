import pytest

from mdauto.contract.phrases import contains_phrase


@pytest.mark.parametrize(
    "report",
    [
        "The BUILD\nfailed.",
        "# **Build** _failed_",
        "- a\n\n    - build failed",
        "[build](https://example.org) [failed][1]",
        "build&nbsp;failed",
        "It's the users' build failed, isn't it",
        'The 5" build failed at 6"',
        'An open " mark\n\nbuild failed "here"',
        "`a` build failed `b`",
        "A lone ` and build failed",
        "> quoted\n\nbuild failed",
        "<!-- a --> build failed",
    ],
)
def test_said(report):
    assert contains_phrase(report, "build failed")


@pytest.mark.parametrize(
    "report",
    [
        "All is well.",
        "rebuild failed",
        "build\n\nfailed",
        "build `x` failed",
        "~~~\nbuild failed",
        "    build failed",
        "- a\n  ```\n  build failed\n  ```",
        "`` a ` build failed ``",
        "> a\nbuild failed",
        "a <!-- build failed --> b",
        "<!--\n\nbuild failed",
        "<pre>build failed</pre>",
        'It said "the build\nfailed".',
        "It said “build failed”.",
        "It said 'it's the build failed'.",
        '[log](x "build failed")',
    ],
)
def test_not_said(report):
    assert not contains_phrase(report, "build failed")


@pytest.mark.parametrize(
    ("report", "phrase"),
    [(r"NEEDS\_REVIEW", "needs_review"), ("can\u2019t", "can't"), ("构建失败了", "失败"), ("a C++ bug", "c++")],
)
def test_other_spellings(report, phrase):
    assert contains_phrase(report, phrase)
