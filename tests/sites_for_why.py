"""A site with queues and limits, and jobspecs with the verdicts that real Flux gives them there."""

SITE = {
    "resource": {
        "exclude": "elm10",
        "config": [
            {"hosts": "elm[10-15]", "cores": "0-3"},
            {"hosts": "elm[11-13]", "gpus": "0-1", "properties": ["batch"]},
            {"hosts": "elm[14-15]", "properties": ["debug"]},
        ],
    },
    "policy": {
        "jobspec": {"defaults": {"system": {"queue": "batch", "duration": "1h"}}},
        "limits": {"duration": "2h", "job-size": {"max": {"nnodes": 4, "ngpus": 4}}},
    },
    "queues": {
        "batch": {"requires": ["batch"]},
        "debug": {
            "requires": ["debug"],
            "policy": {
                "jobspec": {"defaults": {"system": {"duration": "10m"}}},
                "limits": {"duration": "30m", "job-size": {"max": {"ncores": 6}}},
            },
        },
        "wide": {"policy": {"limits": {"duration": "0", "job-size": {"min": {"nnodes": 2}, "max": {"nnodes": -1}}}}},
    },
}


def slots(count, **amounts):
    leaves = [{"type": kind, "count": amount} for kind, amount in {"core": 1, **amounts}.items()]
    return {"type": "slot", "count": count, "label": "task", "with": leaves}


def nodes(count, slot=None):
    return {"type": "node", "count": count, "exclusive": True, "with": [slot or slots(1)]}


def jobspec(resources, queue=None, duration=0, **system):
    system = {"duration": duration, **({"queue": queue} if queue else {}), **system}
    tasks = [{"command": ["true"], "slot": "task", "count": {"per_slot": 1}}]
    return {"version": 1, "resources": [resources], "tasks": tasks, "attributes": {"system": system}}


# Each has its verdict on the idle site, and some words of the reason.
CASES = [
    (jobspec(nodes(3)), "fits", "elm[11-13]"),
    (jobspec(nodes(4)), "unsatisfiable", "queue batch has only 3"),
    (jobspec(nodes(5)), "rejected", "policy.limits.job-size.max.nnodes is 4"),
    (jobspec(nodes(5), "wide", 10**6), "fits", "elm[11-15]"),
    (jobspec(nodes(1), "wide"), "rejected", "queues.wide.policy.limits.job-size.min.nnodes is 2"),
    (jobspec(slots(8), "wide"), "rejected", "gives no number of nodes"),
    (jobspec(nodes(2), "debug"), "fits", "elm[14-15]"),
    (jobspec(slots(6), "debug", 1800), "fits", "elm[14-15]"),
    (jobspec(slots(7), "debug"), "rejected", "7 cores"),
    (jobspec(nodes(2, slots(2, core=2)), "debug"), "rejected", "8 cores"),
    (jobspec(slots(1), "debug", 1801), "rejected", 'queues.debug.policy.limits.duration is "30m"'),
    (jobspec(slots(1), "batch", 7201), "rejected", 'policy.limits.duration is "2h"'),
    (jobspec(slots(1, gpu=1), "debug"), "unsatisfiable", "GPU"),
    (jobspec(slots(4, gpu=1)), "fits", "elm[11-12]"),
    (jobspec(slots(5, gpu=1)), "rejected", "5 GPUs"),
    (jobspec(slots(1, core=5)), "unsatisfiable", "5 cores"),
    (jobspec(slots(1), "bacth"), "rejected", 'did you mean "batch"?'),
    (jobspec(slots(1), constraints={"hostlist": ["elm[13-14]"]}), "fits", "elm13"),
    (jobspec(slots(1), constraints={"properties": ["debug"]}), "unsatisfiable", "constraints"),
    (jobspec(slots({"min": 1, "max": 2, "operator": "+", "operand": 1})), "rejected", "range"),
    ({**jobspec(slots(1)), "version": 2}, "rejected", "only version 1"),
]
