"""The examples in the manual run, and print what it says."""

import ast
import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from support import ROOT

import rspec

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("spec/**/*.md")])


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    # Other transcripts need a cluster, and a test must not ask the one that it happens to run on.
    return [block for block in found if language != "console" or "examples/" in block.partition("\n")[0]]


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with("python")
def test_python_examples(page, beside_examples):
    source = "\n".join(blocks(page, "python"))
    assert "assert" in source
    Path("example.py").write_text(source, encoding="utf-8")
    runpy.run_path("example.py")


@pages_with("console")
def test_transcripts(page, beside_examples):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHON": sys.executable, "PYTHONUTF8": "1"}
    for block in blocks(page, "console"):
        for command, printed in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            script = f'rspec() {{ "$PYTHON" -m rspec "$@"; }}; python3() {{ "$PYTHON" "$@"; }}; {command}'
            done = subprocess.run(["sh", "-c", script], capture_output=True, env=environment, check=False)
            assert done.stdout.decode() == printed, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "path", [path for path in ROOT.glob("rspec/**/*.py") if b">>> " in path.read_bytes()], ids=lambda path: path.name
)
def test_examples_in_docstrings(path, beside_examples):
    module = import_module(".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"))
    owners = (ast.Module, ast.ClassDef, ast.FunctionDef)
    runner = doctest.DocTestRunner()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, owners) and (text := ast.get_docstring(node)):
            names = {**vars(module), "rspec": rspec}
            runner.run(doctest.DocTestParser().get_doctest(text, names, getattr(node, "name", ""), str(path), 0))
    assert (runner.failures, runner.tries > 0) == (0, True)


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["page"]()
    assert page == (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), "run python docs/make_api.py > docs/api.md"


def test_the_example_cluster_is_that_of_its_configuration():
    assert rspec.from_config(ROOT / "examples" / "config.toml") == rspec.load(ROOT / "examples" / "cluster.json")
