"""Importing a cluster as a site: Flux's configuration, and the graph that it names."""

import errno
import os
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Optional, get_args

import tomlkit

from ..._config.site import validate_config
from ..._document.building import document_for
from ..._document.document import Document, writer_of
from ..._document.io import dumps
from ..._document.scheduling import scheduling_of
from ..._findings.errors import Error
from ..._findings.messages import listed, quote, shorten
from ..._ids import ranges, spans
from ..._ids.idset import idset_of
from ..._ids.ranges import Ranges
from ..._ids.spans import Spans
from ..._inventories.groups import Groups, is_group_name, is_group_type
from ..._inventories.hardware import XmlByHost, check_memory_step
from ..._inventories.topology import with_new_graph
from ..._os import files
from ..._os.files import FilePath
from ..._public import public
from ..._resources.resources import Resources
from .._cluster import core_notes, nodes_with_cores, properties_of, ranks_by_name
from .._fields import hosts_text, short_name
from .._interface import ClusterInfo, NodeInfo, Options, Share, System
from .._job import HostField, resources_of
from .._settings import QueueInfo, SiteInfo, Subject
from .._sources import CLUSTER_TIMEOUT, Sources
from .._systems import SystemName, check_options, enclosing_system, installed_system, options_for, system_named
from .conf import CHECK, ConfFile
from .queues import QueuesFile, flux_name
from .tables import GRAPH, Bootstrap, write_bootstrap, write_resources, write_scheduler

# The files have comments that allow these, since the batch system's own settings cause them.
_ALLOWED_RULES = ("queue-overlap", "policy-conflict", "host-padding")


@public
class ImportedSite(NamedTuple):
    """The result of `import_site`."""

    files: dict[str, str]
    """The text of `graph.json` and of each file of `conf.d`, by its path in the site's folder."""
    config: dict[str, Any]
    """The tables of those TOML files."""
    inventory: Document
    """The site's R, with its graph. Excluded hosts are in it too."""
    notes: tuple[str, ...]
    """A warning for each thing that is assumed or not carried over."""

    def save(self, folder: FilePath) -> None:
        """Write all of the files in a new or empty folder, or else none. Raises OSError if the folder has files."""
        check_empty(folder)
        files.write_folder(folder, {name: text.encode() for name, text in self.files.items()})


def check_empty(folder: FilePath) -> None:
    if os.path.isdir(folder) and os.listdir(folder):
        message = (
            "this folder has files, which may have been edited; import into a new one, and compare with rspec plan"
        )
        raise OSError(errno.ENOTEMPTY, message, os.fspath(folder))


def import_site(
    system: Optional[SystemName] = None,
    *,
    management_host: Optional[str] = None,
    interface: Optional[str] = None,
    certificate: Optional[str] = None,
    xml: Optional[XmlByHost] = None,
    memory_step: Optional[int] = None,
    environment: Optional[Mapping[str, str]] = None,
    hosts_from: Optional[HostField] = None,
    **site: Optional[str],
) -> ImportedSite:
    """Return a site for Flux that has a cluster's nodes, queues, limits and switches, to install in /etc/flux/system.

    It takes a fixed number of commands, however large the cluster is. Whatever is not carried over is both a note, and
    a comment in the file where it would have gone.

    - `management_host` gets rank 0. Unless it is a node in some queue, it runs no jobs.
    - `interface` is that host's network interface, and `certificate` the path of the CURVE certificate. For each of
      these three that is not given, the TOML has a stand-in under a comment that starts with CHECK.
    - `xml` and `memory_step` are as for `rspec.add_topology`. A host with no XML gets the memory that the batch system
      gives, which the step divides too.
    - `memory_per_core_property` is OAR's property for the MiB of a core. The other arguments are those of `import_job`.

    Raises Error if the nodes cannot be read, and OSError if their command cannot be run. Any other listing that fails
    costs only its own part of the site, with a note.

    >>> site = import_site("slurm", management_host="admin", environment={"PATH": "examples/slurm"})
    >>> site.config["queues"]["batch"]["policy"]["limits"]
    {'duration': '2d', 'job-size': {'max': {'nnodes': 2, 'ncores': 16}}}
    >>> [str(switch.nodelist) for switch in site.inventory.domains("switch")]
    ['oak[1-2]', 'oak[3-4],ash1']
    """
    given = check_options({**site, "hosts_from": hosts_from}, "import", "site")
    bootstrap = Bootstrap(management_host, interface, certificate)
    bootstrap.check()
    check_memory_step(memory_step, has_memory=True, is_for_graph=True)
    environment = os.environ if environment is None else environment
    sources = Sources(environment, inside=False, timeout=CLUSTER_TIMEOUT)
    name = system or enclosing_system(environment, sources.notes) or installed_system(environment)
    return read_site(system_named(name), sources, given, bootstrap, xml, memory_step)


def read_site(
    system: System,
    sources: Sources,
    given: Options,
    bootstrap: Bootstrap,
    xml: Optional[XmlByHost] = None,
    memory_step: Optional[int] = None,
) -> ImportedSite:
    options = options_for(system, given, sources.notes)
    # Notes on the options concern the command. Later ones concern the site, and become comments in it too.
    option_notes = list(sources.notes)
    try:
        cluster, site = system.read_site(sources, options)
        cluster.nodes = nodes_with_cores(cluster.nodes, sources.notes)
    except Error as error:
        raise Error(f"{system.title}: {error}") from None
    node_notes = [*sources.notes[len(option_notes) :], *core_notes(cluster.nodes)]
    site.warnings[:0] = [("resource", note) for note in node_notes]
    nodes = _Nodes(cluster, site, bootstrap.management_host)
    members = nodes.queues(system)
    resources, properties = nodes.resources(members)
    excluded = ranges.difference(resources.ranks, ranges.unite(members.values())) if members else nodes.added
    if unqueued := ranges.difference(excluded, nodes.added):
        site.warn("resource", f"no {system.queue_noun} has {nodes.text(unqueued)}, which the site therefore excludes")
    if down := ranges.difference(nodes.down, excluded):
        command = f"flux resource drain {shlex.quote(resources.hostlist(down))}"
        site.warn(
            "resource", f"{system.title} starts no jobs on some hosts now, but Flux will unless you run `{command}`"
        )
    inventory = with_new_graph(document_for(resources), nodes.groups(), xml, memory_step, nodes.memory())
    _remark_on_graph(inventory, site, system, memory_step, has_xml=xml is not None)

    conf = {subject: ConfFile() for subject in get_args(Subject)}
    for subject, comment in dict.fromkeys(site.warnings + site.comments):
        conf[subject].comment(comment)
    write_bootstrap(conf["bootstrap"], bootstrap, resources)
    write_resources(conf["resource"], resources, excluded)
    write_scheduler(conf["scheduler"], site, system.title, has_sockets=xml is not None)
    queue_notes = QueuesFile(system, site, resources, members, properties).write(conf["queues"])
    texts = {f"conf.d/{subject}.toml": text for subject, file in conf.items() if (text := file.text()).strip()}
    config = {key: table for file in conf.values() for key, table in tomlkit.parse(file.text()).unwrap().items()}
    writer = writer_of(inventory)
    assert writer is not None
    texts[GRAPH] = dumps(scheduling_of(writer), lines=True) + "\n"
    notes = [*option_notes, *(note for _, note in site.warnings), *queue_notes, *_faults(config)]
    notes.append(_reminder(bootstrap))
    return ImportedSite(texts, config, inventory, tuple(dict.fromkeys(notes)))


class _Nodes:
    """The site's nodes, in order of rank. What cannot be kept of them becomes a warning of the site."""

    def __init__(self, cluster: ClusterInfo, site: SiteInfo, management_host: Optional[str]) -> None:
        self._site, self._aliases, self._nodes = site, cluster.aliases, list(cluster.nodes)
        if shared := [host for host, count in Counter(map(self._name, self._nodes)).items() if count > 1]:
            raise Error(f"several nodes are on {hosts_text(shared)}, but a site has one rank for each host")
        # The management host, if the batch system does not have it.
        self.added: Ranges = ()
        if management_host is not None:
            self._put_first(management_host)
        self._ranks = {node.host: rank for rank, node in enumerate(self._nodes)}
        self.down = ranges.from_ids(rank for rank, node in enumerate(self._nodes) if node.is_down)

    def _name(self, node: NodeInfo) -> str:
        return self._aliases.get(node.host, node.host)

    def _put_first(self, host: str) -> None:
        exact = [node for node in self._nodes if host in (node.host, self._name(node))]
        alike = [
            node for node in self._nodes if short_name(name := self._name(node)) == host or name == short_name(host)
        ]
        if first := next(iter(exact + alike), None):
            self._nodes.remove(first)
        else:
            first, self.added = NodeInfo(Share(host, ((0, 1),))), ((0, 1),)
            self._site.comments.append(
                ("resource", f"The management host {host} runs no jobs, but Flux wants a core on it")
            )
        self._nodes.insert(0, first)

    def _ranks_of(self, hosts: Iterable[str]) -> Ranges:
        return ranges.difference(
            ranges.from_ids(self._ranks[host] for host in hosts if host in self._ranks), self.added
        )

    def text(self, ranks: Ranges) -> str:
        return hosts_text(self._name(self._nodes[rank]) for rank in ranges.members(ranks))

    def queues(self, system: System) -> dict[str, Ranges]:
        """The ranks of each queue that has any."""
        site, named = self._site, ranks_by_name(node.queues for node in self._nodes)
        for name in named:
            site.queues.setdefault(name, QueueInfo())
        members: dict[str, Ranges] = {}
        for name, queue in site.queues.items():
            ranks = ranges.union(named.get(name, ()), self._ranks_of(queue.hosts))
            if not ranks:
                site.lose("queues", f"the {system.queue_noun} {quote(name)}, which has no nodes")
            elif flux_name(name) != name and flux_name(name) in {*site.queues, *map(flux_name, members)}:
                site.lose("queues", f"the {system.queue_noun} {quote(name)}, whose name Fluxion cannot take")
            else:
                members[name] = ranks
        site.gives_whole_nodes |= bool(members) and all(site.queues[name].exclusive for name in members)
        return members

    def resources(self, queues: Mapping[str, Ranges]) -> tuple[Resources, dict[str, str]]:
        """The resources with their properties, and the name of each queue's property."""
        features = ranks_by_name(node.features for node in self._nodes)
        for name, hosts in self._site.features.items():
            if ranks := self._ranks_of(hosts):
                features[name] = ranges.union(features.get(name, ()), ranks)
        notes: list[str] = []
        properties, names = properties_of({flux_name(name): own for name, own in queues.items()}, features, notes)
        self._site.warnings += [("resource", note) for note in notes]
        resources = resources_of({rank: node.capacity for rank, node in enumerate(self._nodes)}, self._aliases)
        return resources.with_properties(properties), {name: names[flux_name(name)] for name in queues}

    def groups(self) -> Groups:
        """A graph is a tree, so a host that is in several groups stays in the first."""
        site, hosts = self._site, set(map(self._name, self._nodes))
        kind = site.group_type if is_group_type(site.group_type) else "group"
        groups: dict[str, str] = {}
        taken: Ranges = ()
        twice: Ranges = ()
        for own_name, members in site.groups.items():
            ranks = self._ranks_of(members)
            twice = ranges.union(twice, ranges.intersection(ranks, taken))
            if ranks := ranges.difference(ranks, taken):
                name = "".join(character if is_group_name(character) else "_" for character in own_name)
                while not name or name in groups or name in hosts:
                    name = f"{kind}-{name}"
                if name != own_name:
                    site.warn("resource", f"the {kind} {quote(own_name)} is {quote(name)} in the graph")
                groups[name], taken = str(idset_of(ranks)), ranges.union(taken, ranks)
        if twice:
            site.warn("resource", f"the graph has {self.text(twice)} under only the first {kind} of several")
        return {kind: groups} if groups else {}

    def memory(self) -> Spans[int]:
        """In whole GiB, rounded down, so that no job is promised more than there is."""
        sizes = ((rank, rank + 1, node.capacity.memory // 1024) for rank, node in enumerate(self._nodes))
        return spans.joined(span for span in sizes if span[2])


def _remark_on_graph(
    inventory: Document, site: SiteInfo, system: System, step: Optional[int], *, has_xml: bool
) -> None:
    writer = writer_of(inventory)
    has_memory = bool(writer and writer.graph and writer.graph.of_type("memory"))
    if has_memory and step is None and not (has_xml or site.gives_whole_nodes):
        message = "A job that asks for memory gets all of a node's; import with --memory-step to divide it"
        site.comments.append(("resource", message))
    if step is not None and not has_memory:
        site.warn("resource", f"`memory_step` has nothing to divide, since {system.title} gives no memory")
    if has_xml and not site.gives_whole_nodes:
        message = "with sockets from `xml`, Fluxion must give every job whole nodes, and a task must fit in one socket"
        site.warn("scheduler", message)


def _reminder(bootstrap: Bootstrap) -> str:
    note = f"read the lines marked {CHECK} in conf.d/bootstrap.toml"
    if missing := [f"`{key}`" for key, value in bootstrap._asdict().items() if value is None]:
        note += f"; {listed(missing)} would settle {'some' if len(missing) > 1 else 'one'} of them"
    return note


def _faults(config: dict[str, Any]) -> list[str]:
    """What Flux would not take, such as a host's name. The graph was made from the same resources, and is left out."""
    resource = {key: value for key, value in config["resource"].items() if key != "scheduling"}
    findings = validate_config({**config, "resource": resource})[""].findings
    return [
        f"the site needs editing at {shorten(finding.pointer)}: {finding.message}"
        for finding in findings
        if finding.rule not in _ALLOWED_RULES
    ]
