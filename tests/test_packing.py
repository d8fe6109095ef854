"""A graph is packed as it is decoded. Whatever its text, that must change nothing that a user can see."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, document

import rspec
from rspec._json import packing

# Enough for a text to be packed a piece at a time.
PADDING = " " * 60_000
JOB = json.loads((DATA / "flux" / "fluxion-rv1-job3.json").read_text())
ODD_VALUES = [
    None,
    0,
    -2,
    2**31,
    2**70,
    True,
    1.5,
    "",
    "0",
    "1",
    "/",
    "a/b",
    "a:b",
    "é\n",
    "\ud800",
    "{0}",
    "%s",
    '},{"',
]
ODD_VALUES += [[], {}, {"containment": "in"}, [{"a": 1}, {"b": [2]}], {"a": {"b": {"c": 1}}}]
KEYS = ["rnak", "subsystem", "metadata", "uniq_id", "name", "site", "rank", "exclusive", "properties", "{", "\x001"]


@pytest.fixture(autouse=True, scope="module")
def small_pieces():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "_PIECE", 100)
        yield


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from places(value[key])


@st.composite
def texts(draw):
    value = json.loads(json.dumps(JOB))
    for _ in range(draw(st.integers(0, 2))):
        holder, key = draw(st.sampled_from(list(places(value["scheduling"]))))
        key = draw(st.sampled_from([key, key, *KEYS])) if isinstance(holder, dict) else key
        holder[key] = json.loads(json.dumps(draw(st.sampled_from(ODD_VALUES))))
    if draw(st.integers(0, 4)) == 0:
        value["scheduling"]["writer"] = "acme"
    return json.dumps(value, sort_keys=draw(st.booleans()), indent=draw(st.sampled_from([None, 1])))


def found(text):
    return [(finding.rule, finding.pointer, finding.line, finding.column) for finding in rspec.validate(text).findings]


@given(texts())
def test_a_long_text_has_the_findings_of_a_short_one_and_comes_back_the_same(text):
    assert found(text + PADDING) == found(text)
    assert rspec.validate(text + PADDING, schema={}).ok == rspec.validate(text).ok
    if rspec.validate(text).ok:
        compact = json.dumps(json.loads(text), separators=(",", ":"))
        assert rspec.dumps(rspec.loads(text + PADDING)) == rspec.dumps(rspec.loads(text)) == compact


@given(st.data(), st.sampled_from(["", ",", "]", "}", '"', ":", "x"]))
def test_broken_syntax_is_found_at_the_same_place(data, wrong):
    text = json.dumps(JOB)
    at = data.draw(st.integers(0, len(text) - 2))
    text = text[:at] + wrong + text[at + 1 :]
    assert [(rule, column and column - len(PADDING)) for rule, _, _, column in found(PADDING + text)] == [
        (rule, column) for rule, _, _, column in found(text)
    ]


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ('"type": "core"', '"type": "gpu", "type": "core"', "key-duplicate"),
        ('"containment"', '"containment": "/a", "containment"', "key-duplicate"),
        ('"source"', '"source": "0", "source"', "key-duplicate"),
        ('"edges"', '"edges": [], "edges"', "key-duplicate"),
        ('"type": "core"', '"type": "core", "x": 1e999', "number-not-finite"),
        ('"type": "core"', '"type": "core", "uniq_id": 9223372036854775808', "limit-integer"),
        ('"type": "core"', '"type": "co\\u0000re"', "string-invalid"),
        ('"type": "core"', '"type": "core", "x": ' + '{"x": ' * 95 + "1" + "}" * 95, "limit-nesting"),
        ('"type": "core"', '"type": "core", "x": ' + "[" * 95 + "]" * 95, "limit-nesting"),
        ('"type": "core"', '"type": "core", "x": ' + '{"x": ' * 5000 + "1" + "}" * 5000, "limit-nesting"),
    ],
    ids=lambda text: text[:40],
)
def test_what_flux_cannot_read_is_found_in_the_last_piece_too(old, new, rule):
    text = new.join(json.dumps(JOB).rsplit(old, 1))
    assert [finding[0] for finding in found(text + PADDING)] == [rule]
    assert found(text + PADDING) == found(text)


def test_the_deepest_value_that_is_allowed_is_kept():
    text = json.dumps(JOB).replace('"type": "core"', '"type": "core", "x": ' + "[" * 94 + "]" * 94, 1)
    assert rspec.loads(text + PADDING).to_dict() == json.loads(text)


@pytest.mark.parametrize("position", [1, 300, -1])
def test_a_duplicate_vertex_is_found_anywhere_in_a_long_graph(position):
    value = rspec.build("oak[1-8]", "0-63").generate_graph().to_dict()
    vertices = value["scheduling"]["graph"]["nodes"]
    vertices.append(vertices[position])
    last = f"/scheduling/graph/nodes/{len(vertices) - 1}/id"
    for source in (value, json.dumps(value) + PADDING):
        assert [(f.rule, f.pointer) for f in rspec.validate(source).findings] == [("vertex-duplicate", last)]


def test_a_graph_that_is_not_fluxions_stays_plain_json():
    graph = {"nodes": [{"id": 1}, 7, {"id": "a", "metadata": {"rank": 3}}], "edges": [[1, 2], {"source": "a"}]}
    for value in (document(graph=graph), document(scheduling={"graph": graph, "writer": "acme"})):
        R = rspec.loads(json.dumps(value) + PADDING)
        assert (R.to_dict(), R.graph, R) == (value, None, rspec.from_dict(value))


def test_a_site_schema_sees_the_vertices():
    schema = {"properties": {"nodes": {"maxItems": 1}}}
    schema = {"properties": {"scheduling": {"properties": {"graph": schema}}}}
    report = rspec.validate(json.dumps(JOB) + PADDING, schema=schema)
    assert [finding.pointer for finding in report.findings] == ["/scheduling/graph/nodes"]


def test_loading_takes_a_fraction_of_the_memory_of_plain_json():
    text = rspec.dumps(rspec.build("oak[1-50]", "0-95").generate_graph())
    peaks = []
    for load in (rspec.loads, json.loads):
        tracemalloc.start()
        load(text)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] < peaks[1] / 2
