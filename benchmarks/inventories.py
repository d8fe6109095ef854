"""What making and syncing a graph costs, against validating it: `inventories.py [NODES [RUNS]]`.

Each figure is the least processor time of a whole command, from reading its input to writing its output.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from workloads import CORES, GPUS, NODES, hosts, span

SOCKETS = 4
VALIDATE = "`validate --scheduling`"
SHAPE = ["--group", "row:256", "--group", "rack:16", "--xml", "node.xml"]


def node_xml() -> str:
    def part(kind, cpus, inner="", more=""):
        words = ",".join(f"0x{cpus >> shift & 0xFFFFFFFF:08x}" for shift in reversed(range(0, CORES, 32)))
        return f'<object type="{kind}" cpuset="{words}"{more}>{inner}</object>'

    share = CORES // SOCKETS
    gpu = '<object type="PCIDev"><object type="OSDev"><info name="Backend" value="RSMI"/></object></object>'
    packages = ""
    for first in range(0, CORES, share):
        cpus, cores = (2**share - 1) << first, "".join(part("Core", 1 << first + core) for core in range(share))
        memory = part("NUMANode", cpus, more=f' local_memory="{125 * 2**30}"')
        packages += part("Package", cpus, memory + cores + gpu * (GPUS // SOCKETS))
    return f'<topology version="2.0">{part("Machine", 2**CORES - 1, packages)}</topology>'


def config(first, last, cores=(0, CORES - 1), match_format="rv1", more="") -> str:
    return (
        f'[[resource.config]]\nhosts = "{hosts(first, last)}"\ncores = "{span(*cores)}"\ngpus = "{span(0, GPUS - 1)}"\n'
        f'{more}\n[sched-fluxion-resource]\nmatch-format = "{match_format}"\n'
    )


def seconds(folder, *arguments) -> float:
    before = os.times()
    done = subprocess.run([sys.executable, "-m", "rspec", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"rspec {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main(nodes: int = NODES, runs: int = 3) -> None:
    last = nodes - 1
    changes = {
        "nothing has changed": config(0, last),
        "a rack of nodes comes": config(0, last + 16),
        "the first node goes, so that every rank moves": config(1, last),
        "the same under `rv1_shorthand`": config(1, last, match_format="rv1_shorthand"),
        "every node loses a core and gains a property": config(0, last, (1, CORES - 1), more='properties = ["new"]'),
        "every node gains a core": config(0, last, (0, CORES)),
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "node.xml").write_text(node_xml())
        Path(folder, "site.toml").write_text(config(0, last))
        add = ["graph", "add", "site.toml", *SHAPE, "--only-scheduling", "--replace", "-o", "graph.json"]
        commands = {
            "`graph add` with rows, racks and sockets": add,
            VALIDATE: ["validate", "--scheduling", "graph.json"],
        }
        for number, (change, text) in enumerate(changes.items()):
            Path(folder, name := f"{number}.toml").write_text(text)
            commands[f"`graph sync`: {change}"] = ["graph", "sync", "graph.json", "--inventory", name, "-o", "new.json"]
        # They take turns, so that noise falls on all alike.
        rounds = [[seconds(folder, *command) for command in commands.values()] for _ in range(runs)]
        size = Path(folder, "graph.json").stat().st_size
    costs = dict(zip(commands, map(min, zip(*rounds))))
    print(f"| {nodes:,} nodes, {size / 1e6:.0f} MB | Time | Against validating |\n|---|---|---|")
    for work, cost in costs.items():
        print(f"| {work} | {cost:.1f} s | {cost / costs[VALIDATE]:.2f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
