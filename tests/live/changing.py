"""A private Flux instance whose site is changed by the commands of a plan."""

import copy
import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from cluster import PATIENCE_SECONDS, Cluster
from support import plain, plain_ids

import rspec

INSIDE = Path(__file__).with_name("inside.py")
SCHEDULERS = {
    "fluxion": {"sched-fluxion-resource": {"match-format": "rv1"}},
    "sched-simple": {"modules": {"alternatives": {"sched": "sched-simple", "feasibility": "sched-simple"}}},
    "rspec": {
        "modules": {
            "alternatives": {"sched": "sched-simple", "feasibility": "sched-simple"},
            "sched-simple": {"args": ["pool-class=rspec.flux"]},
        }
    },
}


@dataclass
class Node:
    properties: list
    cores: str = "0-3"
    gpus: str = "0"


@dataclass
class Design:
    """A site, in a form that is easy to change. The first host is rank 0."""

    nodes: dict
    queues: dict
    exclude: list = field(default_factory=list)
    tables: dict = field(default_factory=dict)
    graph: Optional[dict] = None

    def copy(self):
        return copy.deepcopy(self)

    def inventory(self):
        return rspec.from_config({"resource": {"config": self.entries()}})

    def entries(self):
        entries = [{"hosts": host, **vars(node)} for host, node in self.nodes.items()]
        return [{key: value for key, value in entry.items() if value} for entry in entries]

    def make_graph(self, **options):
        self.graph = rspec.add_topology(self.inventory(), **options).to_dict()["scheduling"]

    def sync_graph(self):
        if self.graph:
            self.graph = rspec.sync(rspec.Scheduling.from_dict(self.graph), self.inventory()).result.to_dict()

    def hosts_of(self, queue):
        table = self.queues.get(queue, {})
        requires = set(self.queues.get(table.get("parent"), table).get("requires", ()))
        usable = {host: node for host, node in self.nodes.items() if host not in self.exclude}
        return [host for host, node in usable.items() if requires <= set(node.properties)]

    def config(self, installed):
        hosts = [{"host": host, "bind": (at := f"ipc://{installed}/{host}"), "connect": at} for host in self.nodes]
        config = copy.deepcopy(self.tables)
        config["bootstrap"] = {"curve_cert": f"{installed}/cert", "hosts": hosts}
        config.setdefault("resource", {}).update(noverify=True, config=self.entries())
        if self.exclude:
            config["resource"]["exclude"] = ",".join(self.exclude)
        if self.graph:
            config["resource"]["scheduling"] = f"{installed}/graph.json"
        return {**config, "queues": self.queues} if self.queues else config

    def write(self, folder, installed):
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(json.dumps(self.config(installed)))
        (folder / "graph.json").write_text(json.dumps(self.graph))


def design(scheduler, *, racks):
    """An excluded first node, three in batch and two in debug."""
    properties = [[], ["batch"], ["batch", "big"], ["batch"], ["debug"], ["debug"]]
    nodes = {f"elm{10 + rank}": Node(own) for rank, own in enumerate(properties)}
    queues = {name: {"requires": [name]} for name in ("batch", "debug")}
    made = Design(nodes, queues, ["elm10"], copy.deepcopy(SCHEDULERS[scheduler]))
    if racks:
        made.make_graph(groups={"rack": 2})
    return made


class ChangingCluster(Cluster):
    def start_on(self, site):
        self.flux("keygen", self.folder / "cert")
        (self.folder / "state").mkdir()
        self.install(site)
        self.start_brokers()
        self.flux("queue", "start", "--all")

    def install(self, site):
        self.site = site
        site.write(self.folder, self.folder)

    def start_brokers(self):
        """As Flux's systemd unit does, with a state that outlasts them."""
        options = [f"-Sstatedir={self.folder / 'state'}", "-Sbroker.module-nopanic=1"]
        self.boot(rspec.Hostlist(list(self.site.nodes)), *options)

    def inside(self, function, *arguments):
        return json.loads(self.flux("python", INSIDE, function, stdin=json.dumps(arguments)))

    def plan(self, site, *options):
        """What `rspec plan --from-flux` prints as JSON."""
        site.write(new := self.folder / "new", self.folder)
        command = ["plan", "--from-flux", new / "config.json", f"--path-map={self.folder}={new}", "--format=json"]
        done = self.shell([sys.executable, "-m", "rspec", *command, *options])
        assert done.stdout, done.stderr
        plan = json.loads(done.stdout)
        assert done.returncode == int(not plan["ok"])
        return plan

    def shell(self, command):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS)

    def carry_out(self, steps, site):
        """Run the steps of a plan. There is no systemd here, so this does its part."""
        for step in steps:
            command = step["command"]
            if command is None:
                self.install(site)
            elif command == "sudo systemctl start flux":
                self._process.communicate(timeout=PATIENCE_SECONDS)
                self.start_brokers()
            else:
                done = self.shell(["sh", "-c", command])
                assert done.returncode == 0, f"{command}: {done.stderr}\n{self.log()}"

    def check_in_effect(self, site):
        """Flux has the site's settings and resources, and each queue runs a job on all of its hosts."""
        state = self.inside("in_effect")
        assert state["config"] == site.config(self.folder)
        assert state["R"].get("scheduling") == site.graph
        assert plain(state["R"]) == (nodes := plain(site.inventory()))
        assert sorted(nodes[rank][0] for rank in plain_ids(state["exclude"])) == sorted(site.exclude)
        assert not state["drain"]
        is_simple = site.tables.get("modules", {}).get("alternatives", {}).get("sched") == "sched-simple"
        assert ("sched-simple" in state["modules"]) == is_simple
        queues = {name: hosts for name in site.queues or [None] if (hosts := site.hosts_of(name))}
        requests = [
            {"queue": name, "num_nodes": len(hosts), "num_tasks": len(hosts), "exclusive": True, "duration": 60}
            for name, hosts in queues.items()
        ]
        for (name, hosts), R in zip(queues.items(), self.inside("try_alone", requests)):
            assert R, f"queue {name} does not run a job on {hosts}"
            given = {host: {i for kind, i in ids if kind == "core"} for host, ids, _ in plain(R).values()}
            assert given == {host: set(plain_ids(site.nodes[host].cores)) for host in hosts}
