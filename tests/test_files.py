"""Writing files: whole or not at all, as they were owned, and never over an input of another kind."""

import errno
import io
import itertools
import json
import os
import resource
import signal
import subprocess
import sys

import pytest
from support import ROOT, heeding

import rspec
from rspec._os.files import write_folder

R = rspec.build("oak[1-16]", "0-31").generate_graph()
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")


def python(*arguments, **options):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}
    return subprocess.run([sys.executable, *arguments], env=environment, stderr=subprocess.PIPE, check=False, **options)


@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "rspec", "graph", "export"],
        ["-m", "rspec", "fmt", "--indent", "1"],
        ["-m", "rspec", "decode"],
        ["-c", "import rspec, sys; rspec.dump(rspec.load(sys.stdin), sys.stdout)"],
        ["-c", "import rspec, sys; rspec.dump(rspec.load(sys.stdin), sys.stdout.buffer)"],
    ],
    ids=lambda arguments: arguments[-1][-20:],
)
def test_output_that_is_cut_short_fails(tmp_path, arguments):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    with open(tmp_path / "out", "wb") as out:
        done = python("-B", *arguments, input=rspec.dumps(R).encode(), stdout=out, preexec_fn=fill_the_disk)
    assert (done.returncode != 0, b"File too large" in done.stderr) == (True, True)


def test_a_file_that_takes_a_little_at_a_time_gets_it_all():
    class Sipping(io.RawIOBase):
        got = b""

        def write(self, data):
            self.got += data[:1000]
            return len(data[:1000])

    rspec.dump(R, file := Sipping())
    assert rspec.loads(file.got) == R


def test_a_read_only_file_is_left_alone(tmp_path, cli):
    path = tmp_path / "R.json"
    path.write_text("old")
    path.chmod(0o444)
    assert "R.json: the file is read-only" in cli("encode", "-o", path, status=2).err
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_writing_leaves_a_whole_file_and_no_other(tmp_path, number):
    script = f"""import os, rspec
os.fsync = lambda _: os.kill(os.getpid(), {int(number)})
rspec.dump(rspec.build("oak1", "0"), "R.json")"""
    assert python("-c", script, cwd=tmp_path, preexec_fn=heeding(number)).returncode == -number
    assert ([path.name for path in tmp_path.iterdir()], rspec.load(tmp_path / "R.json").nnodes) == (["R.json"], 1)


@needs_root
@pytest.mark.parametrize(("groups", "mode", "is_written"), [([4242], 0o664, True), ([], 0o666, False)])
def test_another_users_file_keeps_its_group_or_is_refused(tmp_path, groups, mode, is_written):
    path = tmp_path / "R.json"
    path.write_text("old")
    os.chown(path, 4000, 4242)
    path.chmod(mode)
    tmp_path.chmod(0o777)
    # The folders above a test's are root's alone, so the other user gets this one as theirs.
    script = f"""import os, signal, rspec
R, dump = rspec.build("oak1", "0"), rspec.dump
os.chroot("."); os.setgroups({groups}); os.setgid(4001); os.setuid(4001)
try: dump(R, "/R.json")
except PermissionError as error: print(error.strerror)"""
    done = python("-c", script, cwd=tmp_path, stdout=subprocess.PIPE)
    if b"chroot" in done.stderr:
        pytest.skip("chroot is not permitted here")
    assert (path.stat().st_gid, path.stat().st_mode & 0o777, path.read_text() != "old") == (4242, mode, is_written)
    assert (b"would lose its group" in done.stdout, list(tmp_path.iterdir())) == (not is_written, [path])


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder with one input of each kind. The configuration names R.json and graph.json."""
    monkeypatch.chdir(tmp_path)
    small = rspec.build("oak[1-2]", "0-1").generate_graph()
    (tmp_path / "conf.d").mkdir()
    texts = {
        "conf.d/a.toml": '[resource]\npath = "R.json"\nscheduling = "graph.json"\n',
        "conf.d/b.toml": "[queues.batch]\n",
        "flux.toml": '[[resource.config]]\nhosts = "oak[1-2]"\ncores = "0-1"\n',
        "config.json": '{"queues": {"batch": {}}}',
        "R.json": rspec.dumps(small.without_graph()),
        "whole.json": "\ufeff" + json.dumps({"site": {"graph": [1, "}"]}, **small.to_dict()}, indent=1),
        "graph.json": json.dumps(small.scheduling),
        "other.json": json.dumps({"note": {"execution": 1}, **small.scheduling}),
        "jobs.jsonl": json.dumps({"id": 1, "R": small.select(ranks="0").to_dict()}),
        "node.xml": '<topology><object type="Core"><object type="PU"/></object></topology>',
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "graph sync graph.json --inventory flux.toml -o flux.toml",
        "graph sync other.json --inventory conf.d -o conf.d/b.toml",
        "graph sync other.json --inventory conf.d -o R.json",
        "graph sync whole.json --inventory conf.d -o graph.json",
        "graph sync graph.json --inventory whole.json -o whole.json",
        "graph add conf.d --replace -o graph.json",
        "graph add R.json --only-scheduling -o R.json",
        "graph drop other.json -o other.json",
        "graph tree graph.json -o graph.json",
        "graph export whole.json --format dot -o whole.json",
        "graph draw R.json --jobs jobs.jsonl --format dot -o jobs.jsonl",
        "parse-config conf.d -o graph.json",
        "parse-config flux.toml -o flux.toml",
        "encode --xml node.xml -o node.xml",
        "show graph.json --format json -o graph.json",
        "decode --nodelist R.json -o R.json",
        "recover jobs.jsonl --format json -o jobs.jsonl",
        "recover jobs.jsonl --config config.json --format json -o config.json",
        "request slurm R.json -o R.json",
        "vars R.json --format json -o R.json",
    ],
)
def test_no_input_is_replaced_by_another_kind_of_file(site, cli, command):
    output = command.split()[-1]
    before = (site / output).read_bytes()
    assert f"{output}: this file is an input" in cli(*command.split(), status=2).err
    assert (site / output).read_bytes() == before


@pytest.mark.parametrize("name", ["symlink", "hardlink", "conf.d/../R.json"])
def test_an_input_is_known_by_any_of_its_names(site, cli, name):
    os.symlink("R.json", "symlink")
    os.link("R.json", "hardlink")
    cli("show", "R.json", "-o", name, status=2)
    cli("show", name, "-o", "R.json", status=2)
    assert rspec.load(name).nnodes == 2


def test_standard_input_is_an_input_too(site):
    with open("R.json") as file:
        assert python("-m", "rspec", "show", "-o", "R.json", stdin=file).returncode == 2
    assert rspec.load("R.json").nnodes == 2


@pytest.mark.parametrize(
    "command",
    [
        "graph add R.json -o R.json",
        "graph drop whole.json -o whole.json",
        "fmt --indent 2 other.json -o other.json",
        "set-property ssd -i graph.json -o graph.json",
        "graph add conf.d --replace -o R.json",
        "graph add conf.d --replace --only-scheduling --writer treepool -o graph.json",
        "show R.json -o flux.toml",
    ],
)
def test_a_file_of_the_same_kind_or_that_is_no_input_is_replaced(site, cli, command):
    output = site / command.split()[-1]
    before = output.read_bytes()
    cli(*command.split())
    assert output.read_bytes() != before


def test_a_damaged_graph_that_the_configuration_names_can_be_made_again(site, cli):
    (site / "graph.json").write_text("<<<<<<< HEAD")
    cli("graph", "add", "conf.d", "--replace", "--only-scheduling", "-o", "graph.json")
    assert rspec.from_config("conf.d").graph is not None


def test_the_library_writes_where_it_is_told(site):
    rspec.dump(rspec.from_config("flux.toml"), "flux.toml")
    assert rspec.load("flux.toml").nnodes == 2


def tree_of(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_a_folder_gets_its_new_files_and_keeps_its_others(tmp_path):
    for name in ("a", "stale", "notes"):
        (tmp_path / name).write_text("old")
    write_folder(tmp_path, {"a": b"new", "conf.d/b": b"new"}, remove=["stale", "absent"])
    assert tree_of(tmp_path) == {"a": "new", "conf.d": False, "conf.d/b": "new", "notes": "old"}


@pytest.mark.parametrize(("call", "failing"), [*(("fsync", n) for n in range(3)), *(("replace", n) for n in range(6))])
def test_a_folder_is_left_as_it_was_whichever_step_fails(tmp_path, monkeypatch, call, failing):
    for name in ("a", "b", "stale"):
        (tmp_path / name).write_text("old")
    before, real, calls = tree_of(tmp_path), getattr(os, call), itertools.count()

    def fail_once(*arguments):
        assert {"old", "new"} - {tree_of(tmp_path).get(name) for name in ("a", "b", "stale")}, "a kill would mix them"
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(*arguments)

    monkeypatch.setattr(os, call, fail_once)
    with pytest.raises(OSError, match="No space left") as raised:
        write_folder(tmp_path, {"a": b"new", "sub/c": b"new", "b": b"new"}, remove=["stale"])
    assert (tree_of(tmp_path), ".rspec-" in raised.value.filename) == (before, False)


def test_a_folder_in_the_way_of_one_file_stops_them_all(tmp_path):
    (tmp_path / "b").mkdir()
    with pytest.raises(FileExistsError, match="not a plain file"):
        write_folder(tmp_path, {"a": b"new", "b": b"new"})
    assert tree_of(tmp_path) == {"b": False}
