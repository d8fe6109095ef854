"""The rules that hold for any one document."""

from .rule import error, warning

TEXT = {
    "not-utf8": error(
        "The bytes are not UTF-8, the only encoding that Flux reads. PowerShell's `>` writes UTF-16.",
        "Save the file as UTF-8.",
        "RFC 8259",
    ),
    "byte-order-mark": warning(
        "The text starts with a byte order mark. rspec reads past it, but Flux refuses the file.",
        "Run `rspec fmt` on the file, or save it as UTF-8 without the mark.",
        "flux-core 0.88",
    ),
    "json-syntax": error(
        "The text is not JSON, so nothing after this place can be checked.",
        "Correct the text at the line and column given.",
        "RFC 8259",
    ),
    "json-type": error(
        "A Python value has no form in JSON, or a key is not a string.",
        "Pass only mappings, lists, strings, numbers, booleans and None.",
        "RFC 8259",
    ),
    "key-duplicate": error(
        "An object has one key twice. Parsers keep one value and silently drop the other.",
        "Merge the two values, or remove one.",
        "RFC 8259",
    ),
    "number-not-finite": error(
        "Flux cannot parse NaN, Infinity, or a number that is too large for a double.",
        "Write a finite number. An unset time is 0 or absent.",
        "RFC 8259",
    ),
    "string-invalid": error(
        "A string holds a NUL or half of a surrogate pair. Flux refuses the whole document.",
        "Remove the character.",
        "flux-core 0.88",
    ),
}

STRUCTURE = {
    "not-r": error(
        "The document is something else, such as a jobspec, a job record or a bare graph.",
        "Give the R itself. Check a bare graph with `rspec validate --scheduling`.",
        "RFC 20",
    ),
    "version-unsupported": error(
        'R has only version 1, and Flux refuses 1.0 and "1".', 'Write "version": 1.', "RFC 20"
    ),
    "key-missing": error("A required key is absent.", "Add the key that the message names.", "RFC 20, 40, 49"),
    "type-invalid": error(
        "A value has the wrong JSON type. Idsets and hostlists are strings, even if they have only one member.",
        "Write the type that the message names.",
        "RFC 20, 40, 49",
    ),
    "value-invalid": error(
        "A value is out of bounds, such as a negative time, zero slots or an empty queue name.",
        "Write a value in bounds, or leave an optional key out.",
        "RFC 20, 40, 49",
    ),
    "key-misspelt": warning(
        "An unknown key looks like a typo for a known one. The key is kept, but nothing reads it.",
        "Correct the spelling.",
        "rspec",
    ),
    "key-misplaced": warning(
        "A known key is in a place where nothing reads it.", "Move it to where the message says.", "RFC 20"
    ),
}

EXECUTION = {
    "idset-invalid": error(
        "An idset must be decimal ids and ranges in ascending order, with no spaces or leading zeros.",
        'Write it like "0-3,8", and a single id without a dash.',
        "RFC 22",
    ),
    "hostlist-invalid": error(
        "A hostlist must be names joined by commas, each with at most one bracket of numbers and ranges.",
        'Write it like "oak[1-4,9],login", in ASCII and without spaces.',
        "RFC 29",
    ),
    "hostlist-padding": warning(
        "The numbers in one bracket are padded to different widths. RFC 29 pads them all like the first, "
        "but Flux and rspec pad each range separately.",
        "Give each width its own bracket, as `rspec fmt` does.",
        "RFC 29, flux-core 0.88",
    ),
    "hostlist-too-wide": warning(
        "Flux refuses a range of over 1,048,576 hosts, and a bracket of over 10,240 ranges.",
        "Split it, as `rspec fmt` does.",
        "flux-core 0.88",
    ),
    "resources-empty": warning(
        "R_lite has no entry. RFC 20 forbids that, yet Flux writes the empty set so.",
        "Nothing, if the set is meant to be empty.",
        "RFC 20, flux-core 0.88",
    ),
    "rank-empty": error(
        "An entry of R_lite names no rank, so its cores belong nowhere.",
        "Give the entry its ranks, or remove it.",
        "RFC 20",
    ),
    "rank-duplicate": error(
        "A rank is in two entries of R_lite. Programs disagree on which entry counts.",
        "List each rank once, with all its children.",
        "RFC 20",
    ),
    "core-missing": warning(
        "An entry has no core. RFC 20 requires one, yet Flux writes such entries when only GPUs are left.",
        "Add the cores, unless the ranks really have none.",
        "RFC 20, flux-core 0.88",
    ),
    "child-empty": warning(
        "A child type, such as gpu, has an empty idset, which has no effect.",
        "Leave the key out, as `rspec fmt` does.",
        "RFC 20",
    ),
    "host-count": error(
        "The nth host belongs to the nth lowest rank, so there must be as many hosts as ranks.",
        "Add or remove hosts. A host with several ranks is repeated.",
        "RFC 20",
    ),
    "host-contradiction": error(
        "An entry's node key and nodelist give one rank different hosts.",
        "Correct nodelist, and remove the node key.",
        "RFC 20",
    ),
    "legacy-node-key": warning(
        "Hosts are in node keys, as in June 2020. Today's Flux reads nodelist alone.",
        "Run `rspec fmt` on the file.",
        "RFC 20 of June 2020",
    ),
    "legacy-no-execution": warning(
        "There is a graph and no execution, as was allowed in June 2020. Today's Flux needs execution.",
        "Run `rspec fmt` on the file, which writes it from the graph.",
        "RFC 20 of June 2020",
    ),
    "property-name": error(
        "A property's name has one of ! & ' \" ^ ` | ( ), which are operators in constraints.",
        "Rename the property.",
        "RFC 20",
    ),
    "property-rank": error(
        "A property is set on a rank that R_lite does not have.",
        "Remove the rank from the property, or add it to R_lite.",
        "RFC 20",
    ),
    "time-order": error(
        "The expiration is not after the start.", "Give an expiration after the start, not a duration.", "RFC 20"
    ),
    "time-milliseconds": warning(
        "A time is after the year 5000, so it is probably in milliseconds.",
        "Write seconds. For no limit, Fluxion writes 9223372036.",
        "RFC 20",
    ),
    "queue-conflict": error(
        "attributes.system.queue and attributes.system.scheduler.queue differ, so the job's queue is unknown.",
        "Keep the right one. `Document.replace(queue=...)` sets every place.",
        "rspec",
    ),
    "queue-stale": warning(
        "The queue under scheduling is not the one in attributes. sched-simple copies it from the inventory.",
        "Remove it. The one in attributes counts.",
        "flux-core 0.88",
    ),
}

SCHEDULING = {
    "writer-refused": warning(
        'RFC 40 recommends "writer": "fluxion:jgf", but Fluxion refuses an inventory that has it.',
        "Remove the writer key, as `rspec fmt` does.",
        "flux-sched 0.54",
    ),
    "writer-misspelt": warning(
        "The writer looks like a typo for a known one, so the data is not read as its author meant.",
        "Correct the spelling.",
        "RFC 40, 49",
    ),
    "graph-missing": warning(
        "scheduling names Fluxion or no writer, but has no graph. On reload, Fluxion kills a job with such an R.",
        "Add a graph with `rspec graph add`, name the writer, or remove scheduling.",
        "flux-sched 0.54",
    ),
    "vertex-duplicate": error("Two vertices have the same id.", "Give each vertex its own id.", "RFC 40"),
    "vertex-id": warning(
        "A vertex's id is not a number and it has no uniq_id, so Fluxion refuses the graph.",
        "Add uniq_id to its metadata.",
        "flux-sched 0.54",
    ),
    "uniq-id-duplicate": warning(
        "Two vertices have the same uniq_id, which defaults to the vertex id. Fluxion would write both with that id.",
        "Give one of them another uniq_id.",
        "flux-sched 0.54",
    ),
    "vertex-paths": warning(
        "A vertex has no paths. RFC 40 allows that, but Fluxion finds vertices by path.",
        'Add paths, such as {"containment": "/cluster0/oak1"}.',
        "flux-sched 0.54",
    ),
    "vertex-detached": warning(
        "A vertex's path gives it a parent, but no edge does, so Fluxion never reaches it.",
        "Add the edge from its parent.",
        "flux-sched 0.54",
    ),
    "edge-dangling": error(
        "An edge names a vertex that the graph does not have.", "Add the vertex, or remove the edge.", "RFC 40"
    ),
    "edge-duplicate": warning(
        "A containment edge appears twice, and Fluxion refuses the graph.", "Remove one.", "flux-sched 0.54"
    ),
    "containment-parents": error(
        "Two vertices contain the same one, which could then be allocated twice.",
        "Remove one of the edges, or put it in another subsystem.",
        "RFC 40",
    ),
    "containment-cycle": error(
        "A vertex contains itself, directly or through others.", "Remove the edge that points back up.", "RFC 40"
    ),
    "path-contradiction": warning(
        "A vertex's path is not directly below the path of the vertex that contains it.",
        "Correct the path or the edge.",
        "RFC 40",
    ),
    "graph-lacks-host": warning(
        "A host of R_lite has no vertex. Jobs that need it wait for ever.",
        "Run `rspec graph sync`, which adds its vertices and leaves the others as they are.",
        "flux-sched 0.54",
    ),
    "graph-lacks-resource": warning(
        "A core or GPU of R_lite has no vertex under its host. Jobs that need it wait for ever.",
        "Run `rspec graph sync`, which adds its vertex and leaves the others as they are.",
        "flux-sched 0.54",
    ),
    "graph-lacks-property": warning(
        "A host's vertex lacks a property that R gives it. Jobs in a queue that requires it wait for ever.",
        "Run `rspec graph sync`. `rspec set-property` sets both places.",
        "flux-sched 0.54",
    ),
    "graph-rank": warning(
        "The graph and R_lite give a host different ranks. A sub-instance inherits such ranks, and Fluxion "
        "corrects them there; elsewhere, jobs run on the wrong node.",
        "Run `rspec graph sync`, which corrects the graph's ranks.",
        "flux-sched 0.54",
    ),
    "topology-rank-duplicate": error("A rank has two topologies in TreePool's data.", "List each rank once.", "RFC 49"),
    "topology-lacks-resource": warning(
        "A rank, core or GPU of R_lite is not in TreePool's topology, so it is placed without regard to locality.",
        "Run `rspec graph sync`, or add it to the topology.",
        "RFC 49",
    ),
}

ON_REQUEST = {
    "site-schema": error(
        "The document breaks the schema given with --schema.", "See that schema.", "The site's schema"
    ),
    "outside-inventory": error(
        "The document has resources that the R given with --inventory lacks.",
        "Remove them, or check against the right inventory.",
        "rspec",
    ),
    "host-mismatch": error(
        "The document and the R given with --inventory have different hosts at one rank.",
        "Renumber the ranks, or check against the right inventory.",
        "rspec",
    ),
}

LIMITS = {
    "limit-id": error("A rank or an id is at most 2147483647.", "Use smaller ids.", "flux-core 0.88"),
    "limit-host-number": error("A host's number has at most 18 digits.", "Rename the host.", "flux-core 0.88"),
    "limit-integer": error(
        "Flux refuses a document with an integer beyond signed 64 bits.", "Write it as a string.", "flux-core 0.88"
    ),
    "limit-nesting": error("Arrays and objects nest at most 100 deep.", "Flatten the data.", "rspec"),
    "limit-size": error("An input is at most 1 GiB.", "Leave out Fluxion's defaults, and do not indent.", "rspec"),
    "limit-listing": error(
        "rspec lists at most 20 million hosts or vertices one by one.",
        "Select fewer ranks, or do without a graph.",
        "rspec",
    ),
}
