import json
from typing import NamedTuple

import pytest
import yaml
from contract.typed_files import contract, settings
from jsonschema import Draft202012Validator

from mdauto.contract.building import build
from mdauto.contract.faults import Faults
from mdauto.contract.model import Contract, Generator, Promote
from mdauto.contract.reading import Reader
from mdauto.contract.schema import contract_schema, settings_schema
from mdauto.contract.settings import AgentSettings, Settings, Sync
from mdauto.run.budget import DEFAULT

CONTRACT, SETTINGS = contract_schema(), settings_schema()
MAPPINGS = {
    Contract: CONTRACT,
    Promote: CONTRACT["properties"]["promote"],
    Generator: CONTRACT["properties"]["generates"]["items"],
    Settings: SETTINGS,
    AgentSettings: SETTINGS["properties"]["agents"]["additionalProperties"],
}


@pytest.mark.parametrize("schema", [CONTRACT, SETTINGS])
def test_a_published_schema_is_valid_and_stands_alone(schema):
    Draft202012Validator.check_schema(schema)
    assert '"$ref"' not in json.dumps(schema)
    assert '"x-' not in json.dumps(schema)


@pytest.mark.parametrize("cls", MAPPINGS)
def test_each_key_has_a_field_a_description_and_examples_that_fit(cls):
    keys = MAPPINGS[cls]["properties"]
    assert set(keys) == {name.removesuffix("_") for name in cls._fields} - {
        "path",
        "digest",
        "body",
        "stated",
        "ignored",
        "as_written",
    }
    for entry in keys.values():
        assert entry["description"].endswith(".")
        assert entry["examples"]
        assert all(map(Draft202012Validator(entry).is_valid, entry["examples"]))


@pytest.mark.parametrize(("schema", "read"), [(CONTRACT, contract), (SETTINGS, settings)])
def test_every_example_is_accepted(schema, read):
    for key, entry in schema["properties"].items():
        for example in entry["examples"]:
            needed = {"output_schema": {"output_format": "json"}, "when": {"sources": "notes/"}}.get(key, {})
            needed |= {"triggers": {"event": "any"}} if key in ("match", "actions") else {}
            needed |= {"uses": "feed-digest", "sources": "https://example.org/"} if key in ("uses", "with") else {}
            keys = {key: example} | needed
            assert getattr(read(yaml.safe_dump(keys)), f"{key}_" if key in ("pass", "with") else key) is not None


def stated_defaults(schema):
    keys = schema.get("properties", {})
    return {key: value for key, entry in keys.items() if (value := entry.get("default", stated_defaults(entry))) != {}}


def test_the_stated_defaults_are_the_real_ones():
    stated, unset = contract(yaml.safe_dump(stated_defaults(CONTRACT))), contract("")
    assert stated._replace(stated=(), digest="") == unset._replace(stated=(), digest="", budget=DEFAULT)
    defaults = stated_defaults(SETTINGS)
    defaults["sync"]["remote"] = "origin"
    assert settings(yaml.safe_dump(defaults)) == Settings(budget=DEFAULT, sync=Sync("origin"))


def test_editors_accept_one_value_for_a_list():
    fits = Draft202012Validator(CONTRACT).is_valid
    assert fits({"schedule": "daily", "tags": ["a"], "generates": {"command": "make", "paths": "a"}, "aliases": []})
    assert not fits({"generates": {"command": "make"}})
    assert not fits({"tags": {"a": "b"}})


def test_a_new_key_needs_only_a_schema_entry_and_a_field():
    class Gate(NamedTuple):
        command: str

    class Later(NamedTuple):
        on: bool = True
        cost: float = 0
        grace: float | None = None
        gates: tuple[str | Gate, ...] = ()

    gate = {"anyOf": [{"type": "string"}, {"type": "object", "properties": {"command": {"type": "string"}}}]}
    keys = {
        "on": {"type": "boolean"},
        "cost": {"type": "number"},
        "grace": {"type": "string", "format": "time-span"},
        "gates": {"type": "array", "items": gate},
    }
    faults = Faults("later.yaml")
    root = yaml.compose("{on: No, cost: 0.25, grace: 2m, gates: [changed, {command: true}]}")
    data = Reader(faults).read(root, {"type": "object", "properties": keys})
    assert faults.problems == []
    assert build(Later, data) == Later(False, 0.25, 120, ("changed", Gate("true")))
