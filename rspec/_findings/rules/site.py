"""The rules of an inventory, and of the configuration that names it."""

from .rule import error, warning

_CORE = "flux-core 0.88"
_FLUXION = "flux-sched 0.54"
_SYNC = "Run `rspec graph sync`, which keeps the vertices that running jobs hold."

INVENTORY = {
    "inventory-ranks": warning(
        "Brokers are numbered from 0 without a gap. A job that is given a rank with no broker fails.",
        "Number the ranks from 0 with `rspec remap`, or let [bootstrap] number them.",
        _CORE,
    ),
    "inventory-expires": warning(
        "The inventory has an expiration, as a job's R does. No job runs beyond it.",
        "Remove the expiration.",
        _FLUXION,
    ),
    "writer-unloadable": error(
        "Fluxion starts only on scheduling data that is its own and has no writer key.",
        'For a graph, remove the writer. For TreePool, set modules.alternatives.sched = "sched-simple".',
        _FLUXION,
    ),
    "graph-unread": warning(
        "The writer says that the graph is shorthand, so Fluxion passes over it and builds a flat one from R_lite.",
        "Remove the writer, if the graph is whole.",
        _FLUXION,
    ),
    "graph-roots": error(
        "Fluxion needs exactly one root: a vertex whose path has one part, such as /cluster0.",
        "Put everything below one vertex.",
        _FLUXION,
    ),
    "graph-twins": error(
        "Two vertices below one parent have the same path and rank, or the same uniq_id. Fluxion refuses the graph.",
        "Remove one of them, or give it its own path and uniq_id.",
        _FLUXION,
    ),
    "graph-size": warning(
        "A vertex has the size 0, so there is nothing of it to give to a job.",
        'Remove "size", which is for pools such as memory.',
        _FLUXION,
    ),
    "graph-down": warning(
        "A vertex has the status down. Flux brings up only nodes, so this one and all below it stay unused. "
        "An ssd is passed over, since a storage service brings it up.",
        'Remove "status". To keep jobs off a host, use `flux resource drain` or resource.exclude.',
        _FLUXION,
    ),
    "graph-extra-host": warning(
        "The graph has a node that R_lite lacks. If its rank is another host's, jobs get a host that is not there.",
        _SYNC,
        _FLUXION,
    ),
    "graph-extra-resource": warning(
        "The graph has a core or GPU that R_lite lacks, or has one twice. Fluxion hands out whatever the graph holds.",
        _SYNC,
        _FLUXION,
    ),
    "graph-extra-property": warning(
        "A node's vertex has a property that R does not give it. Fluxion goes by the graph in filling queues.",
        _SYNC,
        _FLUXION,
    ),
    "topology-missing": error(
        "TreePool needs children, with cores in the topology of at least one rank.",
        "Run `rspec graph add --writer treepool`, or remove scheduling.",
        _CORE,
    ),
    "topology-rank-count": error(
        "TreePool pairs its ranks with those that are not excluded, in order, so there must be as many of each.",
        "Run `rspec graph sync`. Excluded ranks must have no topology.",
        _CORE,
    ),
    "topology-rank-gap": error(
        "TreePool needs the ranks that are not excluded to run from 0 without a gap, so only the last can be excluded.",
        "Put the excluded hosts last, or drain them in place of excluding them.",
        _CORE,
    ),
    "topology-unused": warning(
        "TreePool counts GPUs only in a domain that has cores, and does not look inside such a domain.",
        "Put cores and GPUs in the smallest domains alone, each GPU beside the cores that are near it.",
        _CORE,
    ),
    "topology-extra-resource": warning(
        "The topology has a core or GPU that R_lite lacks. TreePool may then find no room for a job, or give it that.",
        "Run `rspec graph sync`.",
        _CORE,
    ),
}

CONFIGURATION = {
    "toml-syntax": error(
        "The text is not TOML, so nothing of the site can be checked.",
        "Mend the text at the line and column given.",
        "TOML 1.0",
    ),
    "toml-unsupported": error(
        "Flux's TOML parser is an old one. It refuses a byte order mark, arrays of mixed types, inf, nan, a date or a "
        "time alone, and a line break in an inline table.",
        "Write it as the message says.",
        _CORE,
    ),
    "config-empty": warning(
        "The configuration has no table that bears on resources or queues. It may be the wrong file, or a part of one.",
        "Give the whole folder, as `flux start --config-path` gets it.",
        "rspec",
    ),
    "setting-unknown": error(
        "A table has a key that its module does not know, and the module then refuses to start.",
        "Correct the spelling, or move the key above the header of the table that it fell into.",
        f"{_CORE}, {_FLUXION}",
    ),
    "setting-ignored": warning(
        "Flux starts, but takes no notice of this setting.",
        "Correct the setting, or remove it.",
        f"{_CORE}, {_FLUXION}",
    ),
    "file-unreadable": error(
        "A file that the configuration names is not there, or cannot be read.",
        "Correct the path. To check a copy of the site's files, use `--path-map /etc/flux/system=.`.",
        _CORE,
    ),
    "entry-overlap": error(
        "Entries of resource.config add up, and Flux refuses two that give a host the same core or GPU.",
        "Leave cores out of an entry that only adds GPUs or properties.",
        _CORE,
    ),
    "host-empty": error(
        "A host of the inventory has neither cores nor GPUs. In resource.config, often its name is misspelt in an "
        "entry of properties.",
        "Correct the name, or give the host its cores.",
        _CORE,
    ),
    "exclude-unknown": error(
        "resource.exclude names a host or a rank that the instance does not have.",
        "Spell hosts as the resources do, with the same leading zeros. Use ranks or hosts, and not both.",
        _CORE,
    ),
    "exclude-all": warning("Every host is excluded, so no job can run.", "Exclude fewer hosts.", _CORE),
    "bootstrap-mismatch": error(
        "[bootstrap] and the resources must have exactly the same hosts, excluded ones too.",
        "Add the host to the one that lacks it. A new host goes last in [bootstrap], so that no rank changes.",
        _CORE,
    ),
    "bootstrap-invalid": error(
        "A host's name, parent or address is one that keeps the brokers from meeting.",
        "Write what the message names.",
        _CORE,
    ),
    "queue-undefined": error(
        "A setting names a queue that [queues] does not have.", "Correct the name, or add the queue.", "RFC 33"
    ),
    "queue-virtual": error(
        "A virtual queue has its parent's resources and scheduling, and its parent must be a real queue.",
        "Name a real queue as the parent, and set resources and scheduling there.",
        "RFC 33",
    ),
    "queue-hosts": error(
        "RFC 33 lets a queue list its hosts, but Flux 0.88 refuses the key.",
        "Give those hosts a property, and have the queue require it. With a Flux that takes the key, ignore this rule.",
        _CORE,
    ),
    "queue-name": error(
        "Fluxion splits a queue's name at spaces. It then runs none of the queue's jobs, or for a virtual queue does "
        "not start.",
        "Rename the queue.",
        _FLUXION,
    ),
    "queue-empty": warning(
        "No host that may run jobs has what a queue requires, so none of its jobs ever runs.",
        "Correct the property, or give it to some hosts.",
        "RFC 33",
    ),
    "queue-overlap": warning(
        "Two queues have hosts in common. Each is scheduled alone, so one can starve the other's large jobs.",
        "Make one a virtual queue of the other. If only one is started at a time, ignore this rule.",
        "RFC 33",
    ),
    "host-unqueued": warning(
        "Where there are queues every job is in one, so a host that is in none never runs a job.",
        "Give it a queue's property, or add it to resource.exclude.",
        "RFC 33",
    ),
    "policy-conflict": warning(
        "Limits and defaults reject every job, or all that take the default duration, or all that ask for nodes.",
        "Change one of the two values that the message names.",
        "RFC 33",
    ),
    "scheduler-unnamed": error(
        "The scheduling data is not Fluxion's, yet Flux loads Fluxion if it is installed, which refuses the data.",
        'Name the scheduler, as in modules.alternatives.sched = "sched-simple". That does no harm without Fluxion.',
        _FLUXION,
    ),
    "match-policy-stalls-jobs": warning(
        "With sockets between a node and its cores, a job that asks for both nodes and tasks, as `flux run -N1 -n1` "
        "does, waits for ever unless it gets whole nodes.",
        'Set a match-policy that gives whole nodes, such as "lonodex", or leave sockets out of the graph.',
        _FLUXION,
    ),
    "match-format-loses-jobs": warning(
        "Fluxion finds a job that has no graph only where nodes hang from the root, and cores from nodes. With racks "
        "or sockets it kills every such job when it is reloaded or Flux restarts, even if nothing has changed. Under "
        "rv1_shorthand it kills jobs of whole nodes unless each vertex's id is its position.",
        'Set match-format = "rv1" under [sched-fluxion-resource], and reload when no job is running.',
        _FLUXION,
    ),
}
