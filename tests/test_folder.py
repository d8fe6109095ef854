"""The rules of a folder of configuration files, and the tables that are not checked."""

import json

import pytest

import rspec

RESOURCE = '[resource]\nnoverify = true\nconfig = [{hosts = "elm[1-4]", cores = "0-3"}]\n'
OLDER = RESOURCE.replace("0-3", "0-1")
QUEUES = "[queues.batch]\n"


@pytest.fixture
def found(tmp_path):
    def check(files):
        for name, text in {"resource.toml": RESOURCE, **files}.items():
            (tmp_path / name).write_text(text)
        reports = rspec.validate_config(tmp_path).items()
        return [(name.rpartition("/")[2], each.rule, each.line) for name, report in reports for each in report.findings]

    return check


@pytest.mark.parametrize(
    "name", ["resource_old.toml", "resource_bak2.toml", "resource_2024-05-01.toml", "z.orig.toml", "resource~.toml"]
)
def test_a_backup_that_undoes_an_edit(found, name):
    assert found({name: OLDER}) == [(name, "file-backup", 3)]


@pytest.mark.parametrize("name", ["resource.old.toml", "resource (1).toml", "old-resource.toml", "resource2.toml"])
def test_a_backup_that_brings_back_a_deleted_key(found, name):
    assert found({name: RESOURCE + 'exclude = "elm1"\n'}) == [(name, "file-backup", 4)]


@pytest.mark.parametrize("name", ["queues.conf", "queues.TOML", "queues.toml.txt", "queues", ".queues.toml"])
def test_a_file_that_is_never_read(found, name):
    assert found({name: QUEUES}) == [(name, "file-unread", 1)]
    assert found({name: "[queues.batch]  # rspec: ignore file-unread"}) == []


@pytest.mark.parametrize("name", ["Site.toml", "_site.toml", "re-zone.toml"])
def test_two_files_whose_order_depends_on_the_locale(found, name):
    assert found({name: "[resource]\nnoverify = false\n"}) == [("resource.toml", "file-order", 2)]
    assert found({name: "[resource]\nnoverify = false  # rspec: ignore file-order\n"}) == []


@pytest.mark.parametrize(
    "files",
    [
        {"zz-local.toml": "[resource]\nnoverify = false\n"},
        {"Site.toml": "[resource]\nnoverify = true\n" + QUEUES},
        {"queues_old.toml": QUEUES},
        {"resource_old.toml": RESOURCE},
        dict.fromkeys(["resource.toml.bak", "resource.toml~", "resource.toml.j2", "old.toml.disabled"], OLDER),
        {"README": QUEUES, "notes.txt": "[queues] are in another file", "other.conf": "[other]\nkey = 1"},
        {"R": rspec.dumps(rspec.build("elm1", "0")), "R.json": rspec.dumps(rspec.build("elm1", "0"))},
    ],
)
def test_sound_folders(found, files):
    assert found(files) == []


def test_the_tally_names_the_tables_that_were_not_checked(cli, tmp_path):
    path = tmp_path / "flux.toml"
    path.write_text(RESOURCE + "[monitoring]\nport = 1\n[site.contact]\nname = 'x'\n[polcy]\n")
    assert cli("validate", path).err.endswith("; not checked: [monitoring] and [site]\n")
    assert json.loads(cli("validate", "--format", "json", path).out)["files"][0]["unchecked"] == ["monitoring", "site"]
    assert rspec.validate_config(path)[str(path)].unchecked == ("monitoring", "site")


def test_the_folder_above_conf_d_points_to_it(cli, tmp_path):
    (tmp_path / "conf.d").mkdir()
    assert f"no *.toml file; did you mean {tmp_path}/conf.d?" in cli("validate", tmp_path, status=2).err
