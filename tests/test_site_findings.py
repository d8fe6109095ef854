"""The findings of a configuration: each one's edge, its place in the text, and what it says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rspec
from rspec._config.site import site_of

OAKS = '[[resource.config]]\nhosts = "oak[1-4]"\ncores = "0-3"\n'
BOOT = '[bootstrap]\ndefault_bind = "tcp://a:1"\ndefault_connect = "tcp://%h:1"\n'
CERT = BOOT + 'curve_cert = "c"\n'
BOOTSTRAP = {"curve_cert": "c", "default_bind": "tcp://eth0:1", "default_connect": "tcp://%h:1"}
QMANAGER = "[sched-fluxion-qmanager]\n"
POLICY = "[sched-fluxion-resource]\nmatch-policy = "
LONGEST_NAME = ".".join(["a" * 63] * 3 + ["a" * 61])


def findings(config):
    return rspec.validate_config(config)[""].findings


# Each text has one finding. It is where @ stands, and its rule and message start with the words given.
FAULTY = [
    ("@[accounting]", "config-empty: nothing was checked"),
    ("[queues]\n[@resources]", 'key-misspelt: Flux does not read "resources"; did you mean "resource"?'),
    ("[queues]\n[@policies]", 'key-misspelt: Flux does not read "policies"; did you mean "policy"?'),
    ('@exclude = "0"\n[resource]', 'key-misplaced: "exclude" has no effect here; it belongs under [resource]'),
    ('[policy]\n@cores = "0"', 'setting-unknown: "cores" is unknown here; it belongs under [[resource.config]]'),
    ('[policy]\n@hosts = "a"', 'setting-unknown: "hosts" is unknown; the choices are "jobspec"'),
    ('[queues.@"a\\u0000"]', "string-invalid: the string"),
    ("[queues.a]\nrequires = [@1]", 'type-invalid: each item of "requires" must be a string in quotes, not 1'),
    ("[resource]\nexclude = @{}", 'type-invalid: "exclude" must be a string in quotes, such as "login[1-2]", not a t'),
    ("[resource]\nconfig = @[]", 'value-invalid: "config" must be an array'),
    ("[bootstrap]\ndefault_port = @65536", "value-invalid"),
    ("[policy.limits.job-size.max]\nnnodes = @-2", "value-invalid"),
    ("[queues]\n[other]\nx = @1969-12-31T23:59:59Z", "toml-unsupported: Flux refuses a time before 1970"),
    ("[queues]\n[a.b.c.d.e.f.g.h.i.j.@k]", "toml-unsupported: Flux refuses a header with more than 10 parts"),
    ('[queues]\n[other]\n@"\udce9" = 1', "not-utf8"),
    ("[queues]\n\nx = @?", 'toml-syntax: this is not TOML: Invalid value, at "?"'),
    ('x = {a=1,}\ny = "' + '\\"' * 50 + "@", "toml-syntax"),
    ('x = {a=1,}\ny = """, }\\@', "toml-syntax"),
    ("a" + ".a" * 99 + "@.a = 1", "limit-nesting"),
    ("@a = " + "[" * 100 + "]" * 100, "limit-nesting"),
    ("[a" + ' . "a"' * 99 + " @.a]", "limit-nesting"),
    ('[resource]\n@path = "R"\n' + OAKS, "setting-ignored: Flux ignores resource.path"),
    ('[resource]\npath = @"absent"', 'file-unreadable: cannot read "absent": No such file or directory; a relative'),
    ('[resource]\npath = @"/absent"', 'file-unreadable: cannot read "/absent": No such file or directory; --path-map'),
    ('[resource]\nexclude = @"4"\n' + OAKS, "exclude-unknown: the instance does not have rank 4; its last rank is 3"),
    ('[resource]\nexclude = @"oak[5-6]"\n' + OAKS, "exclude-unknown: oak[5-6] are excluded but not in [resource]"),
    ('[resource]\nexclude = @"0-3"\n' + OAKS, "exclude-all"),
    ('[resource]\nexclude = @"a"\n' + CERT + 'hosts = [{host = "a,b"}]', "exclude-unknown: without resource.path"),
    ('[resource]\nexclude = @"2"\n' + CERT + 'hosts = [{host = "a,b"}]', "exclude-unknown: the instance does not"),
    ('[[resource.config]]\nhosts = @""\ncores = "0"', 'value-invalid: "hosts" must name at least one host'),
    ('[[resource.config]]\nhosts = @"a,a"\ncores = "0"', "entry-overlap: a host appears twice"),
    (OAKS + 'properties = ["a", @"b|c"]', "property-name"),
    (OAKS + '[[resource.config]]\nhosts = "oak[4-5]"\ncores = @"3-4"', "entry-overlap: an earlier entry already gives"),
    (OAKS + '[[resource.config]]\nhosts = @"oak[4-5]"', "host-empty: the entries give oak5 neither"),
    (OAKS + '[[resource.config]]\nhosts = @"oak[4-5]"\ngpus = "0"', "core-missing: the entries give oak5 GPUs"),
    (BOOT.replace("[", "[@", 1) + 'hosts = [{host = "a,b"}]', 'key-missing: "curve_cert" is missing'),
    (OAKS + CERT + '@hosts = [{host = "oak[1-3]"}]', "bootstrap-mismatch: oak4 is in [resource] but not in bootstrap"),
    (OAKS + CERT + 'hosts = [{host = @"oak[1-4],a,b"}]', "bootstrap-mismatch: a,b are in bootstrap.hosts but not in"),
    (
        '[[resource.config]]\nhosts = "a,b"\ncores = "0"\n[bootstrap]\n@hosts = []',
        "bootstrap-mismatch: [resource] has 2",
    ),
    (CERT + 'hosts = [{host = @"a_1"}]', 'bootstrap-invalid: "a_1" is not a valid host name'),
    (CERT + f'hosts = [{{host = @"{LONGEST_NAME}a"}}]', "bootstrap-invalid"),
    (CERT + f'hosts = [{{host = @"{"a" * 62}[9-10]"}}]', "bootstrap-invalid"),
    (CERT + 'hosts = [{host = "a"}, {host = "b", parent = @""}]', 'bootstrap-invalid: the parent "" is not in'),
    (CERT + 'hosts = [{host = "a"}, {host = "b", parent = @"c"}]', 'bootstrap-invalid: the parent "c" is not in'),
    ('[bootstrap]\ncurve_cert = "c"\n@hosts = [{host = "a,b", bind = "ipc://a"}]', 'bootstrap-invalid: set "connect"'),
    ('[queues.a]\nparent = @"a"', 'queue-virtual: the queue "a" is its own parent'),
    ('[queues.a]\n[queues.b]\nparent = "a"\n[queues.c]\nparent = @"b"', 'queue-virtual: the parent of "c", "b", is'),
    ('[queues.a]\n[queues.b]\nparent = @"z"', 'queue-undefined: the parent of "b", "z", is not in [queues]; the only'),
    ('[queues.a]\n[queues.b]\nparent = "a"\n@requires = []', "queue-virtual"),
    ('[queues.a]\n[queues.b]\nparent = "a"\npolicy.@scheduler = {}', "queue-virtual"),
    ('[queues.a]\n@hosts = "oak1"', "queue-hosts: Flux 0.88 refuses"),
    ('[queues.a]\n@hosts = "oak1"\nrequires = []', 'queue-hosts: the queue "a" has both'),
    ('[queues.a]\nrequires = [@"a b"]', 'property-name: "a b" has a space'),
    ('[queues.a]\nrequires = [@"^^a"]', "property-name"),
    ('[queues.a]\npolicy.jobspec.defaults.system.@queue = "a"', "setting-unknown: a queue's policy cannot set"),
    (
        '[policy.jobspec.defaults.system]\nqueue = @"a"',
        'queue-undefined: the default queue "a" is not in [queues]; there',
    ),
    ('[queues.@"a b"]', "queue-name"),
    (OAKS + "[queues.b]\n[queues.@a]", 'queue-overlap: the queues "b" and "a" both have oak[1-4]'),
    (
        OAKS + 'properties = ["batch"]\n[queues.a]\nrequires = @["bacth"]',
        'queue-empty: the queue "a" is empty: no host has the property "bacth"; did you mean "batch"?',
    ),
    (OAKS + 'properties = ["a"]\n[queues.a]\nrequires = @["^a"]', 'queue-empty: the queue "a" is empty: no host meets'),
    (
        OAKS + '[[resource.config]]\nhosts = "oak1"\nproperties = ["a"]\n[@queues.a]\nrequires = ["a"]',
        "host-unqueued: no queue has oak[2-4]",
    ),
    (
        "[policy.limits.job-size.min]\nnnodes = 2\n[queues.a.policy.limits.job-size.max]\nnnodes = @1",
        'policy-conflict: in the queue "a", a job needs at least 2 nodes, but may have at most 1',
    ),
    ("[policy.limits.job-size]\nmin.ngpus = @1\nmax.ngpus = 0", "policy-conflict: a job needs at least 1 GPU"),
    (
        OAKS + "[policy.limits.job-size]\nmin.nnodes = @5",
        "policy-conflict: a job needs at least 5 nodes, but the hosts",
    ),
    (POLICY + '@"lonodx"', 'value-invalid: "lonodx" is not a match policy; did you mean'),
    (
        CERT + 'hosts = [{host = "a", @parent = "b"}, {host = "b", parent = "a"}]\n[tbon]\ntopo = "kary:2"',
        "setting-ignored: Flux ignores each host's parent",
    ),
    (POLICY + '@"policy=mid"', "value-invalid: the option policy must be low or high"),
    (POLICY + '@"policy=low node_centric=true node_centric=false"', "value-invalid: the option node_centric is given"),
    (QMANAGER + "queue-params.@depth = 1", 'setting-ignored: Fluxion has no parameter "depth"'),
    (QMANAGER + 'queue-params = @"depth=1"', 'setting-ignored: Fluxion has no parameter "depth"'),
    (QMANAGER + 'queue-params = @"queue-depth"', 'value-invalid: "queue-depth" is not of the form NAME=VALUE'),
    (QMANAGER + 'queue-params = @"queue-depth=2147483648"', "value-invalid"),
    (QMANAGER + 'queue-policy = "hybrid"\npolicy-params = @"reservation-depth=x"', "setting-ignored"),
    (QMANAGER + 'queue-policy = "hybrid"\npolicy-params = @"reservation-depth=1x"', "setting-ignored"),
    (QMANAGER + 'queue-policy = "conservative"\npolicy-params = @"reservation-depth=0"', "setting-ignored"),
    (QMANAGER + 'queue-policy = "conservative"\npolicy-params = @"max-reservation-depth=0"', "value-invalid"),
    (QMANAGER + 'queue-policy-per-queue = @"a:easy"', 'queue-undefined: the queue "a" is not in [queues]'),
]
CLEAN = [
    "[other]\na = " + "[" * 98 + "]" * 98 + "\n[queues]",
    BOOT + 'hosts = [{host = "a"}]',
    '[bootstrap]\nhosts = [{host = "a"}]',
    '[[resource.config]]\nhosts = "a"\ncores = "0"\n[bootstrap]',
    CERT + f'default_port = 65535\nhosts = [{{host = "{LONGEST_NAME}"}}]',
    '[resource]\nexclude = "3"\n' + OAKS,
    OAKS + "[policy.limits.job-size]\nmin.nnodes = 4\nmax.nnodes = 4",
    QMANAGER + 'queue-params = "queue-depth=1, max-queue-depth=2147483647"',
    POLICY + '"policy=low node_centric=false"',
    "[queues]\n[other]\nx = 1970-01-01T00:00:00Z",
    "[queues]\n[a.b.c.d.e.f.g.h.i.j]\nx = [" + "1.5, " * 200 + "]",
    "a" + ".a" * 99 + f' = "{"." * 200}" # {"." * 200}\n[queues]',
]


def check_text(text, folder):
    path = folder / "flux.toml"
    path.write_bytes(text.encode("utf-8", "surrogateescape"))
    return rspec.validate_config(path)[str(path)].findings


@pytest.mark.parametrize(("text", "start"), FAULTY, ids=[start[:40] for _, start in FAULTY])
def test_one_fault(text, start, tmp_path):
    (finding,) = check_text(text.replace("@", ""), tmp_path)
    assert f"{finding.rule}: {finding.message}".startswith(start)
    lines = text.partition("@")[0].split("\n")
    assert (finding.line, finding.column) == (len(lines), len(lines[-1]) + 1)


@pytest.mark.parametrize("text", CLEAN, ids=range(len(CLEAN)))
def test_just_short_of_a_fault(text, tmp_path):
    assert check_text(text, tmp_path) == ()


@pytest.mark.parametrize(("duration", "seconds"), [("1d", 86400), ("1h", 3600), ("1m", 60), ("9s", 9), ("1000ms", 1)])
def test_units_of_time(duration, seconds):
    def conflicts(default, limit):
        policy = {"jobspec": {"defaults": {"system": {"duration": default}}}, "limits": {"duration": limit}}
        return len(findings({"policy": policy}))

    assert conflicts(duration, str(seconds)) == conflicts(str(seconds), duration) == 0
    assert conflicts(duration, f"{seconds - 0.5}") == conflicts(f"{seconds + 0.5}", duration) == 1


@pytest.mark.parametrize(
    ("policy", "gives_whole_nodes"),
    [("low", False), ("lonodex", True), ("policy=low node_exclusive=true", True), ("policy=low", False)],
)
def test_policies_that_give_whole_nodes(policy, gives_whole_nodes):
    scheduler = site_of({"sched-fluxion-resource": {"match-policy": policy}}).scheduler
    assert scheduler.gives_whole_nodes == gives_whole_nodes


@given(st.lists(st.integers(0, 6), min_size=6, max_size=6))
def test_a_parent_is_faulty_exactly_when_it_closes_a_cycle(parents):
    parent_of = dict(enumerate(parents, 1))

    def ancestors(host):
        for _ in parents:
            host = parent_of.get(host)
            yield host

    hosts = [{"host": "oak0"}]
    for host, parent in parent_of.items():
        hosts += [{"host": f"oak{host}", "parent": f"oak{parent}"}]
    found = findings({"bootstrap": {**BOOTSTRAP, "hosts": hosts}})
    assert bool(found) == any(host in ancestors(host) for host in parent_of)


@given(st.lists(st.tuples(st.sets(st.integers(0, 7), min_size=1), st.integers(0, 3)), min_size=1, max_size=9))
def test_an_entry_overlaps_exactly_when_an_earlier_one_gives_the_same_core(entries):
    tables = [{"hosts": ",".join(f"oak{host}" for host in hosts), "cores": f"[{core}]"} for hosts, core in entries]
    wanted = [
        f"/resource/config/{index}/cores"
        for index, (hosts, core) in enumerate(entries)
        if any(hosts & earlier and core == other for earlier, other in entries[:index])
    ]
    assert [finding.pointer for finding in findings({"resource": {"config": tables}})] == wanted


def test_every_finding_that_is_shown_has_its_hint():
    queues = {"batch": {}, **{f"q{number}": {"parent": "bacth"} for number in range(101)}}
    report = rspec.validate_config({"queues": queues})[""]
    assert report.omitted == {"queue-undefined": 1}
    assert all(finding.message.endswith('did you mean "batch"?') for finding in report.findings)
