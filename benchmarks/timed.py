"""Time one piece of work once, and print the seconds: `timed.py rspec|flux|json WORK FOLDER`.

Each runs in a new process, so no cache is warm. Reading files and importing the library are not timed.
"""

import json
import sys
import time
from pathlib import Path


def with_rspec(work, read):
    import rspec

    def reload(inventory, lines):
        state = rspec.recover(map(json.loads, lines), inventory=rspec.loads(inventory))
        assert not state.problems
        assert sum(map(len, state.queues.values())) == len(lines)

    if work.startswith("validate-"):
        text = read(work.removeprefix("validate-") + ".json")
        return lambda: rspec.validate(text)
    if work == "networkx":
        import networkx  # noqa: F401

        text = read("graph.json")
        return lambda: rspec.loads(text).graph.number_of_edges()
    if work == "round-trip":
        text = read("graph.json")
        return lambda: rspec.dumps(rspec.loads(text))
    if work in ("allocate", "release"):
        inventory = rspec.loads(read("graph.json"))
        node = rspec.build(inventory.nodelist[5], "0-95", "0-3", ranks=[5])
        return lambda: inventory.allocate(node, exclusive=True) if work == "allocate" else inventory.release("5")
    return common(work, read, rspec.loads, lambda R: rspec.dumps(R.normalize()), reload)


def with_flux(work, read):
    from flux.resource import ResourceSet
    from flux.resource.ResourcePool import ResourcePool

    def reload(inventory, lines):
        pool = ResourcePool(inventory)
        for job in map(json.loads, lines):
            pool.register_alloc(job["id"], ResourcePool(job["R"]))

    return common(work, read, ResourceSet, ResourceSet.encode, reload)


def with_json(_, read):
    text = read("graph.json")
    return lambda: json.loads(text)


def common(work, read, load, write, reload):
    lines = read("jobs.jsonl").splitlines()
    if work == "small":
        texts = [json.dumps(json.loads(line)["R"]) for line in lines[:2000]]
        return lambda: [write(load(text)) for text in texts]
    if work == "set-operations":
        left, right = load(read("fragmented.json")), load(read("fragmented2.json"))
        return lambda: (write(left | right), write(left - right))
    if work == "reload":
        inventory = read("inventory.json")
        return lambda: reload(inventory, lines)
    text = read(f"{work}.json")
    write(load(read("small.json")))
    return lambda: write(load(text))


if __name__ == "__main__":
    side, work, folder = sys.argv[1:]
    prepare = {"rspec": with_rspec, "flux": with_flux, "json": with_json}[side]
    run = prepare(work, lambda name: Path(folder, name).read_text())
    start = time.perf_counter()
    run()
    print(time.perf_counter() - start)
