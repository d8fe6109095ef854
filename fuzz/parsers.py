"""Fuzz one parser with atheris: `python fuzz/parsers.py idset|hostlist|document|constraint -max_total_time=600`.

Anything but a result, a finding or rspec.Error is a fault.
"""

import contextlib
import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import atheris

ROOT = Path(__file__).parent.parent

with atheris.instrument_imports(include=["rspec"]):
    # rspec imports its modules late, which would be after instrumentation has ended.
    for source in sorted(ROOT.glob("rspec/_[!_]*/**/[!_]*.py")):
        import_module(".".join(source.relative_to(ROOT).with_suffix("").parts))
    import rspec

INVENTORY = rspec.build("oak[1-4],x[1-2]c0,login", "0-3", properties={"ssd": "0-2"})
# Work that lists every member is rightly slow on a short text that stands for millions.
SMALL = 2000


def idset(data):
    ids = rspec.IdSet(data.decode("latin-1"))
    assert rspec.IdSet(str(ids)) == ids


def hostlist(data):
    hosts = rspec.Hostlist(data.decode("latin-1"))
    if len(hosts) < SMALL:
        try:
            again = rspec.Hostlist(str(hosts))
        except rspec.Error as error:
            raise AssertionError("what was written cannot be read") from error
        assert list(again) == list(hosts)
        assert str(again) == str(rspec.Hostlist(list(hosts)))


def document(data):
    report = rspec.validate(data)
    assert all(str(finding).isprintable() for finding in report.findings)
    # A long text is packed a piece at a time, and must be judged the same.
    assert report.ok == rspec.validate(data + b" " * 50_000).ok
    if not report.ok:
        return
    R = rspec.loads(data)
    assert json.loads(rspec.dumps(R)) == json.loads(data.decode("utf-8-sig"))
    if R.nnodes + R.ncores + R.ngpus < SMALL:
        first = R.select(ranks=list(R.ranks)[:1])
        for result in (R.normalize(), R.remap(), R - first, first | R, R.allocate(first), R.release(first.ranks)):
            assert rspec.validate(rspec.dumps(result)).ok
        assert (rspec.compare(R, R.normalize()), bool(rspec.compare(R, first)) or R.nnodes < 2) == ([], True)
        rspec.summary(R)
        rspec.tree(R)


def constraint(data):
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return
    assert INVENTORY.select(constraint=value).issubset(INVENTORY)


def seeds(target):
    if target is document:
        cases = [case for path in ROOT.glob("spec/conformance/*.json") for case in json.loads(path.read_bytes())]
        return [case.get("text") or json.dumps(case.get("document")) for case in cases]
    logic = {"or": [{"not": [{"properties": ["^ssd"]}]}, {"and": [{"hostlist": ["x[1-2]c0"]}, {"ranks": ["0-3"]}]}]}
    return ["[0-3,8]", "oak[08-11,3]-ib,x1c0,x2c0,n1[0-3]0", json.dumps(logic)]


def main():
    target = {function.__name__: function for function in (idset, hostlist, document, constraint)}[sys.argv[1]]

    def test_one(data):
        with contextlib.suppress(rspec.Error):
            target(data)

    corpus = Path(tempfile.mkdtemp(prefix="rspec-corpus-"))
    for number, text in enumerate(seeds(target)):
        (corpus / str(number)).write_bytes(text.encode())
    atheris.Setup([sys.argv[0], str(corpus), *sys.argv[2:]], test_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
