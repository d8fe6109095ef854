"""Measure rspec beside each peer that is present, and print the tables of docs/performance.md."""

import argparse
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import workloads

TIMED = str(Path(__file__).with_name("timed.py").resolve())
RSPEC = [sys.executable, "-m", "rspec"]
AGAINST_FLUX = {
    "small": "Load, check, normalize and write 2,000 jobs' R",
    "inventory": "The same for the whole machine",
    "fragmented": "The same, fragmented into 10,496 entries",
    "set-operations": "Union and difference of two of those, written out",
    "reload": "Recover 10,000 jobs",
}
GROWING = [
    "validate fragmented.json",
    "validate graph.json",
    "validate documents.jsonl",
    "append documents.jsonl",
    "diff inventory.json documents.jsonl",
    "intersect fragmented.json fragmented2.json",
    "verify inventory.json fragmented.json",
    "decode --short fragmented.json",
    "decode --exclude 0 properties.json",
    "decode --exclude 0 graph.json",
    "remap graph.json",
    "rerank {hosts} shuffled.json",
    "set-property new --input graph.json",
    "fmt --check shuffled.json",
    "show fragmented.json",
    "show properties.json",
    "compare inventory.json shuffled.json",
    "compare fragmented.json fragmented2.json",
    "parse-config hosts.toml",
    "recover jobs.jsonl --inventory properties.json",
    "recover crowded.jsonl",
    "recover clashing.jsonl",
    "graph add graphless.json",
    "graph tree graph.json",
    "graph export graph.json",
    "graph draw --format dot inventory.json --jobs jobs.jsonl",
]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def measure(command, folder, stdin=os.devnull):
    """The cost of a process. For timed.py, the seconds are those that it prints."""
    # As after an installation, modules are compiled once and not on every start.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode")}
    with open(folder / stdin) as source, tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=source, stdout=output, stderr=output, cwd=folder, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read(4000)
    if process.returncode not in (0, 1) or b"Traceback" in printed:
        sys.exit(f"{' '.join(command)} failed:\n{printed.decode()}")
    return Cost(float(printed) if TIMED in command else seconds, usage.ru_maxrss / 1024)


def best(runs, *measurements):
    """The least cost of each measurement. They take turns, so that noise falls on all alike."""
    rounds = [[measure(*arguments) for arguments in measurements] for _ in range(runs)]
    return [Cost(*map(min, zip(*costs))) for costs in zip(*rounds)]


def timed(side, work, folder):
    python = ["flux", "python"] if side == "flux" else [sys.executable]
    return [*python, TIMED, side, work, str(folder)], folder


def row(*cells):
    print("|", " | ".join(map(shown, cells)), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def shown(cell):
    if not isinstance(cell, Cost):
        return cell
    return (
        f"{cell.seconds:.1f} s" if cell.seconds >= 1 else f"{float(f'{cell.seconds * 1000:.2g}'):g} ms"
    ) + f", {cell.mebibytes:,.0f} MiB"


def in_another_process(function, *arguments):
    """A child's peak memory starts from its parent's size, so this process must stay small."""
    process = multiprocessing.Process(target=function, args=arguments)
    process.start()
    process.join()


def compare_with_peers(folder, runs):
    def against(title, own, peer_name, peer):
        if peer is None:
            row(title, *best(runs, own), f"{peer_name} is absent", "", "")
            return
        ours, theirs = best(runs, own, peer)
        ratio = theirs.seconds / ours.seconds
        row(
            title,
            ours,
            peer_name,
            theirs,
            f"{float(f'{ratio:.2g}'):,g} times faster" if ratio > 1 else f"{1 / ratio:.1f} times its cost",
        )

    heading("Work", "rspec", "Peer", "Peer's cost", "Ratio")
    has_flux = shutil.which("flux")
    for work, title in AGAINST_FLUX.items():
        peer_name = "`ResourcePool`" if work == "reload" else "`ResourceSet`"
        against(title, timed("rspec", work, folder), peer_name, has_flux and timed("flux", work, folder))
    ion = ["flux", "ion-R", "encode"]
    has_ion = has_flux and subprocess.run([*ion, "--help"], capture_output=True, check=False).returncode == 0
    add = ([*RSPEC, "graph", "add"], folder, "graphless.json")
    against("`rspec graph add` for 1,024 nodes", add, "`flux ion-R encode`", (ion, *add[1:]) if has_ion else None)
    parse = timed("json", "graph", folder)
    against("Validate a graph of 103,425 vertices", timed("rspec", "validate-graph", folder), "`json.loads`", parse)
    against("Load it and write it again", timed("rspec", "round-trip", folder), "`json.loads`", parse)
    against("Load it and build `R.graph`", timed("rspec", "networkx", folder), "`json.loads`", parse)
    bare = [sys.executable, "-c", "import argparse, dataclasses, json"]
    against(
        "`rspec validate` on a small file",
        ([*RSPEC, "validate", "small.json"], folder),
        "A bare script",
        (bare, folder),
    )


def write_largest(folder):
    folder.mkdir()
    text = json.dumps(workloads.graph(workloads.NODES))
    start = text[: text.rindex('"target"')]
    endings = {"graph": text[len(start) :], "dangling": '"target": "x"}]}}}', "cut": '"tar'}
    endings["repeated"] = '"source": "1163420", "target": "1163520"}]}}}'
    for name, ending in endings.items():
        (folder / f"{name}.json").write_text(start + ending)


def at_the_largest_size(folder, runs):
    in_another_process(write_largest, folder)
    heading("On 1,163,521 vertices", "Cost", "Ratio")
    faults = {"dangling": "an edge to nowhere", "repeated": "a repeated key", "cut": "a cut"}
    validations = [timed("rspec", f"validate-{name}", folder) for name in ["graph", *faults]]
    parse, clean, *faulty = best(runs, timed("json", "graph", folder), *validations)
    row("`json.loads`", parse, "")
    ratios = (
        f"{clean.seconds / parse.seconds:.1f} times its time, {clean.mebibytes / parse.mebibytes:.2f} of its memory"
    )
    row("`validate`", clean, ratios)
    for fault, cost in zip(faults.values(), faulty):
        row(f"`validate`, with {fault} at the very end", cost, f"{cost.seconds / clean.seconds:.2f} times a clean run")
    for work, title in (("allocate", "The first `allocate` of a node"), ("release", "`release` of one rank")):
        (cost,) = best(runs, timed("rspec", work, folder))
        row(f"{title}, after loading", cost, f"{cost.seconds / parse.seconds:.2g} of `json.loads`")


def growth(full, tenth, runs):
    def command(words, folder, scale):
        hosts = workloads.hosts(0, round(workloads.NODES * scale) - 1)
        return [*RSPEC, *words.format(hosts=hosts).split()], folder

    in_another_process(workloads.write, tenth, 0.1)
    heading("Command", "Cost", "Time for 10 times the input", "Memory")
    for words in GROWING:
        large, small = best(runs, command(words, full, 1), command(words, tenth, 0.1))
        row(f"`{words}`", large, f"{large.seconds / small.seconds:.1f}", f"{large.mebibytes / small.mebibytes:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["peers", "largest", "growth"], help="print one table")
    parser.add_argument("--runs", type=int, default=3, help="take the best of this many (default: 3)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        full = Path(temporary, "full")
        in_another_process(workloads.write, full)
        if arguments.only in (None, "peers"):
            compare_with_peers(full, arguments.runs)
        if arguments.only in (None, "largest"):
            at_the_largest_size(Path(temporary, "largest"), arguments.runs)
        if arguments.only in (None, "growth"):
            growth(full, Path(temporary, "tenth"), arguments.runs)


if __name__ == "__main__":
    main()
