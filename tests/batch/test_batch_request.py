import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import document, plain_hosts

import rspec
from rspec import batch

TIMES = {"starttime": 1000, "expiration": 1000 + 26 * 3600 + 180}
EVEN = rspec.build("oak[1-2]", "2-3", queue="batch", **TIMES)
UNEVEN = rspec.build("oak[1-2]", "2-3", **TIMES) | rspec.build("big.example.test", "0-3", "1-2", ranks="2")
NUMBERS = ("", "0", "1", "2", "00", "01", "10", "11")
HOST_NAMES = [stem + number + tail for stem in "ab" for number in NUMBERS for tail in ("", "-ib", "n0", "n1", "n01")]


def with_attributes(R, **attributes):
    return R.replace(attributes={"system": {"scheduler": attributes}}, queue=R.queue)


def lines(system, R, **options):
    return list(batch.request(system, R, **options).directives)


def notes(system, R, **options):
    return "\n".join(batch.request(system, R, **options).notes)


def test_slurm():
    assert lines(
        "slurm", with_attributes(EVEN, account="p@gpu", qos="high", reservation="r1"), memory_per_core="1.5G"
    ) == [
        "#SBATCH --nodelist=oak[1-2]",
        "#SBATCH --nodes=2",
        "#SBATCH --ntasks-per-node=2",
        "#SBATCH --threads-per-core=1",
        "#SBATCH --mem-per-cpu=1536M",
        "#SBATCH --time=26:03:00",
        "#SBATCH --partition=batch",
        "#SBATCH --account=p@gpu",
        "#SBATCH --qos=high",
        "#SBATCH --reservation=r1",
    ]


def test_slurm_needs_a_component_for_each_shape():
    first, second = "\n".join(lines("slurm", UNEVEN, any_hosts=True)).replace("#SBATCH ", "").split("hetjob")
    assert first.split() == ["--nodes=2", "--ntasks-per-node=2", "--threads-per-core=1", "--time=26:03:00"]
    assert second.split() == [
        "--nodes=1",
        "--ntasks-per-node=4",
        "--threads-per-core=1",
        "--gres=gpu:2",
        "--time=26:03:00",
    ]


@given(st.lists(st.sampled_from(HOST_NAMES), min_size=1, unique=True))
def test_slurm_gets_the_hosts_with_no_text_after_a_bracket(names):
    nodelist = lines("slurm", rspec.build(names, "0"))[0].partition("=")[2]
    assert plain_hosts(nodelist) == names
    assert not re.search(r"\][^,]", nodelist)


def test_oar_takes_ids_and_the_walltime_on_one_line():
    assert lines("oar", with_attributes(UNEVEN.select(ranks="1-2").replace(queue="long"), account="proj42")) == [
        "#OAR -l {network_address='oak2' AND (cpuset='2' OR cpuset='3')}/resource_id=2"
        "+{network_address='big.example.test' AND (cpuset='0' OR cpuset='1' OR cpuset='2' OR cpuset='3')"
        " AND (gpudevice='1' OR gpudevice='2')}/resource_id=4,walltime=26:03:00",
        "#OAR -q long",
        "#OAR --project proj42",
    ]


def test_oar_is_not_asked_for_ids_that_were_assumed():
    R = rspec.build("oak1", "0-3", "0-1")
    counts = ["#OAR -l {network_address='oak1' AND card IS NOT NULL}/card=2/resource_id=2"]
    assert lines("oar", with_attributes(R, core_ids="assumed", gpu_ids="assumed"), gpu_property="card") == counts
    assert lines("oar", R, any_ids=True, gpu_property="card") == counts


def test_oar_on_any_hosts():
    assert lines("oar", UNEVEN, any_hosts=True) == [
        "#OAR -l /network_address=2/resource_id=2"
        "+{gpudevice IS NOT NULL}/network_address=1/gpudevice=2/resource_id=2,walltime=26:03:00"
    ]


@pytest.mark.parametrize(
    ("name", "where", "tests", "warns"),
    [
        ("memcore", "a='x' OR b=')'", ["#OAR -p (a='x' OR b=')') AND (memcore>=1536)"], False),
        ("mem_core", None, ["#OAR -p (mem_core>=1536)"], False),
        (None, "a=1", ["#OAR -p (a=1)"], True),
        ("not_applicable", None, [], False),
    ],
)
def test_oar_has_memory_only_as_a_property(name, where, tests, warns):
    options = {"memory_per_core": "1.5G", "memory_per_core_property": name, "where": where}
    assert [line for line in lines("oar", EVEN, **options) if line.startswith("#OAR -p")] == tests
    assert ("`memory_per_core_property`" in notes("oar", EVEN, **options)) == warns


@pytest.mark.parametrize("where", ["a=1\nreboot", "a=1) OR (b=1", "(a=1", "a='x", "\"a='x' AND b=1\"", "'a=1'"])
def test_a_where_that_would_not_stay_in_its_place_is_refused(where):
    with pytest.raises(rspec.Error, match="`where`"):
        batch.request("oar", EVEN, where=where)


def test_sge():
    R = with_attributes(EVEN, account="acct7", reservation=3)
    assert lines("sge", R, parallel_environment="mpi2", memory_per_core="1.5G") == [
        "#$ -pe mpi2 4",
        "#$ -q batch@oak1,batch@oak2",
        "#$ -l h_rt=93780",
        "#$ -l h_vmem=1536M",
        "#$ -A acct7",
        "#$ -ar 3",
    ]


def test_sge_needs_no_parallel_environment_for_one_slot():
    assert lines("sge", rspec.build("oak1", "0")) == ["#$ -q *@oak1"]


@pytest.mark.parametrize(("cores", "each"), [("0", "2"), ("0-1", "1"), ("0-3", "0.5"), ("0-2", "0.666666")])
def test_sge_counts_gpus_per_slot(cores, each):
    assert lines("sge", rspec.build("oak1", cores, "0-1"), gpu_resource="ngpus")[-1] == f"#$ -l ngpus={each}"


def test_pbs_has_short_names_and_memory_per_chunk():
    assert lines("pbs", with_attributes(UNEVEN.replace(queue="workq"), account="p"), memory_per_core=100) == [
        "#PBS -l select=1:host=oak1:ncpus=2:mem=200mb:mpiprocs=2+1:host=oak2:ncpus=2:mem=200mb:mpiprocs=2"
        "+1:host=big:ncpus=4:ngpus=2:mem=400mb:mpiprocs=4",
        "#PBS -l place=scatter",
        "#PBS -l walltime=26:03:00",
        "#PBS -q workq",
        "#PBS -A p",
    ]


def test_pbs_cannot_tell_hosts_with_one_short_name_apart():
    with pytest.raises(rspec.Error, match='two hosts that are both "a"'):
        batch.request("pbs", rspec.build("a.x,a.y", "0"))
    assert "host=10.0.0.2:" in lines("pbs", rspec.build("10.0.0.[1-2]", "0"))[0]


@pytest.mark.parametrize(
    ("system", "R", "options", "words"),
    [
        ("slurm", EVEN, {}, "cannot be asked for core ids"),
        ("slurm", UNEVEN, {}, "heterogeneous job of 2 components"),
        ("slurm", EVEN.replace(expiration=1061), {}, "rounds the time limit 0:01:01 up"),
        ("slurm", EVEN, {"where": "a=1"}, "`where` is ignored, since it does not apply to Slurm"),
        ("pbs", UNEVEN, {}, "cannot be asked for core and GPU ids"),
        ("pbs", with_attributes(EVEN, qos="high"), {}, 'the qos "high"'),
        ("oar", with_attributes(EVEN, reservation="r"), {}, 'the reservation "r"'),
        ("oar", EVEN, {}, "which are Linux's CPU numbers"),
        ("oar", with_attributes(EVEN, memory_per_core=100), {}, "does not manage memory"),
        ("slurm", with_attributes(EVEN, name="oar", gpu_type="A100"), {}, 'the GPU type "A100"'),
        ("slurm", with_attributes(EVEN, hosts_from="NodeHostName"), {}, "only their NodeName"),
        ("slurm", EVEN.replace(nslots=8), {}, "nslots (8)"),
        ("slurm", EVEN, {"time": "90"}, "taken as seconds"),
        ("oar", UNEVEN, {}, "R's cores must be those of its GPUs"),
        ("oar", UNEVEN, {"any_hosts": True}, "may put different shapes on one host"),
        ("oar", rspec.build("a", "0-2", "0-1"), {"any_hosts": True}, "4 cores are asked for"),
        ("sge", with_attributes(EVEN, reservation="r"), {}, 'the reservation "r"'),
        ("sge", EVEN, {}, "`parallel_environment`"),
        ("sge", EVEN, {}, "allocation_rule is 2"),
        ("sge", EVEN, {}, "cannot be made to use them all"),
        ("sge", UNEVEN, {}, "uneven shape"),
        ("sge", UNEVEN, {}, "spread evenly"),
    ],
)
def test_what_one_system_cannot_say_is_named(system, R, options, words):
    assert words in notes(system, R, **options)


@pytest.mark.parametrize("system", batch.SYSTEMS)
@pytest.mark.parametrize(
    ("R", "words"),
    [
        (EVEN.replace(properties={"ssd": "0"}), "properties (ssd)"),
        (EVEN.replace(nslots=3), "nslots (3)"),
        (with_attributes(EVEN, gpu_type="a100,v100"), 'the GPU type "a100,v100"'),
        (with_attributes(EVEN, other_requests="arch=arm"), '"arch=arm"'),
        (with_attributes(EVEN, project="a b"), 'the project "a b"'),
        (with_attributes(EVEN, colour=["red"]), "the colour"),
        (EVEN.generate_graph(), "scheduling data"),
        (EVEN.replace(starttime=None), "no start time"),
        (EVEN.replace(expiration=rspec.NO_LIMIT), "no time limit"),
        (EVEN.replace(starttime=9e9, expiration=9e9 + 60), "start time is not asked for"),
        (rspec.build("oak1", gpus="0"), "needs a core"),
        (rspec.build("oak1,oak1", "0"), "share a host"),
    ],
)
def test_what_no_system_can_say_is_named(system, R, words):
    assert words in notes(system, R)


def test_other_children_are_named():
    data = document()
    data["execution"]["R_lite"][0]["children"]["fpga"] = "0"
    assert '"fpga"' in notes("pbs", rspec.from_dict(data))


def test_ranks_of_one_host_are_asked_for_together():
    R = rspec.build("oak1", "0-1") | rspec.build("oak1", "1-2", ranks="1")
    assert lines("pbs", R)[0] == "#PBS -l select=1:host=oak1:ncpus=3:mpiprocs=3"


def test_fractions_of_a_second_do_not_add_a_second():
    assert "#$ -l h_rt=60" in lines("sge", EVEN.replace(starttime=1073741800.1, expiration=1073741860.1))


@pytest.mark.parametrize("system", batch.SYSTEMS)
@pytest.mark.parametrize("name", ["a\nreboot", "a\n", "a b", "a'b", 'a"b', "a,b", "a#b", "$(x)", "-a", "a\x1b", "\xe9"])
def test_a_queue_or_account_cannot_break_out(system, name):
    for R in (
        EVEN.replace(queue=name),
        *(with_attributes(EVEN, **{key: name}) for key in ("account", "qos", "reservation")),
    ):
        with pytest.raises(rspec.Error, match="cannot go in a directive") as caught:
            batch.request(system, R)
        assert str(caught.value).isprintable()


@pytest.mark.parametrize("system", batch.SYSTEMS)
@pytest.mark.parametrize("host", ["a'b", "a+b", "a:ncpus=9", "a}b", "a/b", "*", "@all", "a#b"])
def test_a_host_cannot_break_out(system, host):
    with pytest.raises(rspec.Error, match="the host"):
        batch.request(system, rspec.build(host, "0"))
    assert host not in lines(system, rspec.build(host, "0", queue="q"), any_hosts=True)[0]


@pytest.mark.parametrize(
    ("system", "setting"),
    [
        ("oar", "gpu_property"),
        ("oar", "memory_per_core_property"),
        ("sge", "parallel_environment"),
        ("sge", "gpu_resource"),
        ("sge", "memory_resource"),
    ],
)
def test_a_sites_name_cannot_break_out(system, setting):
    with pytest.raises(rspec.Error, match="cannot go in a directive"):
        batch.request(system, UNEVEN, memory_per_core=1, **{setting: "a\nb"})


@pytest.mark.parametrize(
    ("size", "mebibytes"), [("1.5G", 1536), ("2gb", 2048), ("1TiB", 2**20), ("1025K", 2), ("0.1G", 103), ("512", 512)]
)
def test_sizes(size, mebibytes):
    assert f"#SBATCH --mem-per-cpu={mebibytes}M" in lines("slurm", EVEN, memory_per_core=size)


@pytest.mark.parametrize("size", ["", "0", "0G", "-1G", "1e9", "nan", "lots", "1G\n", "9" * 5000])
def test_bad_sizes(size):
    with pytest.raises(rspec.Error, match="not a size"):
        batch.request("slurm", EVEN, memory_per_core=size)


@pytest.mark.parametrize("system", batch.SYSTEMS)
def test_a_huge_r_is_asked_for_by_shape_and_never_listed(system):
    R = rspec.build("n[1-1000000000]", "0")
    assert "1000000000" in lines(system, R, any_hosts=True)[0]
    with pytest.raises(rspec.Error, match="one by one"):
        batch.request(system, R)


def test_oar_does_not_list_too_many_ids():
    with pytest.raises(rspec.Error, match="one by one"):
        batch.request("oar", rspec.build("a", "0-999999999"))


def test_nothing_to_ask_for():
    with pytest.raises(rspec.Error, match="no cores or GPUs"):
        batch.request("slurm", EVEN - EVEN)


def test_the_command_prints_directives_and_warns_apart(cli, tmp_path):
    rspec.dump(EVEN, tmp_path / "R.json")
    out, err = cli("request", "oar", "--memory-per-core", "1G", tmp_path / "R.json", "--where", "a=1", "--any-hosts")
    assert out == "#OAR -l /network_address=2/resource_id=2,walltime=26:03:00\n#OAR -p (a=1)\n#OAR -q batch\n"
    assert err.startswith("rspec: warning: OAR does not manage memory")


def test_the_command_loses_no_argument(cli):
    assert "--where only once" in cli("request", "oar", "--where=a", "--where=b", stdin=rspec.dumps(EVEN), status=2).err
    assert "takes one file" in cli("request", "oar", "a.json", "b.json", status=2).err


def test_slots_are_tasks():
    R = UNEVEN.replace(nslots=4)
    select = "#PBS -l select=2:ncpus=2:mpiprocs=1+1:ncpus=4:ngpus=2:mpiprocs=2"
    assert lines("pbs", R, any_hosts=True)[0] == select
    tasks = [line.rpartition("-")[2] for line in lines("slurm", R) if "task" in line]
    assert tasks == ["node=1", "task=2", "node=2", "task=2"]
    assert "nslots" not in notes("slurm", R) + notes("pbs", R)
    assert "nslots (4)" in notes("sge", R)


@pytest.mark.parametrize(
    ("system", "attributes", "wanted"),
    [
        ("slurm", {"gpu_type": "a100", "memory_per_core": 250}, ["--gres=gpu:a100:2", "--mem-per-cpu=250M"]),
        ("slurm", {"memory_per_node": 1000}, ["--mem=1000M"]),
        ("sge", {"project": "p", "parallel_environment": "smp"}, ["-P p", "-pe smp 3"]),
        ("sge", {"memory_per_node": 1000}, ["-l h_vmem=334M"]),
        ("pbs", {"project": "p", "memory_per_node": 1000}, ["-P p", "mem=1000mb"]),
    ],
)
def test_what_an_import_knows_is_asked_for(system, attributes, wanted):
    R = with_attributes(rspec.build("oak1", "0-2", "0-1"), name=system, **attributes)
    assert [text for text in wanted if text not in "\n".join(lines(system, R))] == []
    assert "no directive asks" not in notes(system, R)


def test_the_callers_terms_replace_those_of_r(cli):
    R = with_attributes(EVEN.replace(queue="a b", expiration=rspec.NO_LIMIT), account="old", memory_per_node=9)
    options = ["--time", "90m", "--queue", "new", "--account", "lab", "--memory-per-core", "1G", "--any-hosts"]
    out, err = cli("request", "slurm", *options, stdin=rspec.dumps(R))
    assert out.split("#SBATCH ")[4:] == [
        "--mem-per-cpu=1024M\n",
        "--time=1:30:00\n",
        "--partition=new\n",
        "--account=lab\n",
    ]
    assert err == ""
    assert lines("sge", R, queue="", account="", any_hosts=True) == ["#$ -pe * 4", "#$ -l h_vmem=5M"]
    with pytest.raises(rspec.Error, match="cannot go in a directive"):
        batch.request("slurm", EVEN, account="a\nreboot")


@pytest.mark.parametrize(
    ("time", "seconds"), [("1.5h", 5400), ("2d", 172800), (90, 90), (0.5, 1), ("100:00:01", 360001), ("1-1:0:0", 90000)]
)
def test_lengths_of_time(time, seconds):
    assert f"#$ -l h_rt={seconds}" in lines("sge", EVEN, time=time)


@pytest.mark.parametrize("time", ["", "0", "-1h", "1:30", "1:60:00", "inf", "90 minutes", "1h\n"])
def test_bad_lengths_of_time(cli, time):
    assert "--time" in cli("request", "pbs", f"--time={time}", stdin=rspec.dumps(EVEN), status=1).err


def test_units_of_time_are_exact_and_a_fraction_is_rounded_up():
    lengths = ["1d", "1h", "1m", "1s", "1000ms", "1001ms", "1000000ms", "1-0:00:00", "0:1:1"]
    seconds = [lines("sge", EVEN, time=time)[-1].rpartition("=")[2] for time in lengths]
    assert seconds == ["86400", "3600", "60", "1", "1", "2", "1000", "86400", "61"]
    assert "#SBATCH --time=1:01:01" in lines("slurm", EVEN, time=3661)


@pytest.mark.parametrize(("length", "seconds"), [(0.0001, 1), (60.001, 61), (60.0004, 60), (60.5, 61)])
def test_the_length_of_r_is_rounded_up_to_whole_seconds(length, seconds):
    assert f"#$ -l h_rt={seconds}" in lines("sge", EVEN.replace(expiration=1000 + length))


@pytest.mark.parametrize("times", [{"expiration": None}, {"expiration": rspec.NO_LIMIT}, {"starttime": None}])
@pytest.mark.parametrize("system", batch.SYSTEMS)
def test_no_time_limit_is_invented(system, times):
    assert not re.search("time|h_rt", "\n".join(lines(system, EVEN.replace(**times))))


@pytest.mark.parametrize(
    ("system", "R", "options"),
    [
        ("slurm", EVEN, {"any_ids": True, "time": "2m"}),
        ("slurm", EVEN, {"any_ids": True, "time": 120}),
        ("slurm", with_attributes(EVEN, hosts_from="NodeHostName", unset=None), {"any_hosts": True}),
        ("pbs", UNEVEN, {"any_ids": True}),
        ("oar", with_attributes(EVEN, core_ids="os"), {}),
        ("oar", EVEN.replace(nslots=4), {"any_hosts": True}),
        ("oar", rspec.build("oak1", "0-3", "0-1"), {"any_ids": True}),
        ("sge", rspec.build("oak1", "0-1", "0-1"), {"any_ids": True, "parallel_environment": "smp"}),
        ("sge", rspec.build("oak1", "0"), {"any_hosts": True, "parallel_environment": "smp"}),
    ],
)
def test_what_can_be_asked_for_in_full_gives_no_warning(system, R, options):
    assert notes(system, R, **options) == ""


def test_sge_warns_of_the_allocation_rule_for_two_slots_anywhere():
    assert "gets 2 slots only if" in notes("sge", rspec.build("oak1", "0-1"), any_hosts=True)


def test_sge_warns_of_a_fraction_of_a_gpu_and_never_asks_for_none():
    assert "each slot asks for 0.5 GPUs" in notes("sge", rspec.build("oak1", "0-3", "0-1"))
    assert lines("sge", rspec.build("oak1", "0-1999999", "0"))[-1] == "#$ -l gpu=0.000001"


def test_the_components_of_a_heterogeneous_job_share_a_partition():
    assert 'components, all in the partition "long"\n' in notes("slurm", UNEVEN, queue="long")
    assert "2 components\n" in notes("slurm", UNEVEN)


def test_slurm_has_a_task_for_each_core_if_any_host_cannot_share_its_cores_evenly():
    R = (rspec.build("oak1", "0-3") | rspec.build("oak2", "0-2", ranks="1")).replace(nslots=4)
    assert [line.rpartition("-")[2] for line in lines("slurm", R) if "task" in line] == ["node=4", "node=3"]
    assert "nslots (4)" in notes("slurm", R)
    assert lines("pbs", R, any_hosts=True)[0] == "#PBS -l select=1:ncpus=4:mpiprocs=2+1:ncpus=3:mpiprocs=2"


def test_slots_of_one_size_must_fit_on_every_host():
    R = rspec.build("oak1", "0-1") | rspec.build("oak[2-3]", "0-2", ranks="1-2")
    assert "nslots (4)" in notes("pbs", R.replace(nslots=4))


def test_memory_per_node_is_enough_for_the_host_with_the_fewest_cores():
    assert "#$ -l h_vmem=501M" in lines("sge", with_attributes(UNEVEN, memory_per_node=1001))
    assert "#$ -l h_vmem=500M" in lines("sge", with_attributes(UNEVEN, memory_per_node=1000))
    with pytest.raises(rspec.Error, match='memory_per_core is "1G"; it must be a whole number of MiB'):
        batch.request("sge", with_attributes(EVEN, memory_per_core="1G"))


def test_a_host_without_cores_is_asked_for_one():
    R = rspec.build("oak1", "0-1") | rspec.build("oak2", gpus="0", ranks="1")
    assert lines("pbs", R)[0].endswith("+1:host=oak2:ncpus=1:ngpus=1:mpiprocs=1")
    assert "needs a core" in notes("pbs", R)


def test_a_refused_name_is_told_which_characters_it_may_have():
    with pytest.raises(rspec.Error, match=r"digits and _, and after the first character also \. -$"):
        batch.request("oar", EVEN, queue="a b")
    with pytest.raises(rspec.Error, match=r"digits and _$"):
        batch.request("oar", EVEN, gpu_property="a.b")


def test_a_where_may_have_nested_parentheses():
    assert "#OAR -p (((a=1) OR b=2) AND (c=3))" in lines("oar", EVEN, where="((a=1) OR b=2) AND (c=3)")
