"""The jobspecs that the pool takes, and those that it refuses."""

import json
from functools import reduce
from types import MappingProxyType

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pool_support import jobspec, jobspec_of, resource

import rspec
from rspec._pool.jobspec import read_jobspec

CORE = resource("core")
SLOT = resource("slot", 1, CORE)


def pool():
    return rspec.Pool(rspec.build("oak[0-19]", "0-7", "0-1"))


def sizes(wanted):
    R = pool().allocate(1, wanted)
    return R.nnodes, R.nslots, R.ncores, R.ngpus


@pytest.mark.parametrize(
    ("count", "nodes"),
    [
        ({"min": 2}, 20),
        ({"min": 2, "max": 5}, 5),
        ({"min": 5, "max": 5}, 5),
        ({"min": 2, "max": 10**18, "operator": "+", "operand": 4}, 18),
        ({"min": 3, "operator": "*", "operand": 2}, 12),
        ({"min": 2, "operator": "^", "operand": 2}, 16),
        ({"min": 2, "operator": "^", "operand": 10**18}, 2),
        ("3", 3),
        ("2-5", 5),
        ("[2+]", 20),
        ("1-30:7", 15),
        ("1+:3:*", 9),
        ("1,4-6,21", 6),
    ],
    ids=str,
)
def test_a_range_gets_the_most_that_fit(count, nodes):
    assert sizes(jobspec(count)) == (nodes, nodes, nodes, 0)


@pytest.mark.parametrize(
    ("top", "expected"),
    [
        (resource("slot", "1+", resource("core", 3)), (20, 40, 120, 0)),
        (resource("node", 2, resource("slot", "1+", resource("core", 3))), (2, 4, 12, 0)),
        (resource("node", "1-3", resource("slot", "1-3", resource("core", "1+"))), (3, 9, 18, 0)),
        (resource("slot", 40, resource("core", "1+:3:*"), resource("gpu", "1+")), (20, 40, 120, 40)),
        (resource("node", 2, SLOT, resource("gpu", 2)), (2, 2, 2, 4)),
        (resource("slot", 2, CORE, resource("gpu", 0)), (1, 2, 2, 0)),
        (resource("slot", 2, CORE, exclusive=True), (2, 2, 16, 4)),
        (resource("slot", "2-3", resource("node")), (3, 3, 24, 6)),
        (resource("slot", 2, resource("node", 3)), (6, 2, 48, 12)),
        (resource("slot", 2, resource("node", 1, CORE, exclusive=False)), (2, 2, 2, 0)),
    ],
)
def test_shapes(top, expected):
    assert sizes(jobspec_of(top)) == expected


def test_a_duration_is_no_more_than_a_float_can_hold():
    assert read_jobspec(jobspec(duration=10**400)).duration + 0.5 > rspec.NO_LIMIT


def test_text_and_any_mapping_are_read_alike():
    wanted = jobspec(2, cores=3, constraints={"ranks": ["4-9"]})
    text = json.dumps(wanted, indent=1).replace("\n", "\r\n")
    frozen = json.loads(text, object_hook=MappingProxyType)
    forms = [wanted, text, "\ufeff" + text, text.encode(), text.encode("utf-8-sig"), frozen]
    assert {str(pool().allocate(1, form).ranks) for form in forms} == {"4-5"}


def nested(wrap, inmost):
    return reduce(lambda inner, _: wrap(inner), range(5000), inmost)


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        ([], "must be an object"),
        ({}, 'no "resources"'),
        ("{", "line 1.*cut short"),
        ("version: 1\nresources:\n- type: slot", "load YAML first"),
        ("[" * 100_000, "nests too deeply"),
        (b'{"a": "\xe9"}', "not UTF-8"),
        ({"resources": []}, "/resources: .*not empty"),
        ({"version": 1, "resources": [SLOT]}, '"duration"'),
        ({"resources": [SLOT], "attributes": {"system": []}}, "/attributes/system: .*an array"),
        (jobspec_of(resource("node", 1, resource("slot"))), '/resources/0/with/0: a slot needs a "with"'),
        (jobspec_of(resource("node", 1, SLOT, id=3)), "/resources/0/id: it must be a string"),
        (jobspec_of(resource("slot", 1, *[CORE] * 1000)), "too large for the pool.*1,000 resources"),
        ({"resources": [resource("node", 1, *[resource("xor_slot", 1, CORE)] * 2)] * 10}, "1,000 alternatives"),
        (jobspec_of(resource("node", 1, SLOT, exlusive=True)), 'did you mean "exclusive"'),
        (jobspec_of(resource("node", 1, SLOT, exclusive="no")), "/resources/0/exclusive"),
        (jobspec_of({"type": "slot", "with": [CORE]}), '"count"'),
        (jobspec_of(nested(lambda inner: resource("slot", 1, inner), CORE)), "more than 20 levels deep"),
        (jobspec(constraints=nested(lambda inner: {"not": [inner]}, {})), "nests"),
        (jobspec(constraints=reduce(lambda inner, _: {"or": [inner, inner]}, range(40), {})), "100,000 terms"),
        (jobspec(constraints={"hostlist": ["a" * 10**6] * 10**4}), "10,000,000 characters"),
        (jobspec(constraints={"propreties": ["a"]}), "no operator"),
        (jobspec(constraints={"ranks": {1}}), "/constraints"),
        (jobspec(duration=-1), "/duration"),
        (jobspec(duration="1h"), "/duration"),
        (jobspec(duration=float("nan")), "/duration"),
        (jobspec(queue=""), "/queue"),
        (jobspec(queue="a\0"), "/queue"),
        (jobspec(cores=-1), "/resources/0/with/0/count"),
        (jobspec(slots=0), "not 0"),
        (jobspec(slots=True), "not true"),
        (jobspec(slots=1.5), "not 1.5"),
        (jobspec(slots=10**5000), "a huge number"),
        (jobspec(slots="two"), "neither an idset"),
        (jobspec(slots="0-3"), "from 1"),
        (jobspec(slots={"max": 2}), '"min"'),
        (jobspec(slots={"min": 3, "max": 2}), "less than min"),
        (jobspec(slots={"min": 1, "maximum": 2}), '"maximum"'),
        (jobspec(slots="1-8:1:*"), "operand of 2"),
        (jobspec(slots="1-8:2:^"), "min of 2"),
        (jobspec(slots="1-8:2:/"), "operator must be"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_malformed_jobspec_is_a_plain_error_that_says_where(wanted, words):
    with pytest.raises(rspec.Error, match=words) as raised:
        pool().allocate(1, wanted)
    assert type(raised.value) is rspec.Error


@pytest.mark.parametrize("key", ["nodes", "slots", "cores", "gpus"])
def test_an_absurd_count_is_unsatisfiable(key):
    with pytest.raises(rspec.Unsatisfiable, match="1,000,000,000,000"):
        pool().allocate(1, jobspec(**{key: 10**12}))


@pytest.mark.parametrize(("kind", "ending"), [("memory", "to grant"), ("gpus", 'did you mean "gpu"?')])
def test_a_type_that_the_inventory_lacks_is_named(kind, ending):
    with pytest.raises(rspec.Unsatisfiable, match=f'"{kind}", but the inventory has none') as raised:
        pool().check(jobspec_of(resource("slot", 1, CORE, resource(kind))))
    assert str(raised.value).endswith(ending)


def test_resources_that_hold_themselves_or_repeat_a_list_are_not_expanded():
    slot = resource("slot", 1, CORE)
    slot["with"] += [slot, slot]
    doubled = reduce(lambda inner, _: [inner, inner], range(60), [CORE])
    for top in (slot, resource("slot", 1, doubled)):
        with pytest.raises(rspec.Error, match=r"20 levels deep|/resources/0/with/"):
            pool().check(jobspec_of(top))


_KEYS = ["type", "count", "with", "exclusive", "unit", "min", "max", "operator", "operand", "system", "queue", "not"]
_LEAVES = st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | st.sampled_from(["node", "slot", "core", "1+"])
_VALUES = st.recursive(_LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(_KEYS), inner))


@given(st.data(), _VALUES)
def test_any_value_anywhere_gives_a_valid_R_or_an_error(data, value):
    wanted = parent = jobspec({"min": 1, "max": 2}, gpus=1, queue="a", constraints={"not": [{"ranks": ["1"]}]})
    del wanted["tasks"]
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        if not isinstance(parent[key], (dict, list)) or not data.draw(st.integers(0, 5)):
            break
        parent = parent[key]
    parent[key] = value
    tried = pool()
    try:
        assert rspec.validate(tried.allocate(1, wanted).to_dict()).ok
    except rspec.Error:
        assert tried.free == pool().free
