import json

import pytest

from mdauto.integrations.agents.event_reader import tool_step
from mdauto.integrations.agents.json_node import Node
from mdauto.run.private import phrases

DIARY = "I will hand in my notice\non Friday, before the board meets."


def repeats(private, said):
    text = phrases.Text([said])
    found = text.having(phrases.of([private], text.vocabulary))
    assert found == text.having(phrases.of([private]))
    return bool(found)


@pytest.mark.parametrize(
    ("private", "said"),
    [
        (DIARY, "They say: MY NOTICE on *friday* before the"),
        (
            DIARY,
            "in my [notice](https://example.org/a) on <b>[[Days|Friday]]</b> before",
        ),
        (DIARY, "hand in my no**tice**&nbsp;on Friday"),
        ("see [the clinic](a.md) about the lump today", "See the clinic about the lump"),
        ("Увольняюсь в Пятницу, и никому не скажу", json.dumps("в пятницу \n и никому не скажу")),
        ("我打算在星期五向董事会提出辞职", "他说在星期五向**董事会**提出。"),
        ("ฉันจะยื่นใบลาออกในวันศุกร์นี้ก่อนการประชุม", "ว่า จะยื่นใบลาออกในวันศุกร์นี้ก่อน"),
        ("- [ ] Call the oncologist", "wiki/diary.md:3: call the oncologist!"),
        ("PIN 4711", "the pin: 4711"),
    ],
)
def test_a_line_or_six_words_are_found_however_they_are_written(private, said):
    assert repeats(private, said)


@pytest.mark.parametrize(
    ("private", "said"),
    [
        (DIARY, "my notice on Friday before"),
        (
            "## Notes\n---\ncreated: 2026-03-02\n2026-03-02T10:00",
            "## Notes\n---\ncreated: 2026-03-02\n2026-03-02T10:00",
        ),
        ("我打算在星期五向董事会提出辞职", "星期五向董事会汇报"),
        ("[[" * 50_000 + "<a" * 50_000 + "](" * 50_000, "a b " * 50_000),
    ],
    ids=["five-words", "common-lines", "few-characters", "unclosed-markup"],
)
def test_what_any_two_texts_may_share_is_no_repeat(private, said):
    assert not repeats(private, said)


def test_a_step_names_the_files_in_its_arguments_and_its_quoted_command():
    def reads(**arguments):
        return set(tool_step("tool", Node.parse(json.dumps(arguments))).reads)

    assert reads(pattern="x", path="wiki/a.md") == {"wiki/a.md"}
    command = """bash -lc 'cat "wiki/my diary.md"|head; wc <b\\ c.md'"""
    assert {"wiki/my diary.md", "b c.md"} <= reads(command=command)
