import itertools
import re

import pytest

from mdauto.contract import matching
from mdauto.contract.matching import Undecided, checked, evaluate
from mdauto.contract.model import questions_in

YES, NO = {"field": "x", "equals": "a"}, {"field": "x", "equals": "b"}


def tried(condition, value="a", ask=pytest.fail):
    return evaluate(checked(condition), {"x": value}, ask)


@pytest.mark.parametrize(
    ("operator", "wanted", "value", "matched"),
    [
        ("contains", "CAFÉ", "a cafe\u0301", True),
        ("contains", ["no", "b"], ["a", "b"], True),
        ("contains", "a, b", ["a", "b"], False),
        ("equals", 1, "1.0", True),
        ("equals", "0e12", "0e34", False),
        ("equals", True, True, True),
        ("equals", 1, True, False),
        ("equals", "", None, False),
        ("glob", "*@Example.org", "ci@example.org", True),
        ("glob", "raw/[a-c]?.md", "raw/b1.md", True),
        ("glob", "a[!x]b", "a/b", False),
        ("glob", "*a" * 40 + "b", "a" * 2000, False),
        ("regex", r"^v\d+", "v12", True),
        ("regex", "V", "v", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_operators(operator, wanted, value, matched):
    assert tried({"field": "x", operator: wanted}, value).matched is matched


def test_globs_agree_with_a_regular_expression():
    meanings = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    texts = ["".join(letters) for size in range(5) for letters in itertools.product("a/", repeat=size)]
    for glob in map("".join, itertools.product(["a", "/", "*", "**/", "?"], repeat=3)):
        expression = re.sub(r"(?<![^/])\*\*/|\*\*?|\?", lambda piece: meanings[piece[0]], re.sub(r"\*{3,}", "**", glob))
        for text in texts:
            assert tried({"field": "x", "glob": glob}, text).matched is bool(re.fullmatch(expression, text)), glob


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ({"any": [YES, {"field": "x", "contain": "a"}]}, r"match.any\[1\].*did you mean `contains`"),
        ({"or": [YES]}, "did you mean `any`"),
        ({"field": "x"}, "no operator"),
        ({**YES, "glob": "a"}, "keep one"),
        ({**YES, "ask": "Is it?"}, "mixes"),
        ({"field": "{{x}}", "equals": 1}, "bare name"),
        ({"field": "x", "equals": None}, "needs a text"),
        ({"field": "x", "contains": ""}, "empty"),
        ({"field": "x", "regex": "("}, "not a regular expression"),
        ({"field": "x", "regex": "(a{1000}){1000}"}, "repeats"),
        ({"ask": 3}, "not a question"),
        ([], "needs a list"),
        ([YES] * 201, "more than 200"),
        ([[[[[[[[[[YES]]]]]]]]]], "nested"),
    ],
)
def test_mistakes_are_named(condition, message):
    with pytest.raises(ValueError, match=message):
        checked(condition)


def test_the_normal_form_is_stable():
    normal = checked([{"not": [{"field": "x", "equals": [1, True]}]}])
    assert normal == checked(normal) == {"all": [{"not": {"all": [{"field": "x", "equals": ["1", "true"]}]}}]}


def test_why_names_the_deciding_test():
    assert tried([YES, NO]) == (False, 'x is not "b"')
    assert tried({"not": YES}) == (False, 'x is "a"')
    assert tried(YES, None) == (False, "the event has no x")


def test_nothing_is_asked_when_free_tests_decide():
    assert not tried([{"ask": "One?"}, [{"ask": "Two?"}, NO]]).matched
    assert tried({"any": [{"ask": "One?"}, YES]}).matched


def test_a_question_is_asked_once():
    asked = []
    condition = {"any": [{"ask": "One?"}, [{"ask": "One?"}, YES], {"not": {"ask": "Two?"}}]}
    assert tried(condition, ask=asked.append).matched
    assert asked == questions_in(checked(condition)) == ["One?", "Two?"]


def test_a_runaway_regex_is_undecided_even_under_not(monkeypatch):
    monkeypatch.setattr(matching, "REGEX_SECONDS", 0.02)
    with pytest.raises(Undecided, match="simplify"):
        tried({"not": {"field": "x", "regex": "^(a|aa)+$"}}, "a" * 200 + "!")
