"""The table of adapters, the names that contracts may use, and the schema must agree."""

import pytest

from mdauto.contract.agents import BUILT_IN_AGENTS, SCRIPT_AGENT, agent_name
from mdauto.contract.formats import FORMATS
from mdauto.contract.schema import reading_schema
from mdauto.integrations.agents.adapters import ADAPTERS


def test_contracts_name_the_agents_of_the_table_in_its_order():
    assert list(BUILT_IN_AGENTS) == list(ADAPTERS)


def test_every_spelling_means_one_agent():
    spellings = [(each, name) for name, aliases in BUILT_IN_AGENTS.items() for each in (name, *aliases)]
    assert [(each, agent_name(each)) for each, _ in spellings] == spellings
    assert agent_name(SCRIPT_AGENT) not in ADAPTERS


def test_the_schema_shows_only_agents_of_the_table():
    keys = reading_schema("contract")["properties"]
    shown = {name for example in keys["agents"]["examples"] for name in example}
    shown |= {name for example in keys["model"]["examples"] if isinstance(example, dict) for name in example}
    shown |= {name for example in keys["cloud"]["examples"] for name in example.get("agents", ())}
    assert shown and shown <= ADAPTERS.keys()


@pytest.mark.parametrize("name", ADAPTERS)
def test_the_schema_accepts_every_agent_of_the_table(name):
    item = reading_schema("contract")["properties"]["agents"]["items"]
    assert FORMATS[item["format"]](name) == name


@pytest.mark.parametrize("name", ADAPTERS)
def test_the_login_advice_names_the_key_that_github_suggests(name):
    assert ADAPTERS[name].key_variables[0] in ADAPTERS[name].login
