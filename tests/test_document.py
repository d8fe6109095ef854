import copy
import gc
import io
import json
import os
import pickle
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from support import DATA, document, plain, recorded, rules

import rspec
from rspec.testing import documents

ODD = """{"site":{"n":1.0,"big":9223372036854775807},"execution":{"nodelist":["oak2","oak[1]"],"expiration":0,\
"R_lite":[{"children":{"gpu":"[0,1]","core":"0"},"rank":"5","rack":7},{"rank":"3","children":{"core":"0","gpu":"0-1"}}]},\
"version":1}"""


@pytest.mark.parametrize("path", sorted(DATA.glob("flux/*.json")), ids=lambda path: path.stem)
def test_what_flux_wrote_round_trips(path):
    original, R = json.loads(path.read_bytes()), rspec.load(path)
    assert json.dumps(json.loads(rspec.dumps(R))) == json.dumps(original)
    assert plain(R.normalize()) == plain(original)


def test_spelling_order_and_unknown_keys_are_kept():
    R = rspec.loads(ODD)
    assert rspec.dumps(R) == rspec.dumps(pickle.loads(pickle.dumps(R))) == rspec.dumps(copy.deepcopy(R)) == ODD
    assert rspec.dumps(R.replace(queue="a")) == ODD[:-1] + ',"attributes":{"system":{"queue":"a"}}}'
    assert rspec.dumps(R.replace(queue="a").replace(queue=None)) == ODD


def test_the_normal_form_keeps_unknown_keys_with_their_ranks():
    execution = rspec.loads(ODD).remap().to_dict()["execution"]
    children = {"core": "0", "gpu": "0-1"}
    assert execution["R_lite"] == [{"rank": "0", "children": children}, {"rank": "1", "children": children, "rack": 7}]
    assert execution["nodelist"] == ["oak[2,1]"]


@given(documents())
def test_any_spelling_has_one_normal_form(R):
    value = R.to_dict()
    entries = [
        {"rank": str(node.rank), "children": {k: f"[{v}]" for k, v in node.children.items()}} for node in R.nodes()
    ]
    value["execution"].update(R_lite=entries[::-1], nodelist=list(R.nodelist))
    respelt = rspec.from_dict(value)
    assert rspec.dumps(respelt.normalize()) == rspec.dumps(R.normalize())
    assert (respelt, hash(respelt)) == (R, hash(R))


@given(documents())
def test_accessors_agree_with_a_plain_reading(R):
    wanted = plain(R)
    held = {n.rank: (n.host, {(k, i) for k, ids in n.children.items() for i in ids}, n.properties) for n in R.nodes()}
    assert held == wanted
    assert R.ngpus == sum(kind == "gpu" for _, ids, _ in wanted.values() for kind, _ in ids)
    assert (R.nnodes, R.count("node"), R.count("memory")) == (len(wanted), len(wanted), 0)


def test_unset_times_do_not_tell_documents_apart():
    R = rspec.build("oak1", "0")
    assert R.replace(starttime=0.0) == R != R.replace(starttime=5)


def test_the_forms_of_2020_are_upgraded():
    named = {"version": 1, "execution": {"R_lite": [{"rank": "0-1", "node": "oak1", "children": {"core": "0"}}]}}
    assert rspec.from_dict(named).normalize().to_dict() == document(rank="0-1", nodelist="oak[1,1]")
    whole = recorded("inventory-with-graph")
    alone = rspec.from_dict({"version": 1, "scheduling": whole.scheduling})
    assert (alone.normalize(), rules(alone.normalize())) == (whole, [])
    assert alone.without_graph() == whole.without_graph()


def test_nothing_aliases_the_insides():
    source = document(attributes={"user": [1]})
    R = rspec.from_dict(source)
    source["attributes"]["user"].append(2)
    R.attributes["user"].append(3)
    R.to_dict()["execution"]["R_lite"].clear()
    R.properties["ssd"] = "0"
    assert R.to_dict() == document(attributes={"user": [1]})
    with pytest.raises(AttributeError):
        R.queue = "batch"


class TestQueue:
    EVERYWHERE = document(
        attributes={"system": {"queue": "a", "scheduler": {"queue": "a", "x": 1}}},
        scheduling={"writer": "acme", "attributes": {"system": {"queue": "a"}}},
    )

    def test_setting_it_reaches_every_place(self):
        changed = rspec.from_dict(self.EVERYWHERE).replace(queue="b")
        assert rspec.dumps(changed) == json.dumps(self.EVERYWHERE, separators=(",", ":")).replace('"a"', '"b"')

    def test_removing_it_clears_every_place(self):
        R = rspec.from_dict(self.EVERYWHERE).replace(queue=None)
        assert (R.queue, R.attributes, R.scheduling) == (None, {"system": {"scheduler": {"x": 1}}}, {"writer": "acme"})

    def test_it_outlives_the_scheduling_that_held_it(self):
        scheduling = {"attributes": {"system": {"queue": "long"}}}
        alone = rspec.from_dict(document(scheduling=scheduling))
        for R in (
            alone.normalize(),
            alone.generate_graph().without_graph(),
            alone.replace(scheduling=None),
            alone | alone,
        ):
            assert (R.to_dict(), R.queue) == (document(attributes=scheduling["attributes"]), "long")


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"queue": ""}, "value-invalid"),
        ({"queue": 7}, "type-invalid"),
        ({"queue": "\ud800"}, "string-invalid"),
        ({"starttime": 9, "expiration": 5}, "time-order"),
        ({"expiration": float("inf")}, "number-not-finite"),
        ({"nslots": 1.0}, "type-invalid"),
        ({"properties": {"ssd": [9]}}, "property-rank"),
        ({"properties": {"a&b": "0"}}, "property-name"),
        ({"properties": ["ssd"]}, "type-invalid"),
        ({"attributes": "batch", "queue": "a"}, "type-invalid"),
        ({"scheduling": {"graph": {"nodes": []}}}, "key-missing"),
        ({"scheduling": {"writer": "acme", "x": {1}}}, "json-type"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_replace_checks_what_it_changes(change, rule):
    with pytest.raises(rspec.InvalidDocument) as refusal:
        rspec.build("oak1", "0").replace(**change)
    assert [finding.rule for finding in pickle.loads(pickle.dumps(refusal.value)).findings] == [rule]


def test_build_refuses_to_guess():
    with pytest.raises(rspec.Error, match="2 hosts for 3 ranks"):
        rspec.build("oak[1-2]", "0", ranks="0-2")
    with pytest.raises(rspec.Error, match="neither cores nor GPUs"):
        rspec.build("oak1")
    with pytest.raises(rspec.Error, match="ascending order"):
        rspec.build(["b", "a"], "0", ranks=[5, 3])


def test_the_empty_set_is_written_as_flux_writes_it():
    R = rspec.build("oak1", "0", properties={"ssd": "0"})
    assert (
        (R - R).to_dict() == rspec.build("").to_dict() == {"version": 1, "execution": {"R_lite": [], "nodelist": [""]}}
    )


class TestFiles:
    R = rspec.build("oak1", "0", queue="caf\xe9")

    @pytest.mark.parametrize("file", [io.StringIO, io.BytesIO])
    def test_open_files(self, file):
        stream = file()
        rspec.dump(self.R, stream)
        rspec.dump(self.R, stream, indent=2)
        stream.seek(0)
        assert rspec.load_all(stream) == [self.R, self.R]

    def test_a_failed_write_leaves_the_old_file_whole(self, tmp_path, monkeypatch):
        def full(_):
            raise OSError(28, "No space left on device")

        path = tmp_path / "R.json"
        path.write_text("old")
        monkeypatch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match=r"No space.*R\.json"):
            rspec.dump(self.R, path)
        assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])

    def test_a_write_keeps_mode_and_links(self, tmp_path):
        path, link = tmp_path / "R.json", tmp_path / "link.json"
        path.touch(0o600)
        link.symlink_to(path)
        rspec.dump(self.R, link)
        assert (rspec.load(path), link.is_symlink(), stat.S_IMODE(path.stat().st_mode)) == (self.R, True, 0o600)


def test_threads_share_a_document_and_the_collector_is_left_on():
    inventory = rspec.loads(rspec.dumps(rspec.build("oak[1-64]", "0-15").generate_graph()))

    def work(rank):
        return len(inventory.allocate(rspec.build(f"oak{rank + 1}", "0-3", ranks=[rank])).graph), len(inventory.graph)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(work, range(64))) == {(6, 1089)}
    assert gc.isenabled()


def test_the_collector_is_on_while_the_callers_code_runs():
    def records():
        for job in range(200):
            assert gc.isenabled()
            yield {"id": job, "R": rspec.build("oak1", [job])}

    assert rspec.recover(records()).allocated.ncores == 200


def test_pickles_of_the_first_release_open():
    R, ids, hosts, finding = pickle.loads((DATA / "values.pickle").read_bytes())
    assert (R, ids, hosts) == (rspec.build("oak1", "0", queue="a"), rspec.IdSet("0-3"), rspec.Hostlist("oak[1-2]"))
    assert finding.rule == "json-syntax"


def test_every_public_name_exists():
    assert [name for name in rspec.__all__ if not hasattr(rspec, name)] == []
    assert not hasattr(rspec, "lods")
