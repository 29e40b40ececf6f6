"""The tables of actions and triggers, against the schema and the other places that know of kinds."""

import pytest

from mdauto.contract.channels import ACTIONS_BY_KIND, LISTENING
from mdauto.contract.schema import reading_schema
from mdauto.events import actions, triggers
from mdauto.events.actions.base import ActionKind, Safety
from mdauto.events.triggers.base import TriggerKind


@pytest.mark.parametrize(("key", "table"), [("actions", actions.KINDS), ("triggers", triggers.KINDS)])
def test_a_table_lists_the_kinds_of_the_schema(key, table):
    assert set(table) == set(reading_schema("contract")["properties"][key]["items"]["properties"])


def test_no_safety_flag_has_a_default():
    assert not Safety._field_defaults
    assert "safety" not in ActionKind._field_defaults
    assert not TriggerKind._field_defaults


def test_every_action_of_a_channel_has_a_row():
    assert {action for offered in ACTIONS_BY_KIND.values() for action in offered} <= set(actions.KINDS)


def test_an_answer_waits_for_approval_and_never_goes_to_a_stranger():
    answers = [kind.safety for kind in actions.KINDS.values() if kind.safety.answers]
    assert {(safety.outward, safety.free, safety.despite_hold) for safety in answers} == {(True, False, False)}


def test_the_events_of_a_channel_need_a_trusted_sender():
    assert set(LISTENING) <= triggers.FROM_OUTSIDE
