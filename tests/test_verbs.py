"""The verbs of `flux R`: against its recorded answers, and against the command itself where it is present."""

import json
import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DATA, json_lines, needs_flux, plain, plain_hosts

import rspec
from rspec.testing import documents, parts


def lines(*documents):
    return "\n".join(map(rspec.dumps, documents))


@pytest.mark.parametrize("record", json_lines(DATA / "algebra.jsonl"), ids=lambda record: record["args"][0])
def test_a_recorded_answer(cli, record):
    out = cli(*record["args"], stdin="\n".join(map(json.dumps, record["inputs"]))).out
    if "text" in record:
        assert out.strip() == record["text"]
    else:
        assert plain(json.loads(out)) == plain(record["result"])


@needs_flux
@settings(max_examples=settings.default.max_examples // 4)
@given(documents(), st.data())
def test_real_flux_gives_the_same_answers(cli, R, data):
    def both(*arguments, stdin):
        flux = subprocess.run(["flux", "R", *arguments], input=stdin, text=True, capture_output=True, check=True)
        return cli(*arguments, stdin=stdin).out, flux.stdout

    part = R & data.draw(parts(R))
    order = ",".join(data.draw(st.permutations(list(R.nodelist))))
    calls = [(["decode"], lines(part, R)), (["diff"], lines(R, part)), (["remap"], lines(part))]
    calls += [(["append"], lines(part, R - part)), (["set-property", f"new:{part.ranks}", "all"], lines(R))]
    calls += [(["rerank", order], lines(R))] * (len(set(R.nodelist)) == R.nnodes)
    for arguments, stdin in calls:
        ours, theirs = (plain(json.loads(out)) for out in both(*arguments, stdin=stdin))
        assert ours == theirs, arguments
    ours, theirs = (out.splitlines() for out in both("decode", "-snr", "-c", "core", stdin=lines(R)))
    assert (ours[0], plain_hosts(ours[1]), ours[2:]) == (theirs[0], plain_hosts(theirs[1]), theirs[2:])


class TestEncode:
    def test_defaults(self, cli):
        assert rspec.loads(cli("encode", "-r", "2-3").out) == rspec.build([os.uname().nodename] * 2, "0", ranks="2-3")
        assert plain(json.loads(cli("encode", "-H", "a", "-g", "1").out)) == {0: ("a", {("gpu", 1)}, set())}

    def test_all_options(self, cli):
        words = "-H oak[1-2] -c 0-3 -p ssd -p big:0 -p big:1 --graph"
        words += " --queue batch --starttime 5 --expiration 9.5 --nslots 2"
        terms = {"queue": "batch", "starttime": 5, "expiration": 9.5, "nslots": 2}
        wanted = rspec.build("oak[1-2]", "0-3", properties={"ssd": "0-1", "big": "0-1"}, **terms).generate_graph()
        assert rspec.loads(cli("encode", *words.split()).out) == wanted

    @pytest.mark.parametrize(
        ("words", "status", "reason"),
        [
            ("-H a -r 0-1", 1, "1 host for 2 ranks"),
            ("-p a|b", 1, "property-name"),
            ("-p a:7", 1, "rank 7"),
            ("-p :0", 1, "no name"),
            ("--expiration nan", 1, "not a finite number"),
            ("-l -c 0", 2, "just one source"),
        ],
    )
    def test_refusals(self, cli, words, status, reason):
        assert reason in cli("encode", *words.split(), status=status).err

    def test_local_without_lstopo(self, cli, monkeypatch, tmp_path):
        monkeypatch.setenv("PATH", str(tmp_path))
        assert "lstopo is not on PATH; --local needs hwloc" in cli("encode", "--local", status=2).err


class TestHwloc:
    @staticmethod
    def topology(*devices, allowed="0x000000ff"):
        cores = "".join(f'<object type="Core" cpuset="{3 << 2 * i:#x}"/>' for i in range(4))
        reports = [
            [f'<object type="OSDev"><info name="Backend" value="{name}"/></object>' for name in d] for d in devices
        ]
        pci = "".join(f'<object type="PCIDev">{"".join(device)}</object>' for device in reports)
        return f'<topology><object type="Machine" allowed_cpuset="{allowed}">{cores}{pci}</object></topology>'

    def test_a_gpu_that_several_back_ends_report_counts_once(self, cli):
        xml = self.topology(["CUDA", "OpenCL", "NVML"], ["RSMI", "RSMI", "OpenCL"], ["Linux"])
        R = cli("encode", "--xml", "-", "--hosts", "a[1-2]", stdin=xml).out
        assert cli("decode", "--short", stdin=R).out == "rank[0-1]/core[0-3],gpu[0-2]\n"

    def test_cores_that_are_not_allowed_do_not_count(self):
        assert rspec.from_hwloc(self.topology(allowed="0xf...f,,0x00000030"), "a").ncores == 1

    @pytest.mark.parametrize(("xml", "reason"), [("<a", "not XML"), ("<a/>", "not a topology")])
    def test_refusals(self, xml, reason):
        with pytest.raises(rspec.Error, match=reason):
            rspec.from_hwloc(xml, "a")


def test_what_flux_drops_is_kept(cli):
    R = rspec.build("oak[1-2]", "0-1", properties={"ssd": "0"}, queue="batch").generate_graph()
    assert rspec.loads(cli("intersect", stdin=lines(R, rspec.build("oak1", "0-3"))).out) == R.select(ranks="0")


def test_append_refuses_overlap_and_decode_unites(cli):
    nodes = [rspec.build(f"oak{rank}", "0-1", ranks=[rank]) for rank in range(9)]
    text = lines(*nodes, rspec.build("oak2", "1-2", ranks="2"))
    assert "rank2/core1 on oak2" in cli("append", stdin=text, status=1).err
    assert cli("decode", "-n", "-c", "core", stdin=text).out == "oak[0-8]\n19\n"
    assert cli("decode", "-c", "ranks", stdin=text).out == "9\n"
    assert "did you mean core" in cli("decode", "-c", "cores", stdin=text).err
    assert "at least two" in cli("diff", stdin=lines(nodes[0]), status=1).err


@pytest.mark.parametrize(
    ("host", "rank", "cores", "status", "reason"),
    [
        ("oak2", "1", "0-3", 0, ""),
        ("oak2", "1", "0-4", 0, "extra resources: rank1/core4"),
        ("oak2", "1", "0-2", 1, "missing resources: rank1/core3"),
        ("elm2", "1", "0-3", 1, "on oak2 in one document and on elm2"),
        ("oak9", "8", "0-3", 1, "rank 8 not found"),
    ],
)
def test_verify(cli, host, rank, cores, status, reason):
    err = cli(
        "verify", stdin=lines(rspec.build("oak[1-2]", "0-3"), rspec.build(host, cores, ranks=rank)), status=status
    ).err
    assert reason in err
    assert bool(reason) == bool(err)
