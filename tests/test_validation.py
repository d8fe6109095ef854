"""What holds for findings of every rule."""

import json

import jsonschema
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import DATA, document, recorded, rules

import rspec
from rspec.testing import documents

SCHEMA = jsonschema.Draft202012Validator(rspec.schema())
SAMPLES = [
    recorded("fluxion-rv1-job3").replace(nslots=1, queue="batch").to_dict(),
    recorded("fluxion-shorthand-job1").to_dict(),
    recorded("treepool-job").to_dict(),
    recorded("free").to_dict(),
]
SAMPLES[1]["scheduling"]["graph"]["edges"][0]["metadata"] = {"name": {"containment": "contains"}}
SAMPLES[1]["scheduling"]["attributes"] = {"system": {"queue": "batch"}}
SAMPLES[2]["scheduling"]["children"][0]["topo"]["storage"] = [{"path": "/mnt", "capacity": 2, "unit": "TiB"}]
SAMPLES[3]["execution"]["R_lite"][0]["node"] = "elm08"
ODD_VALUES = [None, True, 0, -2, 7, 2**40, 1.5, "", "0", "3", "x y", "node", [], ["0"], [{}], {}, {"a": 1}, {"a": "0"}]
REMOVE = object()


def places(value, path=()):
    yield path
    if isinstance(value, (dict, list)):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[step], (*path, step))


def mutated(value, path, new):
    if not path:
        return new
    copy = value.copy()
    if len(path) == 1 and new is REMOVE:
        del copy[path[0]]
    else:
        copy[path[0]] = mutated(value[path[0]], path[1:], new)
    return copy


@st.composite
def mutants(draw, most):
    value = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, most))):
        assume(value)
        value = mutated(
            value, draw(st.sampled_from(list(places(value))[1:])), draw(st.sampled_from([REMOVE, *ODD_VALUES]))
        )
    return value


many = settings(max_examples=settings.default.max_examples * 8)


@many
@given(mutants(most=1))
def test_reader_and_schemas_agree(value):
    report = rspec.validate(value)
    if not SCHEMA.is_valid(value):
        assert not report.ok
    else:
        assert not {"type-invalid", "value-invalid", "version-unsupported"} & set(rules(value))


@many
@given(mutants(most=3))
def test_a_mutant_gives_findings_or_a_document_that_works(value):
    report = rspec.validate(json.dumps(value, indent=1))
    assert sorted(finding[:3] for finding in report.findings) == sorted(f[:3] for f in rspec.validate(value).findings)
    if not report.ok:
        with pytest.raises(rspec.InvalidDocument):
            rspec.from_dict(value)
        return
    R = rspec.from_dict(value)
    assert R.to_dict() == value
    half = R.select(ranks=list(R.ranks)[:1])
    for result in (R.normalize(), R | half, half | R, R - half, R.remap(), R.allocate(half), R.release(half.ranks)):
        assert rspec.validate(result).ok


@given(documents(graph=True))
def test_what_rspec_writes_is_clean_and_fits_the_schema(R):
    assert rules(rspec.dumps(R)) == []
    assert SCHEMA.is_valid(R.to_dict())


@pytest.mark.parametrize("path", sorted(DATA.glob("flux/*.json")), ids=lambda path: path.stem)
def test_what_flux_writes_is_valid(path):
    assert rspec.validate_file(path).ok
    assert SCHEMA.is_valid(json.loads(path.read_bytes()))


def test_every_independent_fault_comes_with_its_place():
    text = """{"version": 1, "version": 1,
 "execution": {
  "R_lite": [{"rank": "0", "children": {"core": "3-1", "gpu": NaN}}],
  "nodelist": ["oak[1-2]"], "experation": 5,
  "properties": {"caf\xe9": "9"}, "nslots": 0},
 "attributes": {"system": {"queue": 7}}}"""
    assert [(f.rule, f.line, f.column) for f in rspec.validate(text).findings] == [
        ("key-duplicate", 1, 16),
        ("idset-invalid", 3, 49),
        ("number-not-finite", 3, 63),
        ("host-count", 4, 15),
        ("key-misspelt", 4, 29),
        ("property-rank", 5, 26),
        ("value-invalid", 5, 42),
        ("type-invalid", 6, 37),
    ]


def test_faults_that_follow_from_another_are_left_out():
    value = document(rank="0-x", nodelist="oak[1-5]")
    value["execution"]["properties"] = {"ssd": "3"}
    assert rules(value) == ["idset-invalid"]
    graph = recorded("inventory-with-graph").to_dict()
    assert rules(mutated(graph, ("scheduling", "graph", "nodes", 1, "id"), 1)) == ["type-invalid"]


def test_a_slip_for_a_required_key_is_one_finding():
    (finding,) = rspec.validate(json.dumps(document()).replace("R_lite", "r_lite")).findings
    assert finding.message == '"R_lite" is missing; is "r_lite" a typo for it?'


def test_a_graph_does_not_stand_in_for_a_misspelt_execution():
    assert rules(rspec.dumps(recorded("simple-with-graph-job")).replace("execution", "Execution")) == ["key-missing"]


@pytest.mark.parametrize(
    ("right", "wrong", "rule"),
    [
        ('"core":', '"cores":', "key-misspelt"),
        ('"queue"', '"qeue"', "key-misspelt"),
        ("shorthand", "shorthnd", "writer-misspelt"),
    ],
)
def test_slips(right, wrong, rule):
    R = recorded("fluxion-rv1-job3")
    R = R.replace(scheduling={**R.scheduling, "writer": "fluxion:jgf_shorthand"})
    assert rules(rspec.dumps(R).replace(right, wrong)) == [rule]


def test_past_100_findings_of_a_rule_the_rest_are_counted():
    nodes = [{"id": str(i), "metadata": {"type": 1}} for i in range(350)]
    nodes.append({"id": "350", "metadata": {}})
    report = rspec.validate(document(scheduling={"graph": {"nodes": nodes, "edges": [{"source": "0", "target": "x"}]}}))
    assert (len(report.findings), report.omitted) == (102, {"type-invalid": 250})
    assert [finding.rule for finding in report.findings[-2:]] == ["key-missing", "edge-dangling"]


def test_messages_are_short_and_free_of_control_characters():
    value = document(core="\x1b[2J" * 9000)
    value["execution"]["properties"] = {"\x1b\u202e|" * 9000: "0"}
    lines = [str(finding) for finding in rspec.validate(value).findings]
    assert len(lines) == 2
    assert all(line.isprintable() and len(line) < 1000 for line in lines)


@given(st.lists(st.sampled_from([r"\ud83d", r"\uDC00", r"\u0000", r"\u00e9", "\\\\", "ud83d", "u0000"]), max_size=4))
def test_escapes_are_faults_exactly_when_their_characters_are(pieces):
    text = json.dumps(document(site="@")).replace("@", "".join(pieces))
    assert rules(text) == rules(json.loads(text))


def test_values_that_are_no_json():
    endless = []
    endless += [endless, endless]
    assert rules(document(site=endless)) == ["limit-nesting"]
    assert rules(document(site={1, 2})) == ["json-type"]
    assert rules(document(site=10**5000)) == ["limit-integer"]
    assert rules(None) == ["type-invalid"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (json.dumps(document()).encode("utf-16"), "not UTF-8"),
        (json.dumps(document()).encode("utf-16-le"), "not UTF-8"),
        (json.dumps(document(site="caf\xe9"), ensure_ascii=False).encode("latin-1"), "not UTF-8"),
        (str(document()), "double quotes"),
        ('{"version": 1, // note\n}', "no comments"),
        ('{"version": 1,}', "no comma"),
        ('{"version": 1', "cut short"),
        ("  \n", "empty"),
        ("[" * 100_000, "nest"),
        (json.dumps(document()) * 2, "load_all"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_text_gets_one_finding_that_names_the_cause(data, words):
    (finding,) = rspec.validate(data).findings
    assert words in finding.message


def test_a_site_schema_never_fetches(tmp_path):
    other = tmp_path / "other.json"
    other.write_text("{}")
    with pytest.raises(rspec.Error, match="not inside it"):
        rspec.validate(document(), schema={"$ref": other.as_uri()})
    with pytest.raises(rspec.Error, match="not a JSON Schema"):
        rspec.validate(document(), schema={"type": 7})


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#"},
        {"properties": {"execution": {"$ref": "#/required/0"}}, "required": ["version"]},
        {"properties": {"execution": {"$ref": "#/required/x"}}, "required": ["version"]},
        {"$ref": "#/x", "x": {"type": 7}},
        {"$ref": "#/x", "x": {"patternProperties": {"(": {}}}},
        {"$ref": "http://["},
        {"$schema": "http://["},
    ],
    ids=json.dumps,
)
def test_a_schema_that_cannot_be_applied_is_an_error_of_ours(schema):
    with pytest.raises(rspec.Error, match="schema"):
        rspec.validate(document(), schema=schema)


def test_each_entry_inside_a_wide_one_is_blamed_on_that_one():
    value = document(nodelist="oak[0-9]")
    value["execution"]["R_lite"] = [{"rank": rank, "children": {"core": "0"}} for rank in ("0-9", "2", "5")]
    assert [finding.message.partition(";")[0] for finding in rspec.validate(value).findings] == [
        "entry 0 also has rank 2",
        "entry 0 also has rank 5",
    ]
