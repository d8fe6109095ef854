"""The rules of an inventory, and of the configuration that names it."""

from .rule import error, warning

_CORE = "flux-core 0.88"
_FLUXION = "flux-sched 0.54"
_SYNC = "Run `rspec graph sync`, which keeps the vertices that running jobs hold."

INVENTORY = {
    "inventory-ranks": warning(
        "The inventory's ranks do not run from 0 without a gap, as brokers' ranks do. A job fails if it is given a "
        "rank that has no broker.",
        "Number the ranks from 0 with `rspec remap`, or let [bootstrap] number them.",
        _CORE,
    ),
    "inventory-expires": warning(
        "The inventory has an expiration, as a job's R does. No job can run past that time.",
        "Remove the expiration.",
        _FLUXION,
    ),
    "writer-unloadable": error(
        "Fluxion does not start unless the scheduling data is a graph with no writer key.",
        'For a graph, remove the writer. For TreePool, set modules.alternatives.sched = "sched-simple".',
        _FLUXION,
    ),
    "graph-unread": warning(
        "The writer says that the graph is shorthand, so Fluxion ignores it and builds a flat one from R_lite.",
        "If the graph is complete, remove the writer.",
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
        "A vertex has the size 0, so no job can be given any of it.",
        'Remove "size". Only pools such as memory need it.',
        _FLUXION,
    ),
    "graph-down": warning(
        "A vertex has the status down. Flux marks only nodes up, so this vertex and all below it stay unused. "
        "An ssd is not reported, since a storage service marks it up.",
        'Remove "status". To keep jobs off a host, use `flux resource drain` or resource.exclude.',
        _FLUXION,
    ),
    "graph-extra-host": warning(
        "The graph has a node that R_lite lacks. If another host has its rank, jobs get a host that does not exist.",
        _SYNC,
        _FLUXION,
    ),
    "graph-extra-resource": warning(
        "The graph has a core or GPU that R_lite lacks, or has one twice. Fluxion hands out whatever the graph holds.",
        _SYNC,
        _FLUXION,
    ),
    "graph-extra-property": warning(
        "A node's vertex has a property that R does not give it. Fluxion uses the graph's properties for queues.",
        _SYNC,
        _FLUXION,
    ),
    "topology-missing": error(
        "TreePool needs children, with cores in the topology of at least one rank.",
        "Run `rspec graph add --writer treepool`, or remove scheduling.",
        _CORE,
    ),
    "topology-rank-count": error(
        "TreePool pairs the topology's ranks, in order, with the ranks that are not excluded. Their numbers differ.",
        "Run `rspec graph sync`. Excluded ranks must have no topology.",
        _CORE,
    ),
    "topology-rank-gap": error(
        "TreePool needs the ranks that are not excluded to run from 0 without a gap, so only the last can be excluded.",
        "Put the excluded hosts last, or drain them instead of excluding them.",
        _CORE,
    ),
    "topology-unused": warning(
        "TreePool counts GPUs only in a domain that has cores, and does not look inside such a domain.",
        "Put cores and GPUs only in the innermost domains, with each GPU beside its nearest cores.",
        _CORE,
    ),
    "topology-extra-resource": warning(
        "The topology has a core or GPU that R_lite lacks. TreePool may give it to a job, or find no room for one.",
        "Run `rspec graph sync`.",
        _CORE,
    ),
}

CONFIGURATION = {
    "toml-syntax": error(
        "The text is not valid TOML, so the site cannot be checked.",
        "Fix the text at the line and column given.",
        "TOML 1.0",
    ),
    "toml-unsupported": error(
        "Flux's TOML parser is an old one. It refuses a byte order mark, arrays of mixed types, inf, nan, a date or a "
        "time alone, and a line break in an inline table.",
        "Rewrite the value, or save the file, as the message says.",
        _CORE,
    ),
    "config-empty": warning(
        "The configuration has none of Flux's tables. It may be the wrong file, or one file of a folder.",
        "Check the whole folder that you give to `flux start --config-path`.",
        "rspec",
    ),
    "setting-unknown": error(
        "A table has a key that its module does not know, and the module then refuses to start.",
        "Correct the spelling, or move the key under the header of the table that it belongs to.",
        f"{_CORE}, {_FLUXION}",
    ),
    "setting-ignored": warning(
        "Flux starts, but ignores this setting.",
        "Correct the setting, or remove it.",
        f"{_CORE}, {_FLUXION}",
    ),
    "setting-misread": warning(
        'Flux does not check the type of this value. It takes "false" in quotes for true, for example.',
        "Write the value as the message says.",
        _CORE,
    ),
    "setting-conflict": error(
        "Each of two settings is valid, but together they keep Flux from starting or from running jobs.",
        "Change one of the two that the message names.",
        _CORE,
    ),
    "plugin-missing": warning(
        "A setting has no effect, since the plugin that acts on it is not loaded.",
        "Load the plugin. If a script loads it after Flux has started, ignore this finding.",
        _CORE,
    ),
    "plugin-unknown": warning(
        "[ingest] names a plugin that does not come with Flux. If Flux cannot find it, every job is rejected.",
        "Correct the name. Give a plugin of the site's own by its path, or ignore this finding.",
        _CORE,
    ),
    "ingest-blocked": warning(
        "A setting of [ingest] keeps jobs out: batch-count holds them back until there are that many, and a job that "
        "is larger than buffer-size is rejected.",
        "Remove the key.",
        _CORE,
    ),
    "id-as-count": warning(
        'cores and gpus are sets of ids, so "48" gives a host one core, and not 48.',
        'Write "0-47". If the one core is meant, write "[48]".',
        _CORE,
    ),
    "host-padding": warning(
        "Some hosts of one name have leading zeros and others have none. To Flux, oak8 and oak08 are two hosts.",
        "Pad the first number of each range, as in oak[08-11].",
        _CORE,
    ),
    "number-too-large": warning(
        "Flux keeps only the low 32 bits of most numbers, so this one stands for another.",
        "Use a number up to 2147483647.",
        _CORE,
    ),
    "file-unreadable": error(
        "A file that the configuration names does not exist or cannot be read.",
        "Correct the path. To check a copy of the site's files, use `--path-map /etc/flux/system=.`.",
        _CORE,
    ),
    "entry-overlap": error(
        "Entries of resource.config add up, and Flux refuses two that give a host the same core or GPU.",
        "Leave cores out of an entry that only adds GPUs or properties.",
        _CORE,
    ),
    "host-empty": error(
        "A host of the inventory has neither cores nor GPUs. Often its name is misspelt in an entry of "
        "resource.config that only adds properties.",
        "Correct the name, or give the host its cores.",
        _CORE,
    ),
    "exclude-unknown": error(
        "resource.exclude names a host or a rank that the instance does not have.",
        "Spell each host as [resource] does, with the same leading zeros. Do not mix ranks and hosts.",
        _CORE,
    ),
    "exclude-fake": warning(
        "resource.exclude names a node of [fake-resources]. Flux does not start unless that rank has a broker.",
        "Start that many brokers, or drain the node instead.",
        _CORE,
    ),
    "exclude-all": warning("Every host is excluded, so no job can run.", "Exclude fewer hosts.", _CORE),
    "bootstrap-mismatch": error(
        "bootstrap.hosts and [resource] must have exactly the same hosts, including the excluded ones.",
        "Add the host to the one that lacks it. A new host goes last in [bootstrap], so that no rank changes.",
        _CORE,
    ),
    "bootstrap-invalid": error(
        "A host's name, parent or address is invalid, so the brokers cannot connect to each other.",
        "Correct the name, parent or address that the message points to.",
        _CORE,
    ),
    "queue-undefined": error(
        "A setting names a queue that [queues] does not have.", "Correct the name, or add the queue.", "RFC 33"
    ),
    "queue-virtual": error(
        "A virtual queue uses its parent's resources and scheduler settings, and its parent must be a real queue. "
        "Only the development branch after flux-core 0.88 has them.",
        "Name a real queue as the parent, and set resources and scheduling there.",
        "RFC 33",
    ),
    "queue-hosts": error(
        "RFC 33 lets a queue list its hosts, but Flux 0.88 refuses the key.",
        "Give those hosts a property, and have the queue require it. With a Flux that takes the key, ignore this rule.",
        _CORE,
    ),
    "queue-name": error(
        "A queue's name has a space, and Fluxion splits names at spaces. It runs none of that queue's jobs. If the "
        "queue is virtual, a Fluxion newer than 0.54 does not start.",
        "Rename the queue.",
        _FLUXION,
    ),
    "queue-empty": warning(
        "Every host is excluded or fails the queue's requirements, so the queue's jobs never run.",
        "Correct the property, or give it to some hosts.",
        "RFC 33",
    ),
    "queue-overlap": warning(
        "Two queues have hosts in common. They are scheduled separately, so one can starve the other's large jobs.",
        "Give them different hosts, or after flux-core 0.88, make one a virtual queue of the other. If only one "
        "is started at a time, put `# rspec: ignore queue-overlap` on its header.",
        "RFC 33",
    ),
    "queue-unconstrained": warning(
        'The frobnicator\'s plugin "constraints" is what keeps a job on the hosts of its queue. Without it, jobs run '
        "on the hosts of other queues.",
        'Add "constraints" to ingest.frobnicator.plugins, or remove that key.',
        _CORE,
    ),
    "host-unqueued": warning(
        "A host is in no queue. Once queues are configured every job is in one, so this host never runs a job.",
        "Give the host a property that a queue requires, or add it to resource.exclude.",
        "RFC 33",
    ),
    "policy-conflict": warning(
        "A limit conflicts with a default, with another limit or with the hosts, so a whole class of jobs is rejected.",
        "Change one of the two values that the message names.",
        "RFC 33",
    ),
    "limit-bypassed": warning(
        "Flux checks limits before it schedules a job, so a limit on nodes holds only for jobs that ask for nodes.",
        "Limit ncores too, to the cores of that many nodes.",
        _CORE,
    ),
    "scheduler-unnamed": error(
        "The scheduling data is for another scheduler. Flux loads Fluxion if it is installed, and Fluxion refuses it.",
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
        "Fluxion can kill running jobs when it is reloaded or Flux restarts, even if nothing has changed. Under "
        "rv1_nosched a job's R has no graph, and Fluxion finds its resources again only if the site's graph has no "
        "racks or sockets. Under rv1_shorthand it kills jobs of whole nodes unless each vertex's id is its position.",
        'Set match-format = "rv1" under [sched-fluxion-resource], and reload when no job is running.',
        _FLUXION,
    ),
}
