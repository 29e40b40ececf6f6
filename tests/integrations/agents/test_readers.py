"""Reading what the programs print: first what holds for all five, then what is peculiar to one."""

import json
import tracemalloc
from pathlib import Path

import pytest
from integrations.agents.streams import STREAMS, TOKENS

from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.integrations.agents.answer import Denial
from mdauto.integrations.agents.protocol import Invocation
from mdauto.limits import REPORT_BYTES

ALARMING = "HTTP 401 Unauthorized: rate limit, connection refused. error=patch rejected"


class Following:
    def __init__(self, agent, tools=("read", "edit", "web"), session=None):
        self.reader = ADAPTERS[agent].reader(Invocation([agent], Path("work"), Path("private"), tools, session=session))
        self.answer = self.reader.answer

    def feed(self, *batches):
        return [step for events in batches for event in events for step in self.reader.feed(json.dumps(event) + "\n")]


@pytest.fixture(params=ADAPTERS)
def agent(request):
    return request.param


@pytest.fixture
def stream(agent):
    return STREAMS[agent]


@pytest.fixture
def run(agent):
    return Following(agent)


def test_a_successful_run(run, stream):
    *events, last = stream.start("s1") + stream.say("Looking.") + stream.write("wiki/a.md") + stream.finish("Done.")
    steps = run.feed(events)
    assert not run.reader.ended
    steps += run.feed([last])
    assert run.reader.ended
    assert [step.kind for step in steps] == ["say", "tool", "say"]
    assert (steps[0].text, steps[1].text.split()[-1], steps[2].text) == ("Looking.", "wiki/a.md", "Done.")
    answer = run.answer(0, "")
    assert (answer.text, answer.failure, answer.session, answer.denials) == ("Done.", None, "s1", [])
    assert (answer.model, answer.cost_usd, answer.tokens) == (stream.model, stream.cost, TOKENS)


def test_what_is_not_reported_stays_unknown(run, stream):
    run.feed(stream.start("s1"), stream.finish("Done.", measured=False))
    answer = run.answer(0, "")
    assert (answer.failure, answer.cost_usd, answer.tokens) == (None, None, None)


@pytest.mark.parametrize(("exit_code", "succeeds"), [(0, True), (None, True), (1, False), (-9, False)])
def test_success_needs_exit_0_unless_the_runner_ended_it(run, stream, exit_code, succeeds):
    run.feed(stream.start("s1"), stream.finish("Done."))
    assert (run.answer(exit_code, "").failure is None) == succeeds


@pytest.mark.parametrize("exit_code", [0, 1, None])
def test_without_the_success_event_it_fails_whatever_the_model_says(run, stream, exit_code):
    run.feed(stream.start("s1"), stream.say(ALARMING))
    assert not run.reader.ended
    assert run.answer(exit_code, "").failure.reason == "logic"


def test_a_report_about_errors_is_no_error(run, stream):
    run.feed(stream.start("s1"), stream.finish(ALARMING))
    answer = run.answer(0, "warning: connection reset, trying again")
    assert (answer.text, answer.failure, answer.denials) == (ALARMING, None, [])


@pytest.mark.parametrize(
    ("status", "message", "reason"),
    [
        (401, "No.", "auth"),
        (403, "No.", "auth"),
        (400, "API key not valid", "auth"),
        (429, "No.", "rate-limit"),
        (503, "No.", "rate-limit"),
        (403, "Quota spent", "rate-limit"),
        (None, "You've hit your usage limit", "rate-limit"),
        (500, "No.", "network"),
        (502, "No.", "network"),
        (None, "connect ECONNREFUSED 127.0.0.1:401", "network"),
        (404, "No.", "config"),
        (None, "Something odd at line 429", "logic"),
    ],
)
def test_an_api_error_is_classed(run, stream, status, message, reason):
    events, exit_code, stderr = stream.api_error(status, message)
    run.feed(stream.start("s1"), events)
    assert run.reader.ended == bool(events)
    answer = run.answer(exit_code, stderr)
    assert (answer.failure.reason, answer.session) == (reason, "s1")
    assert message in answer.failure.message
    assert run.answer(0, stderr).failure


@pytest.mark.parametrize(
    ("stderr", "reason"),
    [("\x1b[31mNo such flag\x1b[0m", "config"), ("Authentication required.", "auth"), ("", "config")],
)
def test_a_program_that_does_not_start(run, stderr, reason):
    failure = run.answer(2, stderr).failure
    assert failure.reason == reason
    assert failure.message.isprintable()


def test_a_refused_write_is_one_denial(agent, stream):
    run = Following(agent, ["read"])
    events, stderr = stream.refused_write("a.md")
    run.feed(stream.start("s1"), events, events, stream.finish("Done."))
    answer = run.answer(0, stderr)
    assert answer.failure is None
    assert [denial.group for denial in answer.denials] == ["edit"]
    assert run.answer(0, stderr) == answer


def test_a_continued_conversation(agent, stream):
    run = Following(agent, session="s1")
    run.feed(stream.start("s1"), stream.finish("Done."))
    assert (run.answer(0, "").failure, run.answer(0, "").session) == (None, "s1")


def test_another_conversation_fails_at_the_first_event(agent, stream):
    run = Following(agent, session="s1")
    assert [step.kind for step in run.feed(stream.start("s2")[:1])] == ["error"]
    assert run.reader.ended
    run.feed(stream.finish("Done."))
    answer = run.answer(0, "")
    assert (answer.failure.reason, answer.session) == ("config", None)


def test_lines_that_are_not_events_change_nothing(run, stream):
    run.feed(stream.start("s1"))
    for line in ["", "\n", "Updating...", "null", "[]", "7", '{"type"', '{"type": 1}', "[" * 100_000, "9" * 9000, "\0"]:
        assert not run.reader.feed(line)
    run.feed(stream.finish("Done."), [{"type": "new_in_a_later_version"}])
    assert (run.answer(0, "").failure, run.answer(0, "").text) == (None, "Done.")


def spoiled(value, wrong):
    """Every copy of `value` with one part of it replaced."""
    yield wrong
    if isinstance(value, dict):
        yield from (value | {key: part} for key in value for part in spoiled(value[key], wrong))
    elif isinstance(value, list):
        yield from ([part] for member in value for part in spoiled(member, wrong))


@pytest.mark.parametrize(
    "wrong", [None, True, -1, 10**400, float("nan"), "", "\ud800", "mcp_", [None], {"a": []}], ids=type
)
def test_events_of_any_shape_give_an_answer_that_can_be_stored(agent, stream, wrong):
    events = stream.start("s1") + stream.refused_write("a.md")[0] + stream.write("a.md") + stream.finish("Done.")
    events += stream.api_error(500, "No.")[0]
    for position, event in enumerate(events):
        for broken in spoiled(event, wrong):
            run = Following(agent, ["read"])
            steps = run.feed(events[:position], [broken], events[position + 1 :])
            answer = run.answer(0, "")
            assert json.dumps([steps, vars(answer)], allow_nan=False, ensure_ascii=False).encode()
            assert all(count >= 0 for count in (answer.tokens or {}).values())


def test_a_long_run_takes_no_more_memory_than_a_short_one(run, stream):
    tracemalloc.start()
    try:
        for number in range(1000):
            unanswered_call = stream.write(f"{number}{'p' * 2000}")[:1]
            run.feed(stream.say("x" * 2000), unanswered_call, stream.refused_write(str(number))[0])
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 500_000  # of the 4 MB and more that went by


def claude_retry(status, code, attempt=1):
    return {"type": "system", "subtype": "api_retry", "attempt": attempt, "error_status": status, "error": code}


def codex_retry(message):
    return {"type": "error", "message": f"Reconnecting... 1/5 ({message})"}


@pytest.mark.parametrize(
    ("agent", "event"),
    [("claude-code", claude_retry(401, "authentication_failed")), ("codex", codex_retry("unexpected status 401"))],
)
def test_a_401_ends_the_run_before_the_programs_own_retries_do(run, stream, event):
    run.feed(stream.start("s1"), [event])
    assert run.reader.ended
    run.feed(stream.api_error(None, "Interrupted")[0])
    assert run.answer(None, "").failure.reason == "auth"


@pytest.mark.parametrize(
    ("agent", "event"), [("claude-code", claude_retry(None, "unknown")), ("codex", codex_retry("Connection failed"))]
)
def test_other_retries_count_only_until_the_model_answers(run, stream, event):
    assert [step.kind for step in run.feed(stream.start("s1"), [event])] == ["retry"]
    assert not run.reader.ended
    assert run.answer(None, "").failure.reason == "network"
    run.feed(stream.say("Back."))
    assert run.answer(None, "").failure.reason == "logic"
    run.feed(stream.finish("Done."))
    assert run.answer(0, "").failure is None


def test_claude_may_renew_a_subscription_login_once():
    run = Following("claude-code")
    run.feed(
        [{"type": "system", "subtype": "init", "apiKeySource": "none"}, claude_retry(401, "authentication_failed")]
    )
    assert not run.reader.ended
    run.feed([claude_retry(401, "authentication_failed", attempt=2)])
    assert run.reader.ended


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"subtype": "error_max_budget_usd"}, "budget"),
        ({"subtype": "error_max_turns"}, "budget"),
        ({"subtype": "success", "api_error": "no_credential"}, "auth"),
        ({"subtype": "error_during_execution", "result": ALARMING}, "logic"),
    ],
)
def test_claude_says_why_it_stopped_and_what_that_cost(fields, reason):
    run = Following("claude-code")
    run.feed([{"type": "result", "is_error": True, "total_cost_usd": 1.5, **fields}])
    assert (run.answer(0, "").failure.reason, run.answer(0, "").cost_usd) == (reason, 1.5)


def test_claude_denials_name_their_group_and_a_write_is_never_crowded_out():
    run = Following("claude-code")
    tools = ["Bash", "mcp__mail__send", *(f"Tool{number}" for number in range(500)), "Edit"]
    run.feed([{"type": "result", "permission_denials": [{"tool_name": tool} for tool in tools]}])
    denials = run.answer(0, "").denials
    assert denials[:3] == [Denial("Bash", "shell"), Denial("mcp__mail__send", "mcp:mail"), Denial("Tool0", "")]
    assert denials[-1] == Denial("Edit", "edit")
    assert len(denials) < 100


@pytest.mark.parametrize("agent", ["claude-code", "gemini"])
def test_an_allowed_write_that_goes_wrong_is_no_denial(run, stream):
    run.feed(stream.start("s1"), stream.refused_write("a.md")[0], stream.finish("Done."))
    assert run.answer(0, "").denials == []


@pytest.mark.parametrize(
    ("message", "reason"),
    [("We're experiencing high demand", "network"), ("The model is at capacity", "rate-limit")],
)
def test_codex_words_some_statuses_without_naming_them(message, reason):
    run = Following("codex")
    run.feed(STREAMS["codex"].api_error(None, message)[0])
    assert run.answer(1, "").failure.reason == reason


@pytest.mark.parametrize(("exit_code", "reason"), [(41, "auth"), (42, "config"), (53, "budget")])
def test_gemini_has_exit_codes_of_its_own(exit_code, reason):
    assert Following("gemini").answer(exit_code, "No.").failure.reason == reason


def test_gemini_keeps_little_more_of_an_endless_message_than_a_report_may_hold():
    run, stream = Following("gemini"), STREAMS["gemini"]
    run.feed(stream.say("x" * 100_000) * (2 * REPORT_BYTES // 100_000), stream.finish(""))
    assert REPORT_BYTES < len(run.answer(0, "").text) <= REPORT_BYTES + 100_000


def test_opencode_goes_on_after_summarising_and_its_steps_add_up():
    run, stream = Following("opencode"), STREAMS["opencode"]
    run.feed(
        stream.start("s1"), stream.finish("Summary."), [{"type": "text", "part": {"synthetic": True, "text": "Go"}}]
    )
    assert not run.reader.ended
    run.feed(stream.start("s1"), stream.finish("Done."))
    answer = run.answer(0, "")
    assert (answer.text, answer.cost_usd, answer.tokens["output"]) == ("Done.", 0.5, 18)


def test_opencode_stopping_at_a_refusal_is_a_config_failure():
    run, stream = Following("opencode"), STREAMS["opencode"]
    run.feed(stream.start("s1"), stream.refused_write("../a.md")[0])
    assert run.answer(0, "").failure.reason == "config"
