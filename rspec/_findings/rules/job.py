"""The rules of a running job: what Fluxion needs to adopt it."""

from .rule import Rule, error, warning

_SOURCE = "flux-sched 0.54"

JOB: dict[str, Rule] = {
    "job-times": error(
        "Fluxion kills a job on reload if it lasts under a second, or if its end overflows a 64-bit integer. "
        "If the job has no expiration, its end overflows for about half of all start times, and always if it has no "
        "start time either. Before 0.43, Fluxion kills every job that lacks either time.",
        "Give every job an expiration. Fluxion's mark for no limit is 9223372036.",
        _SOURCE,
    ),
    "job-scheduling": error(
        "Fluxion kills a job on reload if it cannot read its scheduling. That is so if the scheduling has another "
        "writer, has no graph, or has a vertex with no path or no number.",
        "Give the job a part of the inventory's graph, or no scheduling.",
        _SOURCE,
    ),
    "job-not-fluxions": warning(
        "The job has TreePool's scheduling. That is right on a site that runs TreePool, but Fluxion kills such a job.",
        "Check the job against the site's inventory, which shows which scheduler the site runs.",
        _SOURCE,
    ),
    "job-holds-nothing": error(
        "Fluxion kills a job on reload if no edges lead from the root of its graph to an exclusive vertex. "
        "It kills a job that has no graph if one of its ranks has no core or GPU.",
        "Cut the job from the inventory with `Document.allocate` or a `Pool`, which mark what it holds.",
        _SOURCE,
    ),
    "job-needs-graph": error(
        "With no graph in a job, Fluxion finds only nodes directly below the root, and cores and GPUs directly below "
        "those. So on a site with racks or sockets it kills such a job on any reload.",
        'Set match-format = "rv1" in [sched-fluxion-resource], and reload once the jobs that have no graph have ended.',
        _SOURCE,
    ),
    "job-vertex-missing": error(
        "Fluxion finds a job's vertices by path and rank, and kills it on reload if one is not in the inventory.",
        "Keep the paths of busy nodes, as `rspec graph sync` does. Regroup or remove nodes only when they are idle.",
        _SOURCE,
    ),
    "job-vertex-differs": error(
        "Fluxion kills a job on reload if one of its vertices differs from the inventory's in type, basename, name, "
        "id, size, rank or paths. With no graph in the job, a node's id must be the number that ends its name, or -1.",
        "Keep the metadata of busy nodes, as `rspec graph sync` does. Properties may change from Fluxion 0.53 on.",
        _SOURCE,
    ),
    "job-edge-missing": error(
        "Fluxion kills a job on reload if one of its edges is not in the inventory.",
        "Give the job only edges that the inventory has.",
        _SOURCE,
    ),
    "job-vertex-twice": error(
        "Fluxion kills a job on reload if it takes a vertex twice. In shorthand, an exclusive vertex stands for "
        "all that it contains.",
        "List nothing below an exclusive vertex, or remove the writer that declares shorthand.",
        _SOURCE,
    ),
    "job-shorthand-ids": error(
        "Fluxion fills in a job's shorthand from the inventory. It kills the job on reload if the ids of those "
        'vertices are not their positions in "nodes", or are ids that the job uses for others.',
        "Number the inventory's vertices from 0 in order, and keep those numbers. "
        'Or set match-format = "rv1", which writes no shorthand.',
        _SOURCE,
    ),
}
