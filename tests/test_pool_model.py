"""The pool, held to a model of plain sets through any sequence of calls."""

import pickle
from collections import Counter
from typing import NamedTuple

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from pool_support import atoms, jobspec, site, vertices

import rspec

CONFIG = {
    "resource": {"exclude": "0"},
    "queues": {"batch": {"requires": ["batch"]}, "fast": {"parent": "batch"}, "all": {}},
}
RANKS = range(6)
MEMBERS = {"batch": {1, 2, 4}, "fast": {1, 2, 4}, "all": {1, 2, 3, 4, 5}}
CONSTRAINTS = [
    (None, set(RANKS)),
    ({"ranks": ["2-5"]}, {2, 3, 4, 5}),
    ({"not": [{"hostlist": ["oak2"]}]}, {1, 3, 4, 5}),
]
SSD = 100


class Site(NamedTuple):
    inventory: rspec.Document
    has_sockets: bool = False
    # The ranks that can use each SSD, by its path.
    ssds: dict = {}  # noqa: RUF012


def with_ssds(inventory, **facts):
    nodes = {path: int(path[-1]) for path in vertices(inventory, "node")}
    users = {
        ssd: {rank for path, rank in nodes.items() if f"{path}/".startswith(ssd[:-4])}
        for ssd in vertices(inventory, "ssd")
    }
    return Site(inventory, ssds=users, **facts)


SITES = [
    Site(rspec.build("oak[0-2]", "0-5") | rspec.build("oak[4-5]", "1,3-5", "0-1", ranks="4-5")),
    with_ssds(site(6, racks=2, sockets=2, cores=6, ssds=[SSD, SSD]), has_sockets=True),
    with_ssds(site(6, racks=2, rack_ssds=[SSD] * 3)),
]


class Ask(NamedTuple):
    nodes: int
    slots: int
    cores: int
    gpus: int
    ssds: int
    exclusive: bool


asks = st.builds(
    Ask,
    nodes=st.sampled_from([0, 0, 1, 2, 3]),
    slots=st.sampled_from([1, 1, 2, 5]),
    cores=st.integers(1, 4),
    gpus=st.sampled_from([0, 0, 1]),
    ssds=st.sampled_from([0, 0, 1]),
    exclusive=st.sampled_from([False, False, True]),
).map(lambda ask: ask._replace(exclusive=ask.exclusive and ask.nodes > 0))
some_ranks = st.sets(st.sampled_from(RANKS), max_size=2)


def slots_in(things, ask):
    kinds = Counter(kind for _, kind, _ in things)
    return min(kinds["core"] // ask.cores, kinds["gpu"] // ask.gpus if ask.gpus else 99)


def on(things, rank):
    return {thing for thing in things if thing[0] == rank}


def by_socket(things):
    return [{(r, kind, i) for r, kind, i in things if (i // 3 if kind == "core" else i) == n} for n in (0, 1)]


class Scheduler(RuleBasedStateMachine):
    @initialize(where=st.sampled_from(SITES), policy=st.sampled_from(["first", "pack", "spread"]))
    def start(self, where, policy):
        self.site, self.policy = where, policy
        self.inventory = where.inventory.replace(properties={"batch": "0-2,4"})
        self.whole = {atom for atom in atoms(self.inventory) if atom[0]}
        self.pool = rspec.Pool(self.inventory, CONFIG, policy)
        self.records, self.held, self.ssds = {}, {}, {}
        self.down, self.removed, self.last_id = set(), set(), 0

    def free(self):
        return {atom for atom in self.whole.difference(*self.held.values()) if atom[0] not in self.removed}

    def free_ssds(self):
        return set(self.site.ssds).difference(*self.ssds.values())

    def fits(self, ask, ranks, free, ssds):
        room = {rank: slots_in(on(free, rank), ask) for rank in ranks}
        if ask.exclusive:
            room = {rank: slots for rank, slots in room.items() if on(free, rank) == on(self.whole, rank)}
        units = {rank: slots >= ask.slots if ask.nodes else slots for rank, slots in room.items()}
        total = sum(units.values())
        if ask.ssds:
            each = ask.slots if ask.nodes else 1
            stores = Counter(frozenset(self.site.ssds[ssd]) for ssd in ssds)
            total = sum(min(count // each, sum(units.get(r, 0) for r in users)) for users, count in stores.items())
        return total >= (ask.nodes or ask.slots)

    @rule(ask=asks, queue=st.sampled_from(list(MEMBERS)), constraint=st.sampled_from(CONSTRAINTS))
    def allocate(self, ask, queue, constraint):
        wanted = jobspec(*ask[:4], ssd=ask.ssds * SSD, exclusive=ask.exclusive, queue=queue, constraints=constraint[0])
        eligible = MEMBERS[queue] & constraint[1] - self.removed
        free, self.last_id = self.free(), self.last_id + 1
        if not self.fits(ask, eligible, self.whole, self.site.ssds):
            for call in (lambda: self.pool.check(wanted), lambda: self.pool.allocate(self.last_id, wanted)):
                with pytest.raises(rspec.Unsatisfiable):
                    call()
            return
        self.pool.check(wanted)
        if not self.fits(ask, eligible - self.down, free, self.free_ssds()):
            with pytest.raises(rspec.Busy):
                self.pool.allocate(self.last_id, wanted)
            return
        R = self.pool.allocate(self.last_id, wanted, now=1000)
        got, ssds, slots = atoms(R), set(vertices(R, "ssd")), ask.slots * (ask.nodes or 1)
        assert got <= free
        assert set(R.ranks) <= eligible - self.down
        assert ssds <= self.free_ssds()
        assert all(self.site.ssds[ssd] & set(R.ranks) for ssd in ssds)
        assert (R.queue, R.nslots, R.starttime, R.expiration) == (queue, slots, 1000, 1060)
        assert R.nnodes == (ask.nodes or R.nnodes)
        assert not rspec.validate(R.to_dict(), role="job").findings
        if ask.exclusive:
            assert got == {atom for atom in self.whole if atom[0] in R.ranks}
            assert len(ssds) >= slots * ask.ssds
        else:
            assert (R.ncores, R.ngpus, len(ssds)) == (slots * ask.cores, slots * ask.gpus, slots * ask.ssds)
            assert sum(slots_in(on(got, rank), ask) for rank in R.ranks) == slots
            assert not ask.nodes or all(slots_in(on(got, rank), ask) == ask.slots for rank in R.ranks)
            if not ask.ssds:
                self.check_choice(ask, got, {atom for atom in free if atom[0] in eligible - self.down})
        self.keep(self.last_id, R)

    def check_choice(self, ask, got, free):
        def local_slots(things):
            return sum(slots_in(on(socket, rank), ask) for socket in by_socket(things) for rank in RANKS)

        def size(rank):
            return [sum(atom[1] == kind for atom in on(free, rank)) for kind in ("core", "gpu")]

        if self.site.has_sockets:
            if ask.nodes:
                local = [sum(local_slots(on(things, rank)) >= ask.slots for rank in RANKS) for things in (got, free)]
            else:
                local = [local_slots(got), local_slots(free)]
            assert local[0] == min(ask.nodes or ask.slots, local[1])
            return
        order = {"first": lambda _: 0, "pack": size, "spread": lambda rank: [-number for number in size(rank)]}
        fitting = [rank for rank in RANKS if slots_in(on(free, rank), ask) >= (ask.slots if ask.nodes else 1)]
        ranks = {atom[0] for atom in got}
        assert ranks == set(sorted(fitting, key=order[self.policy])[: len(ranks)])

    def keep(self, job, R):
        self.records[job] = {"id": job, "R": rspec.dumps(R), "free": ""}
        self.held[job], self.ssds[job] = atoms(R), set(vertices(R, "ssd"))

    @rule(ask=asks)
    def adopt_a_job_that_may_overlap(self, ask):
        try:
            R = rspec.Pool(self.inventory, CONFIG).allocate(1, jobspec(*ask[:4], ssd=ask.ssds * SSD, queue="all"))
        except rspec.Unsatisfiable:
            return
        self.last_id += 1
        self.keep(self.last_id, R)
        assert self.pool.adopt(self.records[self.last_id]).placed

    @precondition(lambda self: self.held)
    @rule(data=st.data(), ranks=st.none() | some_ranks)
    def release(self, data, ranks):
        job = data.draw(st.sampled_from(sorted(self.held)))
        self.pool.release(job, ranks)
        ranks = set(RANKS) if ranks is None else ranks
        self.held[job] = {atom for atom in self.held[job] if atom[0] not in ranks}
        self.ssds[job] = {ssd for ssd in self.ssds[job] if "oak" not in ssd or not self.site.ssds[ssd] <= ranks}
        self.records[job]["free"] = str(rspec.IdSet(self.records[job]["free"]) | ranks)
        if not self.held[job]:
            del self.held[job], self.ssds[job], self.records[job]

    @rule(ranks=some_ranks, up=st.booleans())
    def mark(self, ranks, up):
        (self.pool.mark_up if up else self.pool.mark_down)(ranks)
        self.down = self.down - ranks if up else self.down | ranks

    @precondition(lambda self: not self.removed and len(self.held) > 2)
    @rule(rank=st.sampled_from(RANKS))
    def remove(self, rank):
        self.pool.remove([rank])
        self.removed.add(rank)

    @rule()
    def go_on_with_a_copy_and_spoil_the_original(self):
        original, self.pool = self.pool, self.pool.copy()
        for job in original.jobs:
            original.release(job)
        original.mark_down(RANKS)
        assert atoms(original.free) == {atom for atom in self.whole if atom[0] not in self.removed}

    @rule()
    def go_on_from_a_pickle(self):
        state, self.pool = self.pool.state(), pickle.loads(pickle.dumps(self.pool))
        assert self.pool.state() == state

    @rule()
    def reload(self):
        self.pool = rspec.Pool(self.inventory, CONFIG, self.policy)
        assert all(self.pool.adopt(record).placed for record in self.records.values())
        self.pool.mark_down(self.down)
        self.pool.remove(self.removed)

    @invariant()
    def agrees_with_the_model(self):
        state = self.pool.state()
        assert atoms(self.pool.free) == atoms(state.free) == self.free()
        assert atoms(state.free_by_queue["batch"]) == {atom for atom in self.free() if atom[0] in MEMBERS["batch"]}
        assert atoms(self.pool.allocated) == set().union(*self.held.values())
        assert {job: atoms(held.R) for job, held in self.pool.jobs.items()} == self.held
        assert set(self.pool.down) == self.down & set(self.inventory.ranks) - self.removed
        assert {problem.kind for problem in state.problems} <= {"overlap"}


TestScheduler = Scheduler.TestCase
TestScheduler.settings = settings(max_examples=settings.default.max_examples // 2, stateful_step_count=30)
