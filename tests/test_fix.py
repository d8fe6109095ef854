"""`rspec validate --fix` and `--diff`, and `rspec.fix`."""

import json
import os
import pickle
import shutil
import subprocess
from pathlib import Path

import pytest
from support import document

import rspec
from rspec._config import toml
from rspec._findings.edits import only_near_miss
from rspec._findings.findings import Findings
from rspec._fixing.text import replaced
from rspec._fixing.toml_text import TomlText

RESOURCE = '[resource]\nconfig = [{hosts = "elm[1-4]", cores = "0-3"}]\n'
TYPO = json.dumps(document(attributes={"sytem": {"queue": "a"}}), indent=1) + "\n"
RIGHT = TYPO.replace("sytem", "system")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text.encode("utf-8", "surrogateescape"))


def read(name):
    return Path(name).read_bytes().decode("utf-8", "surrogateescape")


def fixed(text, name="R.json", **options):
    write(name, text)
    rspec.fix(name, **options)
    return read(name)


def test_the_tally_counts_what_can_be_fixed(cli):
    write("R.json", TYPO.replace('"core": "0"', '"core": "1-0"'))
    assert cli("validate", "R.json", status=1).err.endswith("1 error, 1 warning; 1 can be fixed with --fix\n")
    out, err = cli("validate", "--fix", "R.json", status=1)
    assert "idset-invalid" in out
    assert "key-misspelt" not in out
    assert err.splitlines() == [
        'rspec: R.json:17: fixed: rename "sytem" to "system"',
        "rspec: 1 file checked: 1 fixed; 1 error, 0 warnings",
    ]


def test_json_has_the_replacements(cli):
    write("R.json", TYPO)
    (finding,) = json.loads(cli("validate", "--format", "json", "R.json").out)["files"][0]["findings"]
    assert finding["fix"] == {
        "message": 'rename "sytem" to "system"',
        "path": "R.json",
        "replacements": [{"line": 17, "column": 3, "end_line": 17, "end_column": 10, "text": '"system"'}],
    }
    (file,) = json.loads(cli("validate", "--fix", "--format", "json", "R.json").out)["files"]
    assert (file["findings"], [each["rule"] for each in file["fixed"]]) == ([], ["key-misspelt"])


@pytest.mark.skipif(not shutil.which("patch"), reason="patch is not on PATH")
@pytest.mark.parametrize("save", [str, str.strip, lambda text: text.replace("\n", "\r\n")])
def test_a_diff_writes_nothing_and_patch_takes_it(cli, save):
    write("R.json", save(TYPO))
    diff = cli("validate", "--diff", "--strict", "R.json", status=1).out
    assert read("R.json") == save(TYPO)
    subprocess.run(["patch", "-p0", "--binary"], input=diff.encode(), check=True)
    assert read("R.json") == save(RIGHT)


def test_standard_input_has_a_diff_but_no_fix(cli):
    assert '+  "system": {' in cli("validate", "--diff", stdin=TYPO).out
    assert "cannot change standard input" in cli("validate", "--fix", stdin=TYPO, status=2).err


def test_the_library_says_what_it_did():
    write("R.json", TYPO)
    result = pickle.loads(pickle.dumps(rspec.fix("R.json", write=False)["R.json"]))
    ((finding, message),) = result.fixes.items()
    assert (finding.rule, len(finding), message) == ("key-misspelt", 6, 'rename "sytem" to "system"')
    assert (result.report.findings, read("R.json")) == ((), TYPO)
    assert '-  "sytem": {\n+  "system": {\n' in result.diff
    assert fixed(TYPO, ignore=["key-misspelt"]) == TYPO


def test_the_mode_and_a_link_stay_and_a_sound_file_is_not_written():
    write("real/R", TYPO)
    os.chmod("real/R", 0o640)
    os.symlink("real/R", "R")
    rspec.fix("R")
    status = os.stat("R")
    assert (read("real/R"), os.path.islink("R"), status.st_mode & 0o777) == (RIGHT, True, 0o640)
    rspec.fix("R")
    assert (os.stat("R").st_ino, os.listdir("real")) == (status.st_ino, ["R"])


def test_a_file_that_cannot_be_replaced_is_left(cli, monkeypatch):
    write("R", TYPO)
    os.chmod("R", 0o444)
    assert "read-only" in cli("validate", "--fix", "R", status=2).err
    os.chmod("R", 0o644)
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    cli("validate", "--fix", "R", status=2)
    assert (read("R"), os.listdir()) == (TYPO, ["R"])


ONE_LINE = json.dumps(document())


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"version": 1', '"version": "1"'),
        ('"version": 1', '"version": 1.0'),
        ('"version"', '"verison"'),
        ('"execution"', '"exection"'),
        ('"R_lite"', '"r-lite"'),
        ('"nodelist"', '"node_list"'),
        ('"rank": "0"', '"ranks": 0'),
        ('["oak1"]', '"oak1"'),
        ('{"core": "0"}', '{}, "core": "0"'),
        (', "nodelist": ["oak1"]}', '}, "nodelist": ["oak1"]'),
        ('{"version"', '\ufeff{"version"'),
    ],
)
def test_faults_of_r(right, wrong):
    text = ONE_LINE.replace(right, wrong)
    assert text != ONE_LINE
    assert fixed(text) == ONE_LINE
    assert fixed(f"{text}\n{text.lstrip(chr(0xFEFF))}\n") == f"{ONE_LINE}\n{ONE_LINE}\n"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('"core": "0"', '"core": 4'),
        ('"core": "0"', '"cores": "4"'),
        ('"core": "0"', '"core": "0", "vgpu": "0-1"'),
        ('["oak1"]', '["oak1"], "experation": 1e9, "expiraton": 2e9'),
        ('["oak1"]}', '["oak1"]}, "nodelist": ["oak2"]'),
        # With the right key, Flux would refuse the document.
        ('["oak1"]', '["oak1"], "experation": "tomorrow"'),
        ('["oak1"]', '["oak1"], "expiration": 5, "startime": 9'),
    ],
)
def test_a_choice_is_left_alone(cli, right, wrong):
    text = ONE_LINE.replace(right, wrong)
    assert fixed(text) == text
    assert "can be fixed" not in cli("validate", "--strict", "R.json", status=1).err


def test_an_opposite_is_no_typo():
    assert only_near_miss("verify", ["noverify"]) is None
    assert only_near_miss("enable-resilience", ["disable-resilience"]) is None
    assert only_near_miss("no_verify", ["noverify"]) == "noverify"


def test_more_faults_than_a_report_shows(cli):
    text = rspec.dumps(rspec.add_topology(rspec.build("oak[1-30]", "0-3")), lines=True)
    write("R.json", text.replace('"paths"', '"pahts"'))
    assert "at least 100 can be fixed" in cli("validate", "R.json").err
    assert "151 fixed; valid" in cli("validate", "--fix", "R.json").err
    assert read("R.json") == text


@pytest.mark.parametrize(
    ("before", "path", "table", "after"),
    [
        ("[a]\nk = 1  # why\nx = 2\n\n[b]\n  y = 3\n", "a.k", "b", "[a]\nx = 2\n\n[b]\n  y = 3\n  k = 1  # why\n"),
        ("k = 1\n[b]  # b\n", "k", "b", "[b]  # b\nk = 1\n"),
        ("[a]\r\nx = 2\r\nk = 1", "a.k", "b", "[a]\r\nx = 2\r\n\r\n[b]\r\nk = 1"),
        ("[a]\nk = 1\n", "a.k", "a.b", "[a]\nb.k = 1\n"),
        ("[k]\nx = 1\n[k.y]\nz = 2\n", "k", "a", "[a.k]\nx = 1\n[a.k.y]\nz = 2\n"),
        ("[a]\nc = [{k = 1, x = 2}]\n", "a.c.0.k", "a", "[a]\nc = [{x = 2}]\nk = 1\n"),
        ("b = {x = 2}\n[a]\nk = 1\ny = 2\n", "a.k", "b", "b = {x = 2, k = 1}\n[a]\ny = 2\n"),
        ("b.c.x = 2\n[a]\nk = 1\ny = 2\n", "a.k", "b.c", "b.c.x = 2\nb.c.k = 1\n[a]\ny = 2\n"),
        ("b = {x = 2}\n[a]\nk = 1  # why\n", "a.k", "b", None),
        ("b = 5\n[a]\nk = 1\n", "a.k", "b", None),
    ],
)
def test_moving_a_key_of_toml(before, path, table, after):
    steps = [tuple(int(step) if step.isdigit() else step for step in each.split(".")) for each in (path, table)]
    replacements = TomlText(before, toml.parse(before, Findings())).move(*steps)
    assert (replacements and replaced(before, replacements)) == after


def test_setting_an_item_of_an_array():
    text = "args = [\n  'a=1',  # one\n  'b=2'  # two\n]\n"
    replacements = TomlText(text, toml.parse(text, Findings())).set(("args", 1), "b=3")
    assert replaced(text, replacements) == text.replace("b=2", "b=3")


def stale_site(hosts="elm[1-5]", cores="0-3", more="", layout=lambda graph: rspec.dumps(graph, lines=True)):
    """A graph of elm[1-4] with cores 0-3, and a configuration that has changed since."""
    made = rspec.add_topology(rspec.build("elm[1-4]", "0-3"))
    write("graph.json", layout(rspec.Scheduling.from_dict(made.scheduling)))
    entry = f'{{hosts = "{hosts}", cores = "{cores}"{more}}}'
    write("flux.toml", f'[resource]\nscheduling = "graph.json"\nconfig = [{entry}]\n')
    return read("graph.json")


LAYOUTS = [
    rspec.dumps,
    lambda graph: rspec.dumps(graph, lines=True) + "\n",
    lambda graph: json.dumps(graph.to_dict()),
    lambda graph: json.dumps(graph.to_dict(), indent="\t").replace("\n", "\r\n"),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("change", [{}, {"hosts": "elm[1-4]", "cores": "0-4"}])
def test_a_stale_graph_is_synced_in_its_own_layout(cli, layout, change):
    stale_site(**change, layout=layout)
    synced = rspec.sync(rspec.load_scheduling("graph.json"), "flux.toml").result
    assert "1 can be fixed" in cli("validate", "flux.toml").err
    cli("validate", "--strict", "--fix", "flux.toml")
    assert read("graph.json") == layout(synced)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_properties_come_and_go(cli, layout):
    before = stale_site("elm[1-4]", more=', properties = ["a"]', layout=layout)
    cli("validate", "--strict", "--fix", "--fluxion", "0.47", "flux.toml", status=1)
    assert read("graph.json") == before
    cli("validate", "--strict", "--fix", "flux.toml")
    assert read("graph.json") == layout(rspec.load_scheduling("graph.json")) != before
    write("flux.toml", read("flux.toml").replace(', properties = ["a"]', ""))
    cli("validate", "--strict", "--fix", "flux.toml")
    assert read("graph.json") == before


@pytest.mark.parametrize("change", [{"hosts": "elm[0-4]"}, {"hosts": "elm[1-3]"}, {"cores": "1-3"}])
def test_no_vertex_moves_or_goes(cli, change):
    before = stale_site(**change)
    assert "can be fixed" not in cli("validate", "flux.toml").err
    cli("validate", "--strict", "--fix", "flux.toml", status=1)
    assert read("graph.json") == before


def test_a_sync_changes_nothing_that_is_ignored(cli):
    before = stale_site(more=', properties = ["a"]')
    cli("validate", "--fix", "--ignore", "graph-lacks-property", "flux.toml")
    assert read("graph.json") == before


def test_the_graph_of_an_inventory_is_synced_but_not_that_of_a_job():
    data = rspec.build("elm[1-3]", "0").to_dict()
    data["scheduling"] = rspec.add_topology(rspec.build("elm[1-2]", "0")).scheduling
    assert rspec.validate(fixed(json.dumps(data)), role="inventory").findings == ()
    assert fixed(json.dumps(data), role="job") == json.dumps(data)
    data["execution"]["starttime"] = 1
    assert fixed(json.dumps(data)) == json.dumps(data)


def test_a_bare_graph_follows_the_inventory(cli):
    stale_site()
    cli("validate", "--strict", "--fix", "--scheduling", "graph.json", "--inventory", "flux.toml")
    assert "elm5" in read("graph.json")


def test_a_key_is_renamed_only_to_one_that_the_release_has(cli):
    text = RESOURCE + '[queues.batch]\n[queues.short]\nparnet = "batch"\n'
    write("flux.toml", text)
    cli("validate", "--fix", "--flux-core", "0.78", "flux.toml", status=1)
    assert read("flux.toml") == text
    assert fixed(text, "flux.toml") == text.replace("parnet", "parent")


def test_keys_in_other_files_of_the_folder_count():
    write("conf.d/a.toml", RESOURCE + 'no_verify = true\n[job_manager]\ninactive-age-limit = "7d"\n')
    write("conf.d/b.toml", "[resource]\nnoverify = false\n[job-manager]\ninactive-num-limit = 5\n")
    before = read("conf.d/a.toml")
    rspec.fix("conf.d")
    assert read("conf.d/a.toml") == before.replace("job_manager", "job-manager")


def test_match_format_is_set_where_its_table_is(cli):
    racks = rspec.add_topology(rspec.build("elm[1-4]", "0-3"), groups={"rack": 2})
    write("graph.json", json.dumps(racks.scheduling))
    text = RESOURCE + 'scheduling = "graph.json"\n'
    assert fixed(text, "flux.toml") == text + '\n[sched-fluxion-resource]\nmatch-format = "rv1"\n'
    write("conf.d/a.toml", '[sched-fluxion-resource]\nmatch-policy = "low"  # packs\n')
    write("conf.d/b.toml", text)
    cli("validate", "--strict", "--fix", "conf.d")
    assert (read("conf.d/a.toml").endswith('# packs\nmatch-format = "rv1"\n'), read("conf.d/b.toml")) == (True, text)


def test_a_warning_is_not_fixed_into_an_error():
    text = RESOURCE + '[job-manager]\ninactive_age_limit = "long"\n[tbon]\ninterface_hint = "lo"\n'
    assert fixed(text, "flux.toml") == text.replace("_hint", "-hint")
