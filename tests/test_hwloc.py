"""Reading hwloc's XML, and the sockets and NUMA domains that come of it."""

import json
import shutil
import subprocess

import pytest
from support import ROOT, needs_flux

import rspec

SAMPLES = ROOT / "examples" / "new-site"
GIB = 2**30


def part(kind, cpus, *inner, **more):
    attributes = "".join(f' {key}="{value}"' for key, value in more.items())
    return f'<object type="{kind}" cpuset="{cpus:#x}" complete_cpuset="{cpus:#x}"{attributes}>{"".join(inner)}</object>'


def cores(*numbers):
    return "".join(part("Core", 1 << number) for number in numbers)


def memory(cpus, gib, *inner, **more):
    return part("NUMANode", cpus, *inner, local_memory=gib * GIB, **more)


def gpu(*back_ends, version=2, at=None):
    form = (
        '<object type="OSDev" subtype="{}"/>'
        if version == 3
        else ('<object type="OSDev"><info name="Backend" value="{}"/></object>')
    )
    address, reports = f' pci_busid="{at}"' if at else "", "".join(map(form.format, back_ends))
    return f'<object type="Bridge"><object type="PCIDev"{address}>{reports}</object></object>'


def machine(*inner, version="2.0", **more):
    return f"<topology{f' version={version!r}' if version else ''}>{part('Machine', 0xF, *inner, **more)}</topology>"


def topo(xml):
    R = rspec.add_topology(rspec.from_hwloc(xml, "a"), xml=xml, writer="treepool")
    return R.scheduling["children"][0]["topo"]


def inside(xml):
    """The paths below the node, with the size of each memory."""
    graph = rspec.add_topology(rspec.from_hwloc(xml, "a"), xml=xml).scheduling["graph"]
    metadata = [
        vertex["metadata"] for vertex in graph["nodes"][2:] if vertex["metadata"]["type"] not in ("socket", "numa")
    ]
    return " ".join(
        m["paths"]["containment"][len("/cluster0/a/") :] + f"={m.get('size', '')}".rstrip("=") for m in metadata
    )


def sockets(first="", second="", version="2.0"):
    packages = (
        part("Package", 3, memory(3, 8), cores(0, 1), first),
        part("Package", 12, memory(12, 9), cores(2, 3), second),
    )
    return machine(*packages, version=version)


TWO_SOCKETS = {"socket": [{"cores": "0-1", "memory": 8}, {"cores": "2-3", "gpus": "0", "memory": 9}]}


@pytest.mark.parametrize(
    "xml",
    [
        machine(
            memory(3, 8, part("Socket", 3, cores(0, 1))),
            memory(12, 9, part("Socket", 12, cores(2, 3)), gpu("CUDA", "NVML")),
            version=None,
        ),
        sockets(second=gpu("CUDA", "OpenCL", "NVML")),
        sockets(second=gpu("CUDA", "OpenCL", "NVML", version=3) + gpu("Disk", version=3), version="3.0"),
    ],
    ids=["1", "2", "3"],
)
def test_each_version_gives_the_same_machine(xml):
    assert topo(xml) == TWO_SOCKETS
    assert (
        inside(xml)
        == "socket0/core0 socket0/core1 socket0/memory0=8 socket1/core2 socket1/core3 socket1/gpu0 socket1/memory1=9"
    )


@pytest.mark.parametrize(
    ("xml", "reason"),
    [
        (sockets(version="4.0"), 'version "4.0" of hwloc\'s XML, and rspec reads 1 to 3'),
        (sockets().replace(str(8 * GIB), "much"), '"much", which is not a number of bytes'),
        (sockets().replace(str(8 * GIB), "1" * 21), "not a number of bytes"),
        (machine('<object type="Group">' * 3000 + "</object>" * 3000), "nested too deeply"),
        (machine(), "no cores"),
        (sockets(gpu("CUDA", at="slot 3")), '"slot 3", which is not a PCI address'),
    ],
    ids=["version", "memory", "digits", "depth", "cores", "address"],
)
def test_refusals(xml, reason):
    with pytest.raises(rspec.Error, match=reason):
        rspec.from_hwloc(xml, "a")


def test_a_file_with_a_byte_order_mark_and_other_line_ends_is_the_same():
    text = (SAMPLES / "gpu.xml").read_text()
    assert topo(text.replace("\n", "\r\n").encode("utf-8-sig")) == topo(text)


def test_a_lone_socket_is_in_the_graph_but_not_in_treepool():
    xml = machine(memory(0xF, 8), part("Package", 0xF, cores(0, 1)))
    assert topo(xml) == {"cores": "0-1", "memory": 8}
    assert inside(xml) == "socket0/core0 socket0/core1 socket0/memory0=8"


def test_version_1_keeps_the_only_memory_on_the_machine():
    assert topo(machine(cores(0, 1), version=None, local_memory=5 * GIB + 1)) == {"cores": "0-1", "memory": 5}


def test_memory_that_is_not_allowed_does_not_count():
    xml = machine(memory(0xF, 8, nodeset="0x1"), memory(0xF, 9, nodeset="0x2"), cores(0), allowed_nodeset="0x2")
    assert topo(xml) == {"cores": "0", "memory": 9}


@pytest.mark.parametrize("key", ["allowed_cpuset", "online_cpuset"])
def test_a_core_that_is_not_allowed_or_is_offline_does_not_count(key):
    assert topo(machine(cores(0, 1, 2, 3), **{key: "0xb"})) == {"cores": "0-2"}


def test_a_group_stays_if_another_on_its_level_divides_something():
    xml = machine(part("Group", 1, cores(0)), part("Group", 6, cores(1, 2)))
    assert topo(xml) == {"Group": [{"cores": "0"}, {"cores": "1-2"}]}


@pytest.mark.parametrize("mark", ['subtype="Die"', 'kind="104"'])
def test_a_group_that_is_marked_as_a_die_is_one(mark):
    xml = machine(part("Group", 3, cores(0, 1)), part("Group", 12, cores(2, 3)))
    assert topo(xml.replace('"Group"', f'"Group" {mark}')) == {"Die": [{"cores": "0-1"}, {"cores": "2-3"}]}


def test_a_cpuset_may_have_every_cpu():
    assert topo(machine(cores(0, 1), allowed_cpuset="0xf...f")) == {"cores": "0-1"}


def test_numa_domains_are_numbered_through_the_node():
    packages = [
        part("Package", 3 << low, *(part("Group", 1 << i, memory(1 << i, 4), cores(i)) for i in (low, low + 1)))
        for low in (0, 2)
    ]
    assert inside(machine(*packages)).split()[-2:] == ["socket1/numa3/core3", "socket1/numa3/memory3=4"]


def test_a_core_near_two_memories_is_in_the_graph_once():
    xml = machine(part("Package", 3, memory(3, 8), memory(3, 2), cores(0, 1)))
    assert topo(xml) == {"numa": [{"cores": "0-1", "memory": 8}, {"cores": "0-1", "memory": 2}]}
    assert inside(xml) == "socket0/core0 socket0/core1 socket0/memory0=8 socket0/memory1=2"


def test_a_gpu_near_no_socket_comes_last_and_can_still_be_granted():
    xml = sockets(second=gpu("RSMI")).replace('<object type="Package"', gpu("RSMI") + '<object type="Package"', 1)
    assert topo(xml) == {**TWO_SOCKETS, "device": [{"cores": "", "gpus": "1"}]}
    assert inside(xml) == "core0 core1 core2 core3 gpu0 gpu1 memory0=8 memory1=9"


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("0000:c1:00.0", "0000:0b:00.0"),
        ("0001:00:00.0", "0000:ff:00.0"),
        ("10000:01:00.0", "2000:01:00.0"),
        ("0000:B1:00.0", "0000:a1:00.0"),
        ("0000:01:00.1", "0000:01:00.0"),
        (None, "0000:ff:00.0"),
    ],
)
def test_gpus_are_numbered_in_pci_bus_order(later, earlier):
    xml = sockets(gpu("CUDA", "CUDA", "NVML", at=later), gpu("CUDA", at=earlier))
    assert [socket["gpus"] for socket in topo(xml)["socket"]] == ["1-2", "0"]
    assert [path for path in inside(xml).split() if "gpu" in path] == ["socket0/gpu1", "socket0/gpu2", "socket1/gpu0"]


@pytest.mark.parametrize(
    ("size", "gib"), [(GIB - 1, None), (GIB, 1), (2 * GIB - 1, 1), (2 * GIB, 2), (64 * GIB - 1, 63)]
)
def test_memory_is_rounded_down_to_whole_gib(size, gib):
    xml = machine(part("NUMANode", 0xF, local_memory=size), cores(0))
    assert topo(xml).get("memory") == gib
    assert inside(xml) == (f"core0 memory0={gib}" if gib else "core0")


def test_memories_of_less_than_a_gib_are_added_up_for_the_node():
    packages = [part("Package", 1 << i, part("NUMANode", 1 << i, local_memory=GIB - 1), cores(i)) for i in range(3)]
    assert topo(machine(*packages)) == {"socket": [{"cores": str(i)} for i in range(3)], "memory": 2}
    assert inside(machine(*packages)) == "memory0=2 socket0/core0 socket1/core1 socket2/core2"


SHAPES = [
    "pack:2 numa:2 core:2 pu:2",
    "pack:1 core:4 pu:1",
    "numa:2 pack:2 core:2 pu:1",
    "pack:2 die:2 [numa(memory=4GB)] core:2 pu:1",
    "pack:2 [numa] die:2 core:2 pu:1",
    "pack:2 [numa(memory=9GB)] [numa(memory=4GB)] core:2 pu:1",
    "group:2 pack:2 [numa(memory=4GB)] l3:2 core:2 pu:1",
    "pack:2 l3:2 [numa(memory=8GB)] core:2 pu:1",
    "pack:2 [numa(memory=9GB)] group:2 [numa(memory=3GB)] core:2 pu:1",
]
FLUX_DERIVES = """
import json, sys
from flux.resource.TreePool import amend
made = [amend({"execution": {"R_lite": [{"rank": "0"}]}}, xml) for xml in json.load(sys.stdin)]
print(json.dumps([R["scheduling"]["children"][0]["topo"] for R in made]))
"""


@needs_flux
@pytest.mark.skipif(not shutil.which("lstopo"), reason="lstopo is not on PATH")
def test_flux_derives_the_same_from_the_same_xml():
    texts = [path.read_text() for path in sorted(SAMPLES.glob("*.xml"))]
    for source in [*SHAPES, SAMPLES / "gpu.xml"]:
        for flags in ([], ["--export-xml-flags", "v1"]):
            done = subprocess.run(
                ["lstopo", "--input", source, *flags, "--of", "xml", "-"], capture_output=True, text=True
            )
            # hwloc 3 no longer writes version 1.
            texts += [done.stdout] if done.stdout or not flags else []
    done = subprocess.run(
        ["flux", "python", "-c", FLUX_DERIVES], input=json.dumps(texts), capture_output=True, text=True
    )
    if "ModuleNotFoundError" in done.stderr:
        pytest.skip("this Flux has no TreePool")
    assert list(map(topo, texts)) == json.loads(done.stdout)
