"""The published schemas: that editors can help with them, and that a site is checked as its schema says."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from rspec._config.schema import Tables
from rspec._versions import Versions

SCHEMAS = {path.name: json.loads(path.read_bytes()) for path in sorted(ROOT.glob("schemas/*.json"))}
CONFIG = SCHEMAS["config.schema.json"]


def keys_of(schema, path=""):
    """Each key that a schema defines, with its own schema. A condition defines none."""
    for name in ("properties", "$defs"):
        for key, inner in schema.get(name, {}).items():
            if name == "properties":
                yield f"{path}/{key}", inner
            yield from keys_of(inner, f"{path}/{key}")
    if isinstance(others := schema.get("additionalProperties"), dict):
        yield f"{path}/*", others
    if "items" in schema:
        yield from keys_of(schema["items"], path)


@pytest.mark.parametrize("name", SCHEMAS)
def test_every_key_has_a_description(name):
    jsonschema.Draft202012Validator.check_schema(SCHEMAS[name])
    keys = dict(keys_of(SCHEMAS[name]))
    assert len(keys) > 10
    assert [path for path, schema in keys.items() if not schema.get("description", "").endswith(".")] == []


def values_near(schema):
    """Values that mostly follow a schema, and stray from it here and there."""
    if "$ref" in schema:
        schema = CONFIG["$defs"][schema["$ref"].rpartition("/")[2]]
    words = ["", "8h", "1h30m", "inf", "infs", "12", *schema.get("enum", ())]
    scalars = st.sampled_from([*words, True, -2, -1, 0, 1, 2**16, 2**31 - 1, 0.5, [], {}, ["a"], {"x": 1}])
    if "properties" in schema:
        pairs = [st.tuples(st.just(key), values_near(inner)) for key, inner in schema["properties"].items()]
        return st.lists(st.one_of(pairs), max_size=2).map(dict) | scalars
    if isinstance(schema.get("additionalProperties"), dict):
        return st.fixed_dictionaries({"a": values_near(schema["additionalProperties"])}) | scalars
    return st.lists(values_near(schema["items"]), max_size=2) | scalars if "items" in schema else scalars


@pytest.mark.parametrize("table", CONFIG["properties"])
@settings(max_examples=max(settings().max_examples // 3, 1))
@given(data=st.data())
def test_a_table_has_faults_where_jsonschema_finds_them(table, data):
    value = data.draw(values_near(CONFIG["properties"][table]))
    found = {}
    copy = Tables(
        {table: value}, Versions(), lambda rule, path, message, **_: found.update({path: rule})
    ).validated_copy(table)
    wanted = {tuple(error.path) for error in jsonschema.Draft202012Validator(CONFIG).iter_errors({table: value})}
    assert found or not wanted
    # JSON Schema has no words for a setting without effect.
    assert all(path in wanted or path[:-1] in wanted for path, rule in found.items() if rule != "setting-ignored")
    assert found or copy == value
