"""`rspec validate`, `explain` and `schema`, and how any command fails."""

import json
import os
import pty
import signal
import subprocess
import sys

import jsonschema
import pytest
from support import DATA, ROOT, document, heeding

import rspec
from rspec._cli.main import _COMMANDS
from rspec._findings.rules import RULES

GOOD = json.dumps(document())
ODD = json.dumps(document(attributes={"queue": "batch"}))
BAD = json.dumps(document(core="3-1"), indent=1)
RSPEC = [sys.executable, "-m", "rspec"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"good.json": GOOD, "odd.json": ODD, "bad.json": BAD}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_a_finding_with_its_excerpt(cli, folder):
    out, err = cli("validate", "good.json", "bad.json", status=1)
    assert out.splitlines() == [
        'bad.json:8:14: error idset-invalid: "3-1" is not an idset: the range 3-1 must rise; write 1-3'
        " (/execution/R_lite/0/children/core)",
        '  | "core": "3-1"',
        "  |         ^",
    ]
    assert err == "rspec: 2 files checked: 1 error, 0 warnings\n"


def test_exit_statuses(cli, folder):
    cli("validate", "good.json", "odd.json")
    cli("validate", "good.json", "--strict", "odd.json", status=1)
    assert cli("validate", "--strict", "--ignore", "key-misplaced,host-count", "odd.json").out == ""
    assert "did you mean host-count?" in cli("validate", "--ignore", "host-cuont", "odd.json", status=2).err
    out, err = cli("validate", "absent.json", ".", "bad.json", status=2)
    assert "bad.json:8:14" in out
    assert "absent.json: No such file" in err
    assert "is a folder" in err


def test_json_format(cli, folder):
    good, absent, bad = json.loads(cli("validate", "--format", "json", "good.json", "x", "bad.json", status=2).out)[
        "files"
    ]
    assert good == {"path": "good.json", "ok": True, "findings": []}
    assert (absent["ok"], absent["error"]) == (False, "x: No such file or directory")
    assert list(bad["findings"][0]) == ["rule", "severity", "pointer", "line", "column", "message", "fix"]


def test_github_format_keeps_text_as_text(cli, folder):
    (folder / "a,b:\n::error.json").write_text(json.dumps(document(core="5%0A\n")))
    (line,) = cli("validate", "--format", "github", "a,b:\n::error.json", status=1).out.splitlines()
    assert line.startswith('::error file=a%2Cb%3A%0A%3A%3Aerror.json,line=1,col=76,title=idset-invalid::"5%250A\\n"')


def test_lines_count_through_a_stream(cli):
    assert cli("validate", stdin=f"{GOOD}\n{GOOD}{BAD}", status=1).out.startswith("<stdin>:9:14: ")


@pytest.mark.parametrize(
    "save", [lambda text: text.replace("\n", "\r\n").encode(), lambda text: text.encode("utf-8-sig")]
)
def test_files_as_people_save_them(cli, save):
    assert "<stdin>:8:14: error idset-invalid" in cli("validate", stdin=save(BAD), status=1).out


def test_a_site_schema_and_an_inventory(cli, folder):
    (folder / "site.json").write_text('{"required": ["attributes"]}')
    assert "site-schema" in cli("validate", "--schema", "site.json", "good.json", status=1).out
    job = json.dumps(document(core="0-1"))
    assert "lacks rank0/core1 on oak1" in cli("validate", "--inventory", "good.json", stdin=job, status=1).out
    assert "nothing was checked" in cli("validate", "--inventory", "bad.json", "good.json", status=2).err
    (folder / "site.json").write_text("{")
    assert "site.json: 1:2: error json-syntax" in cli("validate", "--schema", "site.json", "good.json", status=2).err


def test_a_bare_graph(cli):
    bare = json.dumps(json.loads((DATA / "flux" / "inventory-with-graph.json").read_bytes())["scheduling"])
    assert "a bare graph" in cli("validate", stdin=bare, status=1).out
    cli("validate", "--strict", "--scheduling", stdin=bare)
    broken = bare.replace('"target": "1"', '"target": "x"')
    assert "(/graph/edges/0/target)" in cli("validate", "--scheduling", stdin=broken, status=1).out


def test_explain(cli):
    assert all(rule in cli("explain").out for rule in RULES)
    assert "Source: RFC 22" in cli("explain", "idset-invalid").out


def test_the_schema_stands_alone(cli):
    text = cli("schema").out
    jsonschema.Draft202012Validator.check_schema(json.loads(text))
    assert ".schema.json" not in text
    assert not jsonschema.Draft202012Validator(json.loads(text)).is_valid(document(scheduling={"graph": {}}))


@pytest.mark.parametrize("command", _COMMANDS)
def test_help_has_an_example(cli, command):
    assert f"rspec {command}" in cli(command, "--help").out.partition("example")[2]


def test_completion_knows_every_command(cli):
    script = cli("completion", "bash").out
    assert all(command in script for command in _COMMANDS)
    assert subprocess.run(["bash", "-n"], input=script, text=True, check=False).returncode == 0


def test_bad_input_touches_no_output_file(cli, folder):
    out, err = cli("remap", "bad.json", "-o", "good.json", status=1)
    assert (out, (folder / "good.json").read_text()) == ("", GOOD)
    assert err.startswith("bad.json:8:14: error idset-invalid")


def test_output_to_an_open_file_adds_to_it(tmp_path):
    log = tmp_path / "log"
    log.write_text("keep\n")
    with log.open("a") as file:
        subprocess.run([*RSPEC, "encode", "-o", "/dev/stdout"], stdout=file, cwd=ROOT, check=True)
    assert log.read_text().startswith('keep\n{"version"')


def test_a_closed_pipe_is_met_in_silence():
    read_end, write_end = os.pipe()
    os.close(read_end)
    done = subprocess.run([*RSPEC, "explain"], stdout=write_end, stderr=subprocess.PIPE, cwd=ROOT, check=False)
    os.close(write_end)
    assert (done.returncode, done.stderr) == (141, b"")


def test_progress_shows_on_a_terminal_and_ctrl_c_is_quiet():
    terminal, device = pty.openpty()
    streams = {"stdin": subprocess.PIPE, "stderr": device}
    with subprocess.Popen([*RSPEC, "validate", "-"], cwd=ROOT, preexec_fn=heeding(signal.SIGINT), **streams) as waiting:
        os.close(device)
        shown = os.read(terminal, 4096)
        waiting.send_signal(signal.SIGINT)
        assert waiting.wait(timeout=60) == 130
    shown += os.read(terminal, 4096)
    os.close(terminal)
    assert b"checking <stdin>..." in shown
    assert b"\n" not in shown


def test_a_plain_r_needs_only_its_own_reader():
    # The modules that stand in for former ones have no spec, and cost nothing.
    script = "import sys; from rspec._cli.main import main; main(['validate', '-']); "
    script += "print(*[name for name, module in sys.modules.items() if getattr(module, '__spec__', None)])"
    done = subprocess.run(
        [sys.executable, "-c", script], input=GOOD, text=True, capture_output=True, cwd=ROOT, check=True
    )
    heavy = ("rspec._graph", "rspec._config", "rspec._render", "rspec._document.document", "rspec._writers.fluxion")
    heavy += ("rspec._fixing",)
    assert "valid" in done.stderr
    assert [module for module in done.stdout.split() if module.startswith(heavy)] == []


def test_the_library_validates_a_plain_r_without_the_model_of_a_site():
    script = "import sys, rspec; assert rspec.validate(sys.stdin.read()).ok; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], input=GOOD, text=True, capture_output=True, cwd=ROOT, check=True
    )
    assert "rspec._config.model" not in done.stdout.split()


@pytest.mark.parametrize("arguments", [["-"], ["examples/site/conf.d", "--path-map", "/etc/flux/system=examples/site"]])
def test_a_clean_file_needs_no_heavy_import(arguments):
    script = f"import sys; from rspec._cli.main import main; main(['validate', *{arguments}]); print(*sys.modules)"
    text = (DATA / "flux" / "inventory-with-graph.json").read_text()
    done = subprocess.run(
        [sys.executable, "-c", script], input=text, text=True, capture_output=True, cwd=ROOT, check=True
    )
    assert "valid" in done.stderr
    assert not {"jsonschema", "networkx", "shtab", "tomlkit"} & set(done.stdout.split())


def test_a_job_is_checked_for_the_release_of_fluxion(cli, folder):
    job = rspec.build("oak1", "0").generate_graph().to_dict()
    job["execution"]["expiration"] = 4e9
    for vertex in job["scheduling"]["graph"]["nodes"][1:]:
        vertex["metadata"]["exclusive"] = True
    (folder / "job.json").write_text(json.dumps(job))
    cli("validate", "--as", "job", "job.json")
    assert "the site runs 0.41" in cli("validate", "--as", "job", "--fluxion", "0.41", "job.json", status=1).out
    assert rspec.validate(job, role="job")
    assert not rspec.validate(job, role="job", fluxion="0.41")
    assert not rspec.validate_file("job.json", role="job", fluxion="0.41")
