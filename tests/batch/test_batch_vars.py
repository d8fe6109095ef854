import json
import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import rspec
from rspec import batch
from rspec.batch._variables import assignments

INVENTORY = rspec.build("oak[1-10]", "0-7")
JOB = rspec.build("oak[3-4]", "0-3").replace(
    attributes={"system": {"queue": "batch", "scheduler": {"account": "proj42", "qos": "high"}}}
)


def counts(**given):
    values = batch.variables(JOB, **given)
    return values["down_nodes"], values["busy_nodes"], values["unused_nodes"]


def test_ten_strings(cli):
    assert json.loads(cli("vars", "--format", "json", stdin=rspec.dumps(JOB)).out) == {
        "num_nodes": "2",
        "procs_per_node": "4",
        "qos": "high",
        "reservation": "",
        "partition": "batch",
        "account": "proj42",
        "down_nodes": "",
        "unused_nodes": "",
        "busy_nodes": "",
        "chunk_size": "2",
    }


@pytest.mark.parametrize(("nslots", "procs"), [(None, "2"), (3, "1"), (4, "2"), (5, "1"), (9, "3")])
def test_procs_are_even_slots_or_the_fewest_cores(nslots, procs):
    R = (JOB | rspec.build("elm", "0-1", ranks="2")).replace(nslots=nslots)
    assert batch.variables(R)["procs_per_node"] == procs


def test_no_cores():
    assert batch.variables(JOB - JOB)["procs_per_node"] == "0"
    assert batch.variables(rspec.build("oak1", gpus="0"))["procs_per_node"] == "0"


def test_a_count_that_cannot_be_known_is_empty():
    assert counts(inventory=INVENTORY) == counts(down="oak1", jobs=[]) == ("", "", "")
    assert counts(inventory=INVENTORY, down="") == ("0", "", "")
    assert counts(inventory=INVENTORY, jobs=[]) == ("", "0", "")


def test_each_node_is_counted_once_and_found_by_its_host():
    others = [rspec.build("oak[4-6]", "4"), rspec.build("oak6,elm1", "5")]
    assert counts(inventory=INVENTORY, down="oak[6,10],elm2", jobs=others) == ("2", "1", "5")


def test_the_jobs_own_nodes_are_neither_busy_nor_unused():
    assert counts(inventory=INVENTORY, down="", jobs=[JOB]) == ("0", "0", "8")


def test_a_name_matches_with_and_without_its_domain():
    others = [rspec.build("oak[5-6].example.org", "0")]
    assert counts(inventory=INVENTORY, down="oak1.example.org", jobs=others) == ("1", "2", "5")
    long = rspec.build("oak[1-5].example.org,oak6.example.net,ash.r[1-2].org,10.0.0.[1-2]", "0")
    assert counts(inventory=long, down="oak1,ash,10,10.0.0.2", jobs=others) == ("4", "1", "3")


def test_the_inventory_may_be_a_configuration(cli, tmp_path):
    (tmp_path / "site.toml").write_text('[[resource.config]]\nhosts = "oak[1-5]"\ncores = "0-3"\n')
    out = cli("vars", "--inventory", tmp_path / "site.toml", "--down", "oak1", "--jobs", stdin=rspec.dumps(JOB)).out
    assert "unused_nodes=2" in out


def test_the_library_takes_a_site_or_a_mapping_as_the_inventory(tmp_path):
    (tmp_path / "site.toml").write_text('[[resource.config]]\nhosts = "oak[1-10]"\ncores = "0-3"\n')
    config = {"resource": {"config": [{"hosts": "oak[1-10]", "cores": "0-3"}]}}
    for inventory in (rspec.load_site(tmp_path / "site.toml"), tmp_path / "site.toml", config, INVENTORY.to_dict()):
        assert counts(inventory=inventory, down="oak1", jobs=[]) == ("1", "0", "7")


def test_counts_do_not_list_hosts():
    inventory = rspec.build("oak[1-1000000000]", "0")
    assert counts(inventory=inventory, down="oak[11-1000000000]", jobs=[]) == ("999999990", "0", "8")


def test_jobs_are_documents_or_records(cli, tmp_path):
    rspec.dump(INVENTORY, tmp_path / "cluster.json")
    rspec.dump(rspec.build("oak1", "0"), tmp_path / "other.json")
    record = {"id": 7, "R": rspec.build("oak[7-8]", "0").to_dict(), "free": "1"}
    (tmp_path / "jobs.jsonl").write_text(json.dumps(record))
    arguments = ["vars", "--inventory", tmp_path / "cluster.json", "--down", "oak10", "--chunk-size", 1, "--jobs"]
    out = cli(*arguments, tmp_path / "other.json", tmp_path / "jobs.jsonl", stdin=rspec.dumps(JOB)).out
    assert out.splitlines()[-4:] == ["down_nodes=1", "unused_nodes=5", "busy_nodes=2", "chunk_size=1"]
    (tmp_path / "jobs.jsonl").write_text('{"id": 7}')
    assert "jobs.jsonl: " in cli(*arguments, tmp_path / "jobs.jsonl", stdin=rspec.dumps(JOB), status=1).err


def test_counts_without_an_inventory_draw_a_warning(cli):
    assert "without --inventory" in cli("vars", "--down", "oak1", stdin=rspec.dumps(JOB)).err


def test_bad_values():
    with pytest.raises(rspec.Error, match="chunk size"):
        batch.variables(JOB, chunk_size=0)
    with pytest.raises(rspec.Error, match=r"scheduler\.account is an array"):
        batch.variables(JOB.replace(attributes={"system": {"scheduler": {"account": []}}}))


@given(st.text(st.characters(min_codepoint=1, max_codepoint=0x2030)))
@example("'; echo no; '")
@example('$(echo no) `echo no` "$HOME" ~ \\')
@example("a\n\x1b[2J\r\n")
@example("-%s\\n\n1.\n\n")
def test_eval_gives_the_very_text_and_a_terminal_sees_no_control_character(queue):
    script = assignments({"partition": queue})
    assert script.isprintable()
    shell = subprocess.run(
        ["sh", "-c", 'eval "$(cat)"; printf %s "$partition"'], input=script.encode(), capture_output=True
    )
    assert (shell.stdout.decode(), shell.stderr) == (queue, b"")
