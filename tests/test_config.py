"""Reading Flux's configuration: its TOML, the inventory that it describes, and its queues."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import plain

import rspec
from rspec._config import toml
from rspec._config.site import site_of
from rspec._document.document import parsed_r
from rspec._findings.findings import Findings

TOML = '# caf\xe9\n[[resource.config]]\nhosts = "b[2-3]"\ncores = "0-1"\n'
MORE = '[[resource.config]]\nhosts = "a,b3"\ngpus = "0"\nproperties = ["gpu"]\n'
OAKS = rspec.build("oak[1-6]", "0", properties={"a": "0-2", "b": "2-3"})


def entries(*tables, **more):
    return {"resource": {"config": list(tables)}, **more}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("latin-1", "\n")])
def test_entries_add_up(cli, tmp_path, encoding, newline):
    (tmp_path / "a.toml").write_bytes((TOML + MORE).replace("\n", newline).encode(encoding))
    cores = {("core", 0), ("core", 1)}
    assert plain(json.loads(cli("parse-config", tmp_path).out)) == {
        0: ("b2", cores, set()),
        1: ("b3", cores | {("gpu", 0)}, {"gpu"}),
        2: ("a", {("gpu", 0)}, {"gpu"}),
    }


def test_a_folder_is_merged_and_may_name_other_files(tmp_path):
    R = rspec.build("a", "0").generate_graph()
    rspec.dump(R.without_graph(), tmp_path / "R")
    (tmp_path / "graph").write_text(json.dumps(R.to_dict()["scheduling"]))
    (tmp_path / "1.toml").write_text(f"[resource]\npath = '{tmp_path}/R'\nscheduling = 'overridden'")
    (tmp_path / "2.toml").write_text("[resource]\nscheduling = '/etc/flux/graph'")
    (tmp_path / ".hidden.toml").write_text("[")
    path_map = {"/etc": "/nowhere", "/etc/flux/": tmp_path}
    assert rspec.from_config(tmp_path, path_map) == R
    with pytest.raises(FileNotFoundError):
        rspec.from_config(tmp_path, {"/etc/fl": tmp_path})
    (tmp_path / "R").write_text("{}")
    with pytest.raises(rspec.Error, match="/R:1:1: error key-missing"):
        rspec.from_config(tmp_path, path_map)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (TOML.encode("utf-16"), "a.toml:1:1: error not-utf8"),
        (TOML.encode("utf-16-le"), "error not-utf8"),
        (TOML.replace("b[", "\xe9[").encode("latin-1"), "a.toml:3:9: error not-utf8"),
        (b"[resource", "not TOML"),
        (TOML.replace("\n", "\r").encode(), "Unix line endings"),
        ('hosts =\xa0"a"'.encode(), r'1:8: error toml-syntax: this is not TOML: Invalid value, at "\u00a0'),
        (b"a = " + b"[" * 5000, "limit-nesting"),
        (b"a." * 500 + b"a = 1", "limit-nesting"),
        (b"", "neither"),
        (
            TOML.replace("cores", "core").encode(),
            '4:1: error setting-unknown: "core" is unknown; did you mean "cores"?',
        ),
        (TOML.replace('"0-1"', "4").encode(), '"cores" must be a string'),
        (TOML.replace('"0-1"', '""').encode(), "b[2-3] neither cores nor gpus"),
        ((TOML + '[bootstrap]\nhosts = [{host = "b[1-2]"}]').encode(), "b3 is in [resource] but not in bootstrap"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(cli, tmp_path, data, reason):
    (tmp_path / "a.toml").write_bytes(data)
    assert reason in cli("parse-config", tmp_path / "a.toml", status=1).err


def test_only_what_bears_on_the_inventory_is_refused():
    twice = {"hosts": "oak1", "cores": "0"}
    config = {"resource": {"config": [twice, twice], "exlude": 1}, "queues": 1, "bootstrap": {"port": 1}}
    assert rspec.from_config(config) == rspec.build("oak1", "0")


@pytest.mark.parametrize("text", ["a\ud800", "a\0"])
@pytest.mark.parametrize("key", ["path", "scheduling"])
def test_text_that_is_no_text(key, text):
    config = {"resource": {key: text} if key == "path" else {"config": [{"hosts": "a", "cores": "0"}], key: text}}
    with pytest.raises(rspec.Error, match="string-invalid"):
        rspec.from_config(config)


def test_a_mapping_that_holds_itself():
    loop = {}
    loop.update(resource=loop, queues=loop, policy=loop, scheduler=loop, config=[loop], hosts=loop)
    assert not rspec.validate_config(loop)[""].ok
    with pytest.raises(rspec.Error, match="is unknown"):
        rspec.from_config(loop)


@given(st.permutations(range(6)))
def test_ranks_follow_bootstrap(order):
    hosts = [f"oak{number + 1}" for number in order]
    bootstrap = {"hosts": [{"host": ",".join(hosts[:2])}, {"host": " ".join(hosts)}]}
    tables = {"hosts": "oak[1-6]", "cores": "0"}, {"hosts": "oak[2-3]", "gpus": "0", "properties": ["gpu"]}
    R = rspec.from_config(entries(*tables, bootstrap=bootstrap))
    assert (list(R.nodelist), str(R.ranks)) == (hosts, "0-5")
    assert set(R.properties["gpu"]) == {hosts.index("oak2"), hosts.index("oak3")}
    assert R.select(hosts="oak[2-3]").ngpus == 2


def test_bootstrap_leaves_the_ranks_of_a_graph_as_flux_does(tmp_path):
    rspec.dump(rspec.build("oak[1-2]", "0", ranks="4,7").generate_graph(), tmp_path / "R")
    config = {"resource": {"path": str(tmp_path / "R")}, "bootstrap": {"hosts": [{"host": "oak[2,1]"}]}}
    made = rspec.from_config(config).to_dict()
    assert (made["execution"]["nodelist"], made["execution"]["R_lite"][0]["rank"]) == (["oak[2,1]"], "0-1")
    assert {node["metadata"].get("rank") for node in made["scheduling"]["graph"]["nodes"]} >= {4, 7}


def test_the_resources_can_be_had_whatever_the_scheduling_file():
    config = {"resource": {"config": [{"hosts": "oak1", "cores": "0"}], "scheduling": "/no/such/file"}}
    assert site_of(config).base_inventory == rspec.build("oak1", "0")


@pytest.mark.parametrize(
    ("text", "ranks"), [("", ""), ("[1-2]", "1-2"), (",0,,2,", "0,2"), ("oak1, oak[3-4]\toak9", "0,2-3")]
)
def test_exclusions_are_spelt_as_flux_takes_them(text, ranks):
    assert str(rspec.excluded_ranks({"resource": {"exclude": text}}, OAKS)) == ranks


class TestQueues:
    TABLES = (
        ("a", {"requires": ["a"]}),
        ("not-b", {"requires": ["^b"]}),
        ("listed", {"hosts": "oak[3-5],elm1"}),
        ("all", {}),
        ("fast", {"parent": "listed"}),
    )

    def queues(self, inventory=OAKS):
        config = {"queues": dict(self.TABLES), "policy": {"jobspec": {"defaults": {"system": {"queue": "fast"}}}}}
        return site_of(config, inventory).queues

    def test_names_and_ranks(self):
        queues = self.queues()
        assert (queues.default, queues.real["fast"], queues.real["a"]) == ("fast", "listed", "a")
        assert [queues.ranks(name) for name in queues.real] == [
            ((0, 3),),
            ((0, 2), (4, 6)),
            ((2, 5),),
            ((0, 6),),
            ((2, 5),),
        ]

    def test_a_host_with_several_ranks(self):
        assert self.queues(rspec.build("oak[3,1,3]", "0")).ranks("listed") == ((0, 1), (2, 3))

    @given(st.sets(st.integers(0, 5), min_size=1), st.booleans())
    def test_a_queue_covers_a_job_if_it_has_all_its_ranks(self, ranks, has_inventory):
        members = {"a": {0, 1, 2}, "not-b": {0, 1, 4, 5}, "listed": {2, 3, 4}, "all": set(range(6))}
        job = parsed_r(OAKS.select(ranks=sorted(ranks))).resources
        wanted = [name for name, own in members.items() if ranks <= own]
        assert self.queues(OAKS if has_inventory else None).covering(job) == wanted

    def test_the_callers_lists_are_not_kept(self):
        config = {"queues": {"a": {"requires": ["a"]}}}
        recovery = rspec.Recovery(config=config)
        config["queues"]["a"]["requires"][0] = "b"
        assert recovery.add({"id": 1, "R": OAKS.select(ranks="0")}).queue == "a"


class TestPlaces:
    TEXT = """\
title = \"\"\"two [lines] # "of"
key = text\"\"\"\"  # comment = [
"quoted.key" = 'a "b' # c
when = 1979-05-27 07:32:00Z
[a.b]
c.d = [ # [
  1.5e+3,
  2.0, ]
[[e]]
[[e.f]]
[[e]]
[[e.f]]
[[ e . f ]]
g = [{h = {"i\\u0041" = [[], ['x']]}}]
[a]
"""

    @pytest.mark.parametrize(
        ("path", "at_key", "start"),
        [
            (("quoted.key",), False, "'a \"b'"),
            (("when",), False, "1979"),
            (("a",), True, "a]\n"),
            (("a", "b", "c", "d"), True, "d = ["),
            (("a", "b", "c", "d", 1), False, "2.0"),
            (("e", 1, "f", 1), False, "[[ e . f"),
            (("e", 1, "f", 1, "g", 0, "h", "iA", 1, 0), False, "'x'"),
            (("e", 1, "f", 1, "g", 0, "absent"), True, "{h"),
        ],
    )
    @pytest.mark.parametrize("newline", ["\n", "\r\n"])
    def test_a_path_is_found(self, path, at_key, start, newline):
        text = self.TEXT.replace("\n", newline)
        assert toml.parse(text, findings := Findings())
        assert not findings.faults
        assert text[toml.KeyIndex(text).offset(path, at_key=at_key) :].startswith(start.replace("\n", newline))

    @pytest.mark.parametrize(
        ("text", "is_taken"),
        [
            ("a = {b = 1, }", True),
            ('a = [[1], ["x"]]', True),
            ("a = 1979-05-27T07:32:00Z", True),
            ('a = "{"\nb = [\n{c = 1},\n]', True),
            ("a = {b = 1,\nc = 2}", False),
            ("a = [1, 1.5]", False),
            ("a = inf", False),
            ("a = 1979-05-27", False),
            ("[a.b.c.d.e.f.g.h.i.j.k]", False),
        ],
    )
    def test_flux_has_its_own_toml(self, text, is_taken):
        toml.parse(text, findings := Findings())
        assert (not findings.errors) == is_taken

    def test_a_comma_in_a_string_stays(self):
        assert toml.parse('a = {b = ", }",}', Findings()) == {"a": {"b": ", }"}}
