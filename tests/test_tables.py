"""Every table of Flux's configuration: what Flux refuses, what it ignores, and the rules that span tables."""

import copy

import pytest
from support import ROOT, plain

import rspec
from rspec._config import keys, strays
from rspec._config.overlay import inner_ranks
from rspec._ids import ranges

OAKS = '[[resource.config]]\nhosts = "oak[1-4]"\ncores = "0-3"\n'
FAST = OAKS + '[[resource.config]]\nhosts = "oak4"\nproperties = ["f"]\n'
FAST += '[queues]\nfast.requires = ["f"]\nslow.requires = ["^f"]\n'
PERILOG = '[job-manager]\nplugins = [{load = "perilog.so"}]\n'
TREE = '[bootstrap]\ncurve_cert = "c"\nhosts = [{host = "a0", bind = "ipc://a", connect = "ipc://a"},'
TREE += ' {host = "a[1-3]"}]\n'
MOST = "[policy.limits.job-size.max]\n"


def check(text, folder, **versions):
    path = folder / "flux.toml"
    path.write_text(text)
    return rspec.validate_config(path, **versions)[str(path)]


# Each text has one finding. It is where @ stands, and its severity, rule and message start with the words given.
FAULTY = [
    ("[access]\n@allow-guest-users = true", 'error setting-unknown: "allow-guest-users" is unknown; did you mean'),
    ("[access.roles.@operator]", "error setting-unknown"),
    ('[tbon]\n@interface_hint = "lo"', 'warning key-misspelt: Flux does not read "interface_hint"; did you mean'),
    ("[tbon]\n@fanout = 2", 'warning setting-ignored: "fanout" has no effect: it is a broker attribute'),
    ("[@broker]\nquorum = 1\n[queues]", 'warning setting-ignored: "broker" has no effect'),
    ('@statedir = "/var"\n[queues]', 'warning setting-ignored: Flux does not read "statedir"'),
    ("[job-manager]\n@purge = true", 'warning setting-ignored: Flux does not read "purge"'),
    ("[job-manager.@prologue]", "warning key-misspelt"),
    ("[@housekeeping]\n[queues]", 'warning key-misplaced: "housekeeping" has no effect here; it belongs under [job-m'),
    ('[kvs]\n@period = "1m"', 'warning setting-ignored: Flux does not read "period"; the choices are "checkpoint-'),
    ("[queues.a]\n@priority = 1", 'error setting-unknown: "priority" is unknown; the choices'),
    ('[kvs]\ngc-threshold = @"1"', "warning setting-ignored"),
    ("[[@sched-fluxion-qmanager]]", "warning setting-ignored"),
    ("[systemd]\nsdbus-debug = @1", "warning setting-ignored"),
    ("[systemd]\nenable = false\nsdbus-debug = @1", "error type-invalid"),
    ('[exec]\nservice = "sdexec"\n[systemd]\nenable = @false', "warning setting-misread"),
    ('[exec]\nkill-timeout = @"0.0s"', "error value-invalid"),
    ('[exec]\nkill-signal = @"0"', "error value-invalid"),
    ("[exec]\nmax-start-delay-percent = @true", 'error type-invalid: "max-start-delay-percent" must be a number'),
    ("[exec]\nmax-kill-count = @4294967297", "warning number-too-large: Flux keeps only 32 bits"),
    ("[exec]\nmax-kill-count = @4294967296", "error value-invalid: Flux keeps only 32 bits"),
    ('[policy.limits]\nduration = @"1e999d"', "error value-invalid"),
    ('[ingest]\nbuffer-size = @"2G"', "error value-invalid"),
    ('[ingest]\nbuffer-size = @"10"', "warning ingest-blocked"),
    ("[tbon]\nchild_rcvhwm = @1", "error value-invalid"),
    ('[tbon]\ntorpid_min = @"30s"', 'error setting-conflict: torpid_max, "30s", must be longer'),
    ('[heartbeat]\nperiod = @"151s"', 'error setting-conflict: the timeout "5m" must be at least twice'),
    ('[heartbeat]\nperiod = "1h"\ntimeout = @"x"', "error value-invalid"),
    ('[exec]\nservice = @"sdexec"', 'error setting-conflict: "sdexec" needs enable'),
    ('[exec]\n@sdexec-properties.MemoryMax = "9%"', "warning setting-ignored"),
    ("[job-manager.@housekeeping]", 'error key-missing: "command" is missing'),
    (PERILOG + "[job-manager.@epilog]", 'error key-missing: "command" is missing'),
    (PERILOG + 'perilog.log-ignore = ["[[:alpha:](]", @"*.log"]', "error value-invalid"),
    (PERILOG.replace("}", '}, {remove = "all"}') + "[job-manager.@prolog]", "warning plugin-missing: the prolog never"),
    (PERILOG.replace("}", '}, {load = @"perilog.so"}'), "error value-invalid"),
    ('[job-manager]\nplugins = [{load = @"perilog"}]', "error value-invalid: Flux has no plugin"),
    ('[job-manager]\nplugins = [{load = @"perilog.o"}]', "error value-invalid: Flux has no plugin"),
    ('[job-manager]\nplugins = [{remove = @"*.so"}]', "error value-invalid: Flux cannot remove"),
    ("[job-manager]\nplugins = [{@conf = {}}]", "warning setting-ignored"),
    ('[ingest.validator]\nplugins = [@"jobspec,"]', "error value-invalid"),
    ("[sched-fluxion-resource]\nprune-filters = @1", "error type-invalid"),
    ("[ingest.validator]\nplugins = @[]", "error value-invalid: with no plugins"),
    ('[ingest.validator]\nplugins = [@"feasability"]', "error value-invalid: Flux has no validator plugin"),
    ('[ingest.validator]\nargs = [@"--require-instance-minnodes=2"]', "error value-invalid: none of the validator's"),
    ("[ingest.validator.@require-instance]\nminnodes = 2", "warning plugin-missing"),
    (FAST + "[ingest.frobnicator]\ndisable = @true", "warning queue-unconstrained"),
    (
        '[policy.jobspec.defaults.system]\nduration = "1h"\n[ingest.frobnicator]\nplugins = @["constraints"]',
        'warning plugin-missing: without the plugin "defaults"',
    ),
    ("[queues.a.policy.@access]", 'warning setting-ignored: "access" has no effect: Flux does not enforce it'),
    (OAKS + MOST + "nnodes = @2\nncores = 9", "warning limit-bypassed: a job that asks only for cores"),
    (OAKS.replace('"0-3"', '@"48"'), 'warning id-as-count: "48" is one core, the one with the id 48; for 48 cores, wr'),
    (OAKS + 'gpus = @"1"', 'warning id-as-count: "1" is one GPU'),
    (OAKS.replace('"oak[1-4]"', '@"oak[01-07],oak[8-12]"'), "warning host-padding: oak8 has fewer digits"),
    (OAKS.replace('"oak[1-4]"', '@"oak[8-012]"'), "warning host-padding: the range 8-012"),
    (OAKS.replace('"oak[1-4]"', '@"oak[1-2000000]"'), "error hostlist-too-wide: Flux refuses a range"),
    ("[@fake-resources]", 'error key-missing: "nnodes" is missing'),
    ("[@fake-resources]\nnnodes = 2\n" + OAKS, "warning setting-ignored: Flux ignores [fake-resources]"),
    ('[fake-resources]\nnnodes = 2\nhwloc-xml-path = @"absent"', "error file-unreadable"),
    (f"[fake-resources]\nnnodes = 2\nhwloc-xml-path = @'{__file__}'", "error value-invalid: this is not XML"),
    ('[fake-resources]\nnnodes = 2\n[resource]\nexclude = @"fake2"', "error exclude-unknown"),
]
CLEAN = [
    '[exec]\nkill-signal = "9"\nterm-signal = "USR1"\nshell-exit-timeout = "none"\nmax-start-delay-percent = 2.5',
    '[exec]\nservice = "sdexec"\nsdexec-properties.MemoryMax = "9%"\n[systemd]\nenable = true',
    '[exec]\nimp = "imp"\n' + PERILOG + "[job-manager.prolog]\n[job-manager.housekeeping]",
    '[job-manager]\nplugins = [{remove = "all"}, {load = "mf_priority.so"}, {remove = ".history"}]',
    '[heartbeat]\nperiod = "1h"\ntimeout = "infinity"\n[tbon]\ntorpid_min = "1h"\ntorpid_max = "0"',
    '[heartbeat]\nperiod = "150s"',
    '[ingest.validator]\nplugins = ["jobspec,feasibility", "/etc/site.py"]\nargs = ["--site=1"]',
    FAST + '[ingest.frobnicator]\nplugins = ["constraints"]',
    OAKS + 'properties = ["f"]\n[queues.a]\nrequires = ["f"]\n[ingest.frobnicator]\nplugins = ["defaults"]',
    OAKS + MOST + "nnodes = 2\nncores = 8",
    OAKS + MOST + "nnodes = 4",
    OAKS + 'gpus = "0"\n[[resource.config]]\nhosts = "oak1"\ncores = "4"\ngpus = "1"',
    OAKS + 'gpus = "[1]"',
    OAKS.replace("oak[1-4]", "oak[08-99],oak100,elm1"),
    TREE + '[tbon]\ntopo = "kary:3"',
    '[fake-resources]\nnnodes = 2\namend-r = "a.py"\n[queues.a]\nrequires = ["added"]',
]


@pytest.mark.parametrize(("text", "start"), FAULTY, ids=[f"{index} {row[1][:30]}" for index, row in enumerate(FAULTY)])
def test_one_fault(text, start, tmp_path):
    (finding,) = check(text.replace("@", ""), tmp_path).findings
    assert f"{finding.severity} {finding.rule}: {finding.message}".startswith(start)
    assert finding.line == text.partition("@")[0].count("\n") + 1


@pytest.mark.parametrize("text", CLEAN, ids=range(len(CLEAN)))
def test_just_short_of_a_fault(text, tmp_path):
    assert check(text, tmp_path).findings == ()


def test_other_tables_are_named_and_are_no_fault(tmp_path):
    report = check("[accounting]\nx = 1\n[[job-manager.quota]]\n[ingest.validator.site]\nx = 1", tmp_path)
    assert (report.findings, set(report.unchecked)) == (
        (),
        {"accounting", "job-manager.quota", "ingest.validator.site"},
    )


def test_they_are_named_beside_a_finding_too(tmp_path):
    assert check("[accounting]\n[kvs]\nx = 1", tmp_path).unchecked == ("accounting",)


@pytest.mark.parametrize(
    ("text", "release", "severities"),
    [
        ("[heartbeat]\nperod = 1", "0.71", ["warning"]),
        ("[access]\nprivate-mode = true", "0.86", ["error"]),
        ("[access]\nprivate-mode = true", "0.87", []),
        ("[exec]\nservice-override = true", "0.87", []),
        ("[exec]\nservice-override = true", "0.88", ["warning"]),
        ('[bootstrap]\nport = 1\nhosts = [{host = "n_1"}]', "0.80", ["warning"]),
        ('[bootstrap]\nport = 1\nhosts = [{host = "n_1"}]', "0.81", ["error", "error"]),
        (PERILOG + 'epilog = {command = ["x"], kill-timeout = 5}', "0.71", ["error"]),
        (TREE.replace("[{", '[{host = "a0"}, {'), "0.80", ["error"]),
        (TREE.replace("[{", '[{host = "a0"}, {'), "0.81", []),
        ('[tbon]\ntopo = "mincrit"', "0.74", ["error"]),
    ],
)
def test_a_key_is_judged_by_the_release(text, release, severities, tmp_path):
    assert [finding.severity for finding in check(text, tmp_path, flux_core=release).findings] == severities


@pytest.mark.parametrize(
    ("header", "line", "fixed"),
    [
        ("kvs", 'checkpoint-period = "30 min"', 'checkpoint-period = "30m"'),
        ("kvs", 'checkpoint-period = "1h30m"', 'checkpoint-period = "90m"'),
        ("kvs", 'checkpoint-period = "2 Weeks"', 'checkpoint-period = "14d"'),
        ("kvs", 'checkpoint-period = "1-12:00:00"', 'checkpoint-period = "36h"'),
        ("kvs", 'checkpoint-period = "1M"', None),
        ("kvs", 'checkpoint-period = "30:00"', None),
        ("kvs", "checkpoint-period = 30", None),
        ("kvs", "checkpoint-period = 0", 'checkpoint-period = "0"'),
        ("access", 'allow-root-owner = "yes"', "allow-root-owner = true"),
        ("exec", 'max-kill-count = "4"', "max-kill-count = 4"),
        ("exec", "kill-signal = 9", 'kill-signal = "9"'),
        ("exec", 'kill-timeout = "0 s"', None),
        ("content-sqlite", 'journal_mode = "wal"', 'journal_mode = "WAL"'),
        ("ingest.validator", 'plugins = "jobspec"', 'plugins = ["jobspec"]'),
        ("job-manager.housekeeping", 'command = "rm -r x"', None),
        ("resource", "exclude = 1", None),
        ("tbon", 'interface_hint = "lo"', 'interface-hint = "lo"'),
        ("sched-fluxion-qmanager", 'policy = "easy"', None),
    ],
)
def test_a_fault_is_fixed_only_if_it_has_one_reading(header, line, fixed, tmp_path):
    assert check(f"[{header}]\n{line}\n", tmp_path).findings
    rspec.fix(tmp_path / "flux.toml")
    assert (tmp_path / "flux.toml").read_text() == f"[{header}]\n{fixed or line}\n"


def test_a_misplaced_key_goes_to_the_table_that_takes_it(tmp_path):
    check('[queues.a]\nlimits.duration = "1h"\nmatch-policy = "low"\n', tmp_path)
    rspec.fix(tmp_path / "flux.toml")
    assert rspec.load_site(tmp_path / "flux.toml").settings == {
        "queues": {"a": {"policy": {"limits": {"duration": "1h"}}}},
        "sched-fluxion-resource": {"match-policy": "low"},
    }


@pytest.mark.parametrize(
    ("entry", "right", "wrong"),
    [
        ({"$ref": "#/$defs/duration"}, "5m", "5 minutes"),
        ({"type": "string", "format": "fsd"}, "5m", "5 minutes"),
        ({"type": "number", "maximum": 1}, 0.5, 1.5),
        ({"type": "number", "exclusiveMinimum": 0}, 0.5, 0),
        ({"type": "boolean"}, True, 1),
        ({"type": "array", "items": {"enum": [1, 2]}}, [1], [True]),
    ],
)
def test_a_new_key_is_one_entry_of_the_schema(entry, right, wrong, monkeypatch, request):
    schema = copy.deepcopy(keys._schema())
    schema["properties"]["new"] = {"type": "object", "properties": {"key": entry}}
    monkeypatch.setattr(keys, "_schema", lambda: schema)
    for cached in (keys.root, strays.tables):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)
    assert rspec.validate_config({"new": {"key": right}})[""].findings == ()
    assert not rspec.validate_config({"new": {"key": wrong}})[""]


def test_every_overlapping_pair_is_reported_and_a_header_allows_its_own(tmp_path):
    text = OAKS + "[queues.a]\n[queues.b]\n[queues.c]\n[queues.d]\n"
    pairs = [finding.message.split('"')[1::2] for finding in check(text, tmp_path).findings]
    assert list(map("".join, pairs)) == ["ab", "ac", "bc", "ad", "bd", "cd"]
    allowed = check(text.replace("c]", "c]  # rspec: ignore queue-overlap"), tmp_path).findings
    assert ["".join(finding.message.split('"')[1::2]) for finding in allowed] == ["ab", "ad", "bd"]


def test_inner_brokers_need_addresses(tmp_path):
    (finding,) = check(TREE + '[tbon]\ntopo = "binomial"', tmp_path).findings
    assert finding.message.startswith('set "bind" or "default_bind" for a2,')


@pytest.mark.parametrize(
    ("topo", "size", "inner"),
    [
        ("kary:0", 9, "0"),
        ("kary:1", 4, "0-2"),
        ("kary:2", 7, "0-2"),
        ("kary:2", 8, "0-3"),
        ("binomial", 7, "0,2,4"),
        ("mincrit:4", 7, "0-2"),
        ("mincrit", 1025, "0"),
        ("mincrit", 1026, "0-2"),
        ("mincrit", 11520, "0-12"),
    ],
)
def test_the_inner_ranks_of_each_shape(topo, size, inner):
    assert ranges.to_text(inner_ranks(topo, size)) == inner


def test_a_hint_gives_the_lost_zeros(tmp_path):
    (finding,) = check('[resource]\nexclude = "oak8"\n' + OAKS.replace("1-4", "08-11"), tmp_path).findings
    assert finding.message.endswith("did you mean oak08?")


def test_fake_resources_are_the_inventory():
    table = {"nnodes": 3, "gpus-per-node": 2, "host-prefix": "n"}
    site = rspec.load_site({"fake-resources": table, "resource": {"exclude": "n1"}})
    assert (plain(site.inventory), str(site.usable)) == (plain(rspec.build("n[0-2]", "0-63", "0-1")), "0,2")
    xml = ROOT / "examples" / "new-site" / "gpu.xml"
    config = {"fake-resources": {**table, "hwloc-xml-path": "/etc/node.xml"}}
    assert rspec.from_config(config, {"/etc/node.xml": xml}) == rspec.from_hwloc(xml.read_text(), "n[0-2]")
    assert str(rspec.load_site({"fake-resources": table}, flux_core="0.85").usable) == ""
