"""The three-way merge of a page."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdauto.workspace.git import diff
from mdauto.workspace.git.merge import Conflict, merge


def page(words):
    """A word to a line; `_` is a space."""
    return None if words is None else "".join(f"{word.replace('_', ' ')}\n" for word in words.split()).encode()


@pytest.mark.parametrize(
    ("base", "new", "current", "merged"),
    [
        ("a", "a new", "a now", "a now new"),
        ("a b", "a new b", "a now b", "a now new b"),
        ("a b", "A b", "a B", "A B"),
        ("a b c", "a B C", "a b now c", "a B now C"),
        ("a run", "a", "a run now", "a now"),
        ("a one two", "a", "a one now two", "a now"),
        ("a", "a new", "a new now", "a new now"),
        ("a", "A new", "A now", "A now new"),
        ("a", "a ``` new ```", "a ``` now ```", "a ``` now ``` ``` new ```"),
        (None, "#_Day new", "#_Day now", "#_Day now new"),
        (None, "new", "--- a:_1 --- now", "--- a:_1 --- now new"),
        ("--- a:_1 ---", "--- a:_1 b:_2 ---", "--- a:_1 c:_3 ---", "--- a:_1 c:_3 b:_2 ---"),
    ],
)
def test_additions_and_neighbouring_edits_merge(base, new, current, merged):
    assert merge("page.md", page(base), page(new), page(current)) == page(merged)


@pytest.mark.parametrize(
    ("base", "new", "current"),
    [
        ("a b", "a new", "a now"),
        ("a b", "a", "a now"),
        ("a", None, "a now"),
        (None, "--- run:_1 --- a", "--- run:_2 --- a"),
        ("--- a:_1 ---", "--- a:_1 b:_2 ---", "--- a:_1 b:_3 ---"),
        ("--- a:_1 ---", "--- b:_2 a:_1 ---", "--- a:_1 b:_2 ---"),
        ("--- tags: -_a ---", "--- tags: -_a -_b ---", "--- tags: -_a -_c ---"),
        ("a", "--- b:_1 --- a", "--- c:_1 --- a"),
        ("a", "--- b:_1 --- a", "now a"),
    ],
)
def test_two_edits_to_one_line_or_key_are_a_conflict(base, new, current):
    with pytest.raises(Conflict):
        merge("page.md", page(base), page(new), page(current))


def test_a_missing_last_line_end_and_crlf_do_not_get_in_the_way():
    assert merge("page.md", b"a", b"a\nnew\n", b"a\nnow") == b"a\nnow\nnew\n"
    assert merge("page.md", b"a\n", b"a\nnew\n", b"a\r\nnow") == b"a\r\nnow\r\nnew"


def test_with_keep_both_the_lines_that_both_add_count_once():
    assert merge("log", page("a"), page("a both new"), page("a both now"), keep_both=True) == page("a both now new")
    assert merge("log", page("a"), page("new"), page("now"), keep_both=True) == page("now new")


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(*[st.lists(st.sampled_from([b"a\n", b"b\n", b"\n", b"c\r\n"]))] * 2)
def test_hunks_turn_the_old_lines_into_the_new(old, new):
    assert diff.applied(old, diff.hunks(old, new)) == new
