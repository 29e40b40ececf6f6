"""The answers to a template's questions: taken from `--set`, else asked for, else the defaults."""

import re
from collections.abc import Callable, Sequence

from mdauto import markup
from mdauto.authoring.templates.catalogue import Question, Template
from mdauto.errors import AutoError

Answers = dict[str, list[str]]


def gather(template: Template, settings: Sequence[str], ask: Callable[[Question], list[str]] | None) -> Answers:
    """Return the answers to all of a template's questions. `ask` is None where there is nobody to ask."""
    answers = _given(template, settings)
    for question in template.questions:
        if ask and question.name not in answers and not question.advanced:
            answers[question.name] = ask(question)
        if not answers.get(question.name):
            answers[question.name] = [question.default] if question.default else []
    if missing := [each for each in template.questions if each.default is None and not answers[each.name]]:
        needs = "".join(f"\n  {each.name}: {each.ask}" for each in missing)
        options = " ".join(f'--set {each.name}="{each.example}"' for each in missing)
        raise AutoError(f"The template {template.name} needs to know:{needs}", f"Add, for example, {options}")
    return answers


def objection(question: Question, answer: str) -> str | None:
    """Return why an answer is not valid, or None if it is."""
    if markup.is_plain_name(answer) and re.fullmatch(question.pattern, answer):
        return None
    return f"{answer!r} will not do for {question.name}. {question.ask} For example: {question.example}"


def _given(template: Template, settings: Sequence[str]) -> Answers:
    questions = {question.name: question for question in template.questions}
    answers: Answers = {}
    for setting in settings:
        name, equals, typed = setting.partition("=")
        if not equals or name not in questions:
            known = f"Write KEY=VALUE, with one of {', '.join(questions)}." if questions else "It takes no --set."
            raise AutoError(f"The template {template.name} cannot use --set {setting!r}.", known)
        if name in answers and not questions[name].many:
            raise AutoError(f"{name} is set twice, and takes one value.")
        answers.setdefault(name, [])
        if answer := typed.strip():
            if fault := objection(questions[name], answer):
                raise AutoError(fault)
            answers[name].append(answer.rstrip("/") if name == "api_url" else answer)  # a path is put after it
    return answers
