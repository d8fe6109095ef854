"""The published cases, the rule catalogue, and the cases recorded beside real Flux."""

import json

import pytest
from support import DATA, ROOT, json_lines

import rspec
from rspec._findings.rules import RULES
from rspec._render.rulebook import catalogue

CASES = [case for path in sorted(ROOT.glob("spec/conformance/*.json")) for case in json.loads(path.read_bytes())]


def name(case):
    return case["name"]


def findings_of(case):
    if case.get("action") == "generate-graph":
        with pytest.raises(rspec.Error) as refusal:
            rspec.from_dict(case["document"]).generate_graph()
        return [(refusal.value.rule, "error", "")]
    if case.get("action") == "add-integer-key":
        source = {**case["document"], 1: 1}
    elif "hex" in case:
        source = bytes.fromhex(case["hex"])
    else:
        source = case.get("text", json.dumps(case.get("document"))).encode().ljust(case.get("pad_to", 0))
    options = {key: case[key] for key in ("schema", "role", "exclude") if key in case}
    inventory = rspec.from_dict(case["inventory"]) if "inventory" in case else None
    return [finding[:3] for finding in rspec.validate(source, inventory=inventory, **options).findings]


@pytest.mark.parametrize("case", [case for case in CASES if "files" not in case], ids=name)
def test_a_case_has_its_finding_and_no_other(case):
    assert findings_of(case) == ([(case["rule"], case["verdict"], case["pointer"])] if "rule" in case else [])


@pytest.mark.parametrize("case", [case for case in CASES if "files" in case], ids=name)
def test_a_site_has_its_finding_and_no_other(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file, content in case["files"].items():
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(content if isinstance(content, str) else json.dumps(content))
    releases = {key: case[key] for key in ("flux_core", "fluxion") if key in case}
    reports = rspec.validate_config("flux.toml" if "flux.toml" in case["files"] else "conf.d", **releases)
    found = [(file, *finding[:4]) for file, report in reports.items() for finding in report.findings]
    keys = ("file", "rule", "verdict", "pointer", "line")
    assert found == ([tuple(case[key] for key in keys)] if "rule" in case else [])


def test_every_rule_has_a_case():
    assert {case["rule"] for case in CASES if "rule" in case} == set(RULES)


def test_the_catalogue_is_current():
    assert (ROOT / "spec" / "rules.md").read_text(encoding="utf-8") == catalogue() + "\n"


@pytest.mark.parametrize("case", json_lines(DATA / "cases.jsonl"), ids=name)
def test_a_recorded_case(case):
    text, verdict = case["text"].encode(), case["verdict"]
    report = rspec.validate(text)
    assert report.ok == (verdict != "error")
    assert all(finding.line and finding.column and finding.message for finding in report.findings)
    if verdict == "clean":
        assert report.findings == ()
    if "at" in case:
        places = [finding.pointer + "/" for finding in report.findings if finding.severity == verdict]
        assert any(place.startswith(at + "/") for place in places for at in case["at"])
    if report.ok:
        R = rspec.loads(text)
        assert rspec.dumps(R) == json.dumps(json.loads(text), separators=(",", ":"))
        assert R.normalize() == R
        assert rspec.validate(R.normalize()).ok
        facts = {"hosts": list(R.nodelist), "ranks": list(R.ranks)}
        facts.update(vertices=R.graph and len(R.graph), edges=R.graph and R.graph.number_of_edges())
        for key, wanted in case.get("expect", {}).items():
            assert (facts[key] if key in facts else getattr(R, key)) == wanted
