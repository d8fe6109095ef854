"""The table of scheduling writers, and scheduling data in a file of its own."""

import ast
import io
import json
import pickle
import re
from pathlib import Path

import jsonschema
import pytest
from support import document, recorded, rules

import rspec
from rspec._findings import rules as rule_table
from rspec._json import schema
from rspec._writers import table


@pytest.fixture
def toy(monkeypatch):
    """The row. What the writer registers is taken away afterwards, so that other tests do not meet it."""
    table.import_all()
    registries = [rule_table.RULES, rule_table.SECTIONS, schema.OF_WRITERS]
    before = [dict(registry) for registry in registries]
    monkeypatch.setitem(table.WRITERS, "toy", "toy_writer.Toy")
    yield
    table._imported.cache_clear()
    for registry, old in zip(registries, before):
        registry.clear()
        registry.update(old)


def weighed(weights, writer="toy"):
    return document("0-1", "0", "oak[1-2]", scheduling={"writer": writer, "weights": weights})


@pytest.mark.usefixtures("toy")
class TestANewWriter:
    def test_its_checks_report_its_own_rules_and_its_schemas_words(self):
        assert (rules(weighed({"0": 1, "1": 2})), rules(weighed({"0": 1}))) == ([], ["toy-unweighed"])
        (finding,) = rspec.validate(weighed(7)).findings
        assert finding.message == '"weights" must be an object of weights by rank, not 7'
        assert rules(weighed({}, writer="tyo")) == ["writer-misspelt"]

    def test_operations_take_its_data_along(self):
        R = rspec.from_dict(weighed({"0": 1, "1": 2}))
        assert (
            R.allocate(R.select(ranks="1")).scheduling == R.release("0").scheduling == weighed({"1": 2})["scheduling"]
        )

    def test_commands_know_it(self, cli):
        assert "A rank has no weight." in cli("explain", "toy-unweighed").out
        assert "toy-unweighed" in cli("explain").out
        validator = jsonschema.Draft202012Validator(rspec.schema())
        assert (validator.is_valid(weighed({})), validator.is_valid(weighed(7))) == (True, False)
        text = json.dumps(weighed({"0": 1}))
        assert "toy-unweighed" in cli("validate", stdin=text).out
        assert cli("validate", "--ignore", "toy-unweighed", "--strict", stdin=text).out == ""
        assert "toy" in cli("show", stdin=text).out
        assert "oak[1-2]" in cli("graph", "tree", stdin=text).out


class TestABareFile:
    R = recorded("inventory-with-graph")
    TEXT = json.dumps(R.scheduling, separators=(",", ":"))

    def bare(self, text=TEXT):
        return rspec.load_scheduling(io.StringIO(text))

    def test_it_round_trips_and_pickles(self):
        bare = self.bare()
        assert (rspec.dumps(bare), bare.to_dict()) == (self.TEXT, self.R.scheduling)
        assert {pickle.loads(pickle.dumps(bare)), bare} == {bare}
        assert bare != self.bare(self.TEXT.replace("elm08", "elm07"))
        assert list(bare.graph) == list(self.R.graph)

    def test_it_goes_into_an_r_and_stands_for_one(self):
        assert self.R.without_graph().replace(scheduling=self.bare()) == self.R
        assert rspec.from_scheduling(self.bare()) == self.R

    def test_what_cannot_stand_for_an_r_says_so(self):
        with pytest.raises(rspec.Error, match="only a graph"):
            rspec.from_scheduling(self.bare('{"writer": "TreePool", "children": []}'))
        with pytest.raises(rspec.InvalidDocument, match="this is a whole R"):
            self.bare(rspec.dumps(self.R))

    def test_its_properties_can_be_set(self, cli):
        changed = self.bare(cli("set-property", "ssd:elm09", stdin=self.TEXT).out)
        assert rspec.from_scheduling(changed) == self.R.with_properties({"ssd": "1"})

    def test_the_verbs_take_it_and_write_it_back(self, cli):
        assert cli("decode", "--nodelist", stdin=self.TEXT).out == f"{self.R.nodelist}\n"
        assert (
            self.bare(cli("decode", "-i", "elm09", stdin=self.TEXT).out).to_dict()
            == self.R.select(ranks="1").scheduling
        )
        assert self.bare(cli("remap", stdin=self.TEXT).out) == self.bare()


@pytest.mark.parametrize("data", [{"writer": "TreePool", "children": []}, {"graph": {"nodes": [], "edges": []}}])
def test_a_scheduling_is_made_from_a_mapping_which_stays_as_it_was(data):
    text = json.dumps(data)
    assert rspec.Scheduling.from_dict(data).to_dict() == data == json.loads(text)


@pytest.mark.parametrize(
    ("value", "words"),
    [(rspec.build("oak1", "0").to_dict(), "whole R"), ({"graph": 1}, "graph"), ({"writer": "x", "a": {1}}, "set")],
)
def test_a_bad_mapping_makes_no_scheduling(value, words):
    with pytest.raises(rspec.InvalidDocument, match=words):
        rspec.Scheduling.from_dict(value)


def asks_which_writer(node):
    """Whether this syntax imports a way to tell writers apart, or compares a writer's name with something."""
    if isinstance(node, ast.ImportFrom):
        names = {alias.name for alias in node.names}
        telling = {"Fluxion", "TreePool", "SHORTHAND", "WRITERS", "scheme_of", "writer_class"}
        return "_writers" in (node.module or "") and not names.isdisjoint(telling)
    if isinstance(node, ast.Compare):
        name = r"""\['writer'\]|\.get\('writer'.*\)|(writer|scheduling)\.(name|scheme)|'fluxion:.*'|'TreePool'"""
        return any(re.search(f"({name})$", ast.unparse(side)) for side in [node.left, *node.comparators])
    return False


@pytest.mark.parametrize(
    "code",
    [
        "from .._writers.fluxion import Fluxion",
        'data.get("writer", "") == other',
        'data["writer"] in known',
        "writer.name != other",
        'name == "TreePool"',
    ],
)
def test_asking_which_writer_is_noticed(code):
    assert any(map(asks_which_writer, ast.walk(ast.parse(code))))


def test_only_the_writers_ask_which_writer_there_is():
    places = [
        f"{path.parent.name}/{path.name}:{node.lineno}"
        for path in Path(rspec.__file__).parent.rglob("*.py")
        if path.parent.name != "_writers"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if asks_which_writer(node)
    ]
    assert places == []
