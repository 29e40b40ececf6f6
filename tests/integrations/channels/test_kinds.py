"""The table of channel kinds agrees with the schema, the adapters and the extras."""

import json
import pkgutil
import tomllib
from importlib import import_module
from importlib.resources import files
from pathlib import Path

import pytest

from mdauto.contract.channels import ACTIONS_BY_KIND, KINDS, ChannelKind, ChannelTrigger, identity_of
from mdauto.integrations import channels
from mdauto.integrations.channels.offloaded import SECRET_KEYS
from mdauto.integrations.channels.protocol import Item

SCHEMA = json.loads(files("mdauto.contract").joinpath("schema.json").read_text())["$defs"]
SETTINGS = SCHEMA["channel"]["properties"]
POLLED = {name for name, kind in KINDS.items() if kind.is_polled}


def test_the_table_and_the_schema_list_the_same_kinds():
    assert set(KINDS) == set(SETTINGS) - {"allow", "every"}


@pytest.mark.parametrize("name", KINDS)
def test_a_row_names_only_what_the_schema_has(name):
    assert KINDS[name].trigger in SCHEMA["trigger"]["properties"]
    assert set(ACTIONS_BY_KIND[name]) <= set(SCHEMA["action"]["properties"])
    assert set(KINDS[name].identity) <= set(SETTINGS[name]["properties"])


def test_the_polled_kinds_are_those_with_an_adapter():
    names = [module.name for module in pkgutil.iter_modules(channels.__path__)]
    openers = [getattr(import_module(f"{channels.__name__}.{name}"), "open_channel", None) for name in names]
    assert {
        name for name, each in zip(names, openers, strict=True) if each not in (None, channels.open_channel)
    } == POLLED


def test_each_polled_kind_has_an_extra_of_its_name():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert POLLED - set(project["optional-dependencies"]) == set()


def test_each_polled_kind_names_its_secret_where_its_child_is_given_it():
    assert [name for name in POLLED if set(SECRET_KEYS).isdisjoint(SETTINGS[name]["required"])] == []


def test_a_new_adapter_is_trusted_with_nothing_by_default():
    assert ChannelKind._field_defaults == Item._field_defaults == {}


@pytest.mark.parametrize("name", ["mail", "slack", "telegram", "sms", "github"])
def test_an_identity_is_what_release_0_1_0_stored(name):
    stored = ("address", "imap", "user", "folder", "channel", "chat", "account", "number", "repo", "api_url")
    settings = {key: f"its {key}" for key in SETTINGS[name]["properties"]}
    assert identity_of({name: settings}) == [name, *map(settings.get, stored)]


def test_a_new_kind_has_its_own_identity_and_resets_no_other_cursor(monkeypatch):
    slack = {"slack": {"channel": "C1"}}
    before = identity_of(slack)
    monkeypatch.setitem(KINDS, "matrix", ChannelKind("Matrix", ChannelTrigger.MESSAGE, ("reply",), ("room",)))
    assert identity_of({"matrix": {"room": "one"}}) != identity_of({"matrix": {"room": "two"}})
    assert identity_of(slack) == before
