"""Costs that are worked out from tokens."""

import json
from pathlib import Path

import pytest

from mdauto.integrations.agents import prices
from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.integrations.agents.answer import Usage
from mdauto.integrations.agents.protocol import Invocation
from mdauto.run.execute.metering import cost_of

SONNET = "claude-sonnet-4-5"  # $3 in, $3.75 written, $0.30 cached, $15 out
MILLION = 1_000_000


def cost(agent, *events):
    reader = ADAPTERS[agent].reader(Invocation([], Path(), Path()))
    for event in events:
        reader.feed(json.dumps(event))
    return cost_of(reader.answer(None, ""))


@pytest.mark.parametrize(
    ("model", "dollars"),
    [(SONNET, 22.05), (f"anthropic/{SONNET}", 22.05), (f"proxy/{SONNET}", 22.05), ("own/model", 41.75), (None, 41.75)],
)
def test_many_requests_cost_the_ordinary_list_price_or_the_cautious_rate(model, dollars):
    assert prices.listed(model, Usage(*[MILLION] * 4)) == pytest.approx(dollars, rel=1e-4)


def test_claude_counts_a_reply_once_and_only_until_it_reports_dollars():
    def block(text):
        message = {"id": "m", "model": SONNET, "usage": {"input_tokens": 10_000}, "content": [{"text": text}]}
        return {"type": "assistant", "message": message}

    blocks = block("x" * 4000), block("y" * 4000)
    assert cost("claude-code", *blocks) == (0.06, True)
    assert cost("claude-code", *blocks, {"type": "result", "total_cost_usd": 0}) == (0.06, True)
    assert cost("claude-code", *blocks, {"type": "result", "total_cost_usd": 0.5}) == (0.5, False)
    assert cost("claude-code") == (None, False)


def test_only_the_steps_that_opencode_could_not_price_are_estimated():
    steps = [{"type": "step_finish", "part": {"cost": paid, "tokens": {"input": MILLION}}} for paid in (1, 0)]
    assert cost("opencode", *steps) == (6, True)


def test_gemini_pays_for_its_thoughts():
    used = {"input_tokens": MILLION, "output_tokens": 0, "total_tokens": 2 * MILLION}
    assert cost("gemini", {"type": "result", "stats": {"models": {"unheard-of": used}}}) == (35, True)
