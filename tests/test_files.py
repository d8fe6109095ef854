"""Writing files: whole or not at all, and as they were owned."""

import io
import os
import resource
import signal
import subprocess
import sys

import pytest
from support import ROOT, heeding

import rspec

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
