"""What tests share: data, and a slow, plain reading of R to compare results with."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest

import rspec

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"

needs_flux = pytest.mark.skipif(not shutil.which("flux"), reason="flux is not on PATH")
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not on PATH")


def heeding(number):
    """A `preexec_fn`. Under nohup or in a background job, a child would inherit that the signal is ignored."""
    return lambda: signal.signal(number, signal.SIG_DFL)


def json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def recorded(name):
    """A document that Flux or Fluxion wrote."""
    return rspec.load(DATA / "flux" / f"{name}.json")


def document(rank="0", core="0", nodelist="oak1", **top):
    entry = {"rank": rank, "children": {"core": core}}
    return {"version": 1, "execution": {"R_lite": [entry], "nodelist": [nodelist]}, **top}


def rules(source):
    return [finding.rule for finding in rspec.validate(source).findings]


def plain_ids(text):
    parts = [part.split("-") for part in text.strip("[]").split(",") if part]
    return [i for part in parts for i in range(int(part[0]), int(part[-1]) + 1)]


def plain_hosts(text):
    names = []
    for prefix, inside, suffix in re.findall(r"([^,\[]*)(?:\[(.*?)\])?([^,]*)", text):
        bounds = [part.split("-") for part in inside.split(",") if part]
        numbers = [str(n).zfill(len(pair[0])) for pair in bounds for n in range(int(pair[0]), int(pair[-1]) + 1)]
        names += [prefix + number + suffix for number in numbers] if inside else [prefix] * bool(prefix)
    return names


def plain(R):
    """Map each rank to its host, its set of (kind, id), and its set of properties."""
    execution = (R if isinstance(R, dict) else R.to_dict())["execution"]
    held = {
        rank: {(kind, i) for kind, text in entry["children"].items() for i in plain_ids(text)}
        for entry in execution["R_lite"]
        for rank in plain_ids(entry["rank"])
    }
    hosts = plain_hosts(",".join(execution["nodelist"]))
    assert len(hosts) == len(held)
    properties = {name: set(plain_ids(text)) for name, text in execution.get("properties", {}).items()}
    return {
        rank: (host, held[rank], {name for name, ranks in properties.items() if rank in ranks})
        for rank, host in zip(sorted(held), hosts)
    }
