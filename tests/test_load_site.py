"""`Site`, and the kinds of value that stand for one."""

import json
import pickle

import pytest

import rspec
from rspec._config.site import site_of

ENTRIES = [{"hosts": "oak[1-4]", "cores": "0-3"}, {"hosts": "oak[1-2]", "properties": ["ssd"]}]
CONFIG = {
    "resource": {"config": ENTRIES, "exclude": "oak1"},
    "queues": {"fast": {"requires": ["ssd"]}, "slow": {"requires": ["^ssd"]}, "urgent": {"parent": "fast"}},
}
R = rspec.build("oak[1-4]", "0-3", properties={"ssd": "0-1"})


@pytest.fixture
def folder(tmp_path):
    rspec.dump(R, tmp_path / "R")
    (tmp_path / "graph.json").write_text(json.dumps(R.generate_graph().scheduling))
    (tmp_path / "flux.toml").write_text('[resource]\npath = "/etc/R"\nscheduling = "/etc/graph.json"\nexclude = "3"\n')
    return tmp_path


def test_what_a_site_knows():
    site = rspec.load_site(CONFIG)
    assert (site.inventory, str(site.excluded), str(site.usable), site.settings) == (R, "0", "1-3", CONFIG)
    assert {name: str(ranks) for name, ranks in site.queues.items()} == {"fast": "1", "slow": "2-3", "urgent": "1"}
    assert (site.flux_core, site.fluxion) == (None, None)
    assert repr(site) == f"<Site of {R!r}>"


def test_a_site_never_changes():
    config = json.loads(json.dumps(CONFIG))
    site = rspec.load_site(config)
    config["resource"]["exclude"] = site.settings["resource"]["exclude"] = "oak2"
    assert site.settings == CONFIG
    for name in ("usable", "other"):
        with pytest.raises(AttributeError):
            setattr(site, name, None)
    with pytest.raises(TypeError, match="load_site"):
        rspec.Site()


def test_a_site_and_its_pickle_outlive_the_files(folder):
    site = rspec.load_site(folder, {"/etc": folder}, "0.78.1", "0.47")
    for file in folder.iterdir():
        file.unlink()
    stored = pickle.dumps(site)
    assert b"SiteModel" not in stored
    for each in (site, pickle.loads(stored)):
        assert (each.inventory, str(each.usable)) == (R.generate_graph(), "0-2")
        assert (each.flux_core, each.fluxion) == ("0.78", "0.47")
        assert (each, hash(each)) == (site, hash(site))


def test_sites_differ_in_their_files_settings_or_releases(folder):
    site = rspec.load_site(folder, {"/etc": folder})
    (folder / "graph.json").write_text("{}")
    assert site != rspec.load_site(folder, {"/etc": folder})
    assert site != rspec.load_site(site, fluxion="0.50")
    assert rspec.load_site(R) != rspec.load_site(R.select(ranks="0"))
    assert rspec.load_site({}) != rspec.load_site({"queues": {"a": {}}})
    assert site != R


def test_the_scheduling_file_matters_only_to_the_inventory(folder):
    (folder / "graph.json").unlink()
    site = pickle.loads(pickle.dumps(rspec.load_site(folder, {"/etc": folder})))
    assert str(site.usable) == "0-2"
    with pytest.raises(FileNotFoundError):
        _ = site.inventory


@pytest.mark.parametrize(
    ("config", "rule"),
    [
        ({"resource": {"config": [{"hosts": "oak["}]}}, "hostlist"),
        ({"resource": {"config": ENTRIES, "exclude": "2-1"}}, "idset"),
        ({"resource": 1}, "type-invalid"),
        ({"queues": {"a": {"parent": "b"}}}, "queue-undefined"),
    ],
)
def test_faults_are_raised_on_loading(config, rule):
    with pytest.raises(rspec.Error, match=rule):
        rspec.load_site(config)


def test_a_site_with_no_resources():
    site = rspec.load_site({"resource": {"exclude": "oak2"}})
    assert (str(site.usable), repr(site)) == ("", "<Site with no inventory>")
    assert str(rspec.excluded_ranks(site, R)) == "1"
    with pytest.raises(rspec.Error, match="neither"):
        _ = site.inventory


@pytest.mark.parametrize(
    ("key", "oldest", "too_old"), [("flux_core", "0.70", "0.69.9"), ("fluxion", "0.41", "0.40")], ids=str
)
def test_releases(key, oldest, too_old):
    for text, held in {oldest: oldest, "v0.78.0-12-gabc": "0.78", "1.0": "1.0"}.items():
        site = rspec.load_site({}, **{key: text})
        assert getattr(site, key) == getattr(rspec.load_site(site), key) == held
    with pytest.raises(rspec.Error, match=f"too old; rspec knows {oldest} and later"):
        rspec.load_site({}, **{key: too_old})
    with pytest.raises(rspec.Error, match="not a release"):
        rspec.load_site({}, **{key: "88"})
    with pytest.raises(TypeError, match="string"):
        rspec.load_site({}, **{key: 0.8})


def test_every_form_of_an_inventory(tmp_path):
    whole = R.generate_graph()
    rspec.dump(whole, tmp_path / "R.json")
    rspec.dump(whole, tmp_path / "R")
    (tmp_path / "graph.json").write_text(json.dumps(whole.scheduling))
    text, scheduling = rspec.dumps(whole), rspec.load_scheduling(tmp_path / "graph.json")
    forms = [whole, whole.to_dict(), text, text.encode(), scheduling, whole.scheduling, rspec.load_site(whole)]
    for form in [*forms, tmp_path / "R.json", tmp_path / "R", str(tmp_path / "graph.json")]:
        assert site_of(form).inventory == site_of(None, form).inventory == whole
        assert not site_of(form).is_configured
        assert site_of({"resource": {"exclude": "oak4"}}, form).usable == ((0, 3),)
    assert pickle.loads(pickle.dumps(rspec.load_site(whole))).inventory == whole
    with pytest.raises(TypeError, match="not int"):
        site_of(1)


def test_a_misplaced_key_does_not_make_a_configuration_an_r():
    assert rspec.from_config({**CONFIG, "scheduling": "graph.json"}) == R


def test_a_faulty_r_is_reported_at_its_place(tmp_path):
    (tmp_path / "R").write_text('{"version": 1,\n"execution": 1}')
    with pytest.raises(rspec.InvalidDocument, match="2:14"):
        rspec.load_site(tmp_path / "R")


def test_settings_come_from_the_config_and_hosts_from_the_inventory():
    assert site_of({"resource": {"exclude": "oak2"}}, CONFIG).usable == ((0, 1), (2, 4))
    assert site_of(CONFIG, rspec.build("oak[0-1]", "0")).usable == ((0, 1),)
    assert site_of(R, CONFIG).usable == ((1, 4),)
    assert not site_of(CONFIG).with_inventory(None).has_inventory


def test_a_site_is_checked_as_its_files_are(folder):
    with (folder / "flux.toml").open("a") as file:
        file.write("norestrct = true\n")
    site = rspec.load_site(folder, {"/etc": folder})
    wanted = {name: report.findings for name, report in rspec.validate_config(folder, {"/etc": folder}).items()}
    assert [finding.line for finding in wanted[str(folder / "flux.toml")]] == [5]
    for _ in range(2):
        assert {name: report.findings for name, report in rspec.validate_config(site).items()} == wanted


@pytest.mark.parametrize("form", [dict, rspec.load_site])
def test_a_document_is_validated_against_a_site(form):
    def rules(source, **options):
        return [finding.rule for finding in rspec.validate(source, **options).findings]

    assert rules(R.select(ranks="1"), inventory=form(CONFIG)) == []
    assert rules(rspec.build("oak5", "0", ranks="4"), inventory=form(CONFIG)) == ["outside-inventory"]
    graph = R.select(ranks="1-3").generate_graph().scheduling
    assert rules(graph, scheduling=True, inventory=form(CONFIG)) == []
    assert rules(graph, scheduling=True, inventory=R, exclude="0") == []
    assert rules(graph, scheduling=True, inventory=R.to_dict()) != []


def test_a_fault_in_a_queues_policy_leaves_its_hosts_known():
    site = rspec.load_site({**CONFIG, "queues": {"fast": {"requires": ["ssd"], "policy": 1}}})
    assert str(site.queues["fast"]) == "1"
