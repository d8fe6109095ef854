"""Placement, `earliest_start` and reservations, held to a model that counts free cores and tries every second."""

import math
import pickle
from collections import ChainMap
from typing import NamedTuple, Optional
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule
from pool_support import atoms, in_racks, jobspec

import rspec
from rspec._pool.matching import Matcher

CORES = 4
# The ranks of the last two racks interleave.
RACKS = [{0, 1, 2}, {3, 5}, {4, 6}]
RANKS = set().union(*RACKS)
INVENTORY = in_racks(RACKS, CORES)
# No job or reservation with a limit lasts until then.
HORIZON = 80


class Ask(NamedTuple):
    unit: str
    count: int
    cores: int
    duration: int
    within: Optional[set]
    together: Optional[str]

    def jobspec(self):
        if self.unit == "slot":
            return jobspec(slots=self.count, cores=self.cores, duration=self.duration)
        return jobspec(self.count, cores=self.cores, exclusive=self.unit == "whole", duration=self.duration)

    def room(self, free_cores):
        if self.unit == "slot":
            return free_cores // self.cores
        return int(free_cores >= (CORES if self.unit == "whole" else self.cores))

    def places(self, free):
        """The sets of ranks that have room, given the free cores of each rank that may be used."""
        groups = {None: [RANKS], "rack": RACKS, "node": [{rank} for rank in RANKS]}[self.together]
        allowed = free.keys() & (RANKS if self.within is None else self.within)
        with_room = [{rank for rank in group & allowed if self.room(free[rank])} for group in groups]
        return [ranks for ranks in with_room if sum(self.room(free[rank]) for rank in ranks) >= self.count]


ranks = st.sampled_from(sorted(RANKS))
times = st.integers(0, 20)
asks = st.builds(
    Ask,
    unit=st.sampled_from(["whole", "whole", "node", "slot"]),
    count=st.sampled_from([1, 2, 2, 3, 5]),
    cores=st.integers(1, 3),
    duration=st.sampled_from([1, 3, 5, 8, 13, 20, 0]),
    within=st.one_of(st.none(), st.none(), st.sets(ranks, min_size=3)),
    together=st.sampled_from([None, None, None, "rack", "rack", "node"]),
)


class Timetable(RuleBasedStateMachine):
    @initialize(expiration=st.sampled_from([None, None, None, 25]), first=st.lists(asks, min_size=2, max_size=5))
    def start(self, expiration, first):
        self.pool = rspec.Pool(INVENTORY)
        self.pool.expiration, self.latest = expiration, expiration or math.inf
        self.now, self.last_id = 0, 0
        self.held, self.ends, self.reservations, self.down, self.cores_down = {}, {}, {}, set(), set()
        for ask in first:
            self.allocate(ask, [])

    def end_of(self, ask, start):
        return min(start + (ask.duration or math.inf), self.latest)

    def free(self, ask, start, jobs):
        """The cores of each usable rank that these jobs leave, or none at all if that cannot give a whole node."""
        end = self.end_of(ask, start)
        reserved = [ranks for ranks, low, high in self.reservations.values() if low < end and start < high]
        taken = set().union(*(self.held[job] for job in jobs))
        free = {}
        for rank in RANKS.difference(self.down, *reserved) if start < self.latest else ():
            cores = {(rank, "core", core) for core in range(CORES)}
            up = len(cores - taken - self.cores_down)
            free[rank] = up if ask.unit != "whole" else CORES * (cores.isdisjoint(taken) and up >= ask.cores)
        return free

    @rule(ask=asks, order=st.lists(ranks, max_size=4))
    def allocate(self, ask, order):
        self.look_ahead(ask)
        self.last_id += 1
        options = {"now": self.now, "within": ask.within, "together": ask.together, "order": order}
        free = self.free(ask, self.now, self.held)
        places = ask.places(free)
        assert self.pool.fits(ask.jobspec(), **options) == bool(places)
        if not places:
            can_wait = self.now < self.latest and ask.places(dict.fromkeys(RANKS, CORES))
            with pytest.raises(rspec.Busy if can_wait else rspec.Unsatisfiable) as raised:
                self.pool.allocate(self.last_id, ask.jobspec(), **options)
            if can_wait:
                found = max(count for count in range(ask.count) if ask._replace(count=count).places(free))
                assert (raised.value.needed, raised.value.found) == (ask.count, found)
            return
        R = self.pool.allocate(self.last_id, ask.jobspec(), scheduling=False, **options)
        best_first = [*order, *sorted(RANKS)].index
        expected, left = set(), ask.count
        for rank in sorted(min(places, key=lambda ranks: min(map(best_first, ranks))), key=best_first):
            if left > 0:
                expected.add(rank)
                left -= ask.room(free[rank])
        assert set(R.ranks) == expected
        self.held[self.last_id], self.ends[self.last_id] = atoms(R), self.end_of(ask, self.now)

    @rule(ask=asks)
    def look_ahead(self, ask):
        options = {"now": self.now, "within": ask.within, "together": ask.together}
        if not ask.places(dict.fromkeys(RANKS, CORES)):
            with pytest.raises(rspec.Unsatisfiable):
                self.pool.earliest_start(ask.jobspec(), **options)
            return

        def fits_at(start):
            return ask.places(self.free(ask, start, [job for job in self.held if self.ends[job] > start]))

        assert self.pool.earliest_start(ask.jobspec(), **options) == next(
            filter(fits_at, range(self.now, HORIZON)), None
        )

    @rule(name=st.sampled_from("abc"), where=st.sets(ranks, min_size=1), wait=times, length=st.integers(1, 15))
    def reserve(self, name, where, wait, length):
        self.reservations[name] = (where, self.now + wait, self.now + wait + length)
        self.pool.reserve(name, *self.reservations[name])

    @precondition(lambda self: self.reservations)
    @rule()
    def unreserve(self):
        self.pool.unreserve(self.reservations.popitem()[0])

    @precondition(lambda self: self.held)
    @rule(data=st.data(), length=times)
    def set_expiration(self, data, length):
        job = data.draw(st.sampled_from(sorted(self.held)))
        self.pool.set_expiration(job, length and self.now + length)
        self.ends[job] = self.now + length if length else math.inf

    @precondition(lambda self: self.held)
    @rule(data=st.data(), rank=st.none() | ranks)
    def release(self, data, rank):
        job = data.draw(st.sampled_from(sorted(self.held)))
        self.pool.release(job, None if rank is None else [rank])
        self.held[job] = {atom for atom in self.held[job] if rank not in (None, atom[0])}
        if not self.held[job]:
            del self.held[job]

    @rule(rank=ranks, cores=st.sampled_from(["0", "0-3"]), end=times)
    def adopt_a_job_that_may_overlap(self, rank, cores, end):
        self.last_id += 1
        R = rspec.build(f"oak{rank}", cores, ranks=[rank], expiration=end)
        self.pool.adopt({"id": self.last_id, "R": R})
        self.held[self.last_id], self.ends[self.last_id] = atoms(R), end or math.inf

    @rule(rank=ranks, core=st.none() | st.integers(0, 1))
    def mark(self, rank, core):
        rack = next(number for number, members in enumerate(RACKS) if rank in members)
        path = f"/cluster0/rack{rack}/oak{rank}" + ("" if core is None else f"/core{core}")
        marked, thing = (self.down, rank) if core is None else (self.cores_down, (rank, "core", core))
        (self.pool.mark_up if thing in marked else self.pool.mark_down)(path=path)
        marked ^= {thing}

    @precondition(lambda self: self.now < 30)
    @rule(seconds=st.integers(1, 9))
    def wait(self, seconds):
        self.now += seconds

    @rule(duplicate=st.sampled_from([rspec.Pool.copy, lambda pool: pickle.loads(pickle.dumps(pool))]))
    def go_on_with_a_copy(self, duplicate):
        self.pool = duplicate(self.pool)


TestTimetable = Timetable.TestCase
TestTimetable.settings = settings(stateful_step_count=25, max_examples=settings().max_examples // 2)


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=8), st.randoms(use_true_random=False), st.integers(1, 6))
def test_the_rack_is_the_first_in_order_that_has_enough_nodes(sizes, random, count):
    every = list(range(sum(sizes)))
    racks = [set(every[sum(sizes[:index]) :][:size]) for index, size in enumerate(sizes)]
    pool = rspec.Pool(in_racks(racks, 1))
    up = {rank for rank in every if random.random() < 0.7}
    order = random.sample(every, len(every))
    enough = [rack & up for rack in racks if len(rack & up) >= count]
    wanted, options = jobspec(count, exclusive=True), {"within": up, "together": "rack", "order": order}

    assert pool.fits(wanted, **options) == bool(enough)
    if enough:
        best = min(enough, key=lambda rack: min(map(order.index, rack)))
        assert set(pool.allocate(1, wanted, **options).ranks) == set(sorted(best, key=order.index)[:count])


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(st.lists(st.integers(0, 7), min_size=1, max_size=6), min_size=2, max_size=6), st.integers(1, 20))
def test_the_rack_is_the_first_that_has_enough_cores_and_no_other_is_searched(free_cores, slots):
    every = iter(range(sum(map(len, free_cores))))
    racks = [{next(every): cores for cores in rack} for rack in free_cores]
    pool = rspec.Pool(in_racks(racks, 8))
    for rank, cores in ChainMap(*racks).items():
        pool.allocate(rank, jobspec(cores=8 - cores), within=[rank], scheduling=False)
    enough = [rack for rack in racks if sum(rack.values()) >= slots]

    with mock.patch.object(Matcher, "fits", autospec=True, side_effect=Matcher.fits) as search:
        assert pool.fits(jobspec(slots=slots), together="rack") == bool(enough)
    assert search.call_count == bool(enough)
    if enough:
        assert set(pool.allocate(99, jobspec(slots=slots), together="rack").ranks) <= enough[0].keys()


@given(st.lists(st.integers(0, 110), max_size=120), st.lists(st.integers(1, 40), max_size=6))
def test_a_long_order_is_followed_and_then_the_policy(order, counts):
    pool = rspec.Pool(rspec.build("oak[0-99]", "0-1"))
    left = [rank for rank in dict.fromkeys([*order, *range(100)]) if rank < 100]
    for job, count in enumerate(counts):
        if count <= len(left):
            wanted = jobspec(count, exclusive=True) if job % 2 else jobspec(slots=2 * count)
            assert set(pool.allocate(job, wanted, order=order).ranks) == set(left[:count])
            del left[:count]
