"""Time `rspec import SYSTEM --cluster --save` on made-up listings, of as many one-node jobs as there are nodes.

python benchmarks/clusters.py [--nodes 10000] [--site] [SYSTEM ...]

--site times `--site` in place of `--save`, with a switch for every 64 nodes.

The system's commands are scripts that print files, so the time is rspec's own.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import rspec
import rspec.batch

CORES, GPUS, START, PER_SWITCH = 32, 4, 1_798_219_101, 64


def cores_of(job):
    """Jobs differ, as on a real machine."""
    return 1 + job % CORES


def by_switch(count):
    return [[f"n{n}" for n in range(first, min(first + PER_SWITCH, count))] for first in range(0, count, PER_SWITCH)]


def slurm(count):
    node = (
        "NodeName=n{0} Arch=x86_64 CoresPerSocket=16\n   CPUAlloc=2 CPUEfctv=64 CPUTot=64 CPULoad=1.00\n"
        "   AvailableFeatures=ib,rack{1}\n   ActiveFeatures=ib,rack{1}\n   Gres=gpu:a100:4(S:0-1)\n"
        "   NodeAddr=n{0} NodeHostName=n{0} Version=24.05.4\n   OS=Linux 5.14.0\n"
        "   RealMemory=512000 AllocMem=1000 FreeMem=400000 Sockets=2 Boards=1\n"
        "   State=MIXED ThreadsPerCore=2 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A\n   Partitions=all,p{2}\n"
        "   CfgTRES=cpu=64,mem=500G,billing=64\n   AllocTRES=cpu=2,mem=1000M\n\n"
    )
    job = (
        "JobId={0} JobName=work\n   UserId=user1(1001) GroupId=user1(1001) MCS_label=N/A\n"
        "   Priority=10 Nice=0 Account=lab QOS=normal\n   JobState=RUNNING Reason=None Dependency=(null)\n"
        "   RunTime=00:10:00 TimeLimit=01:00:00 TimeMin=N/A\n   SubmitTime={2} EligibleTime={2}\n"
        "   StartTime={2} EndTime={3} Deadline=N/A\n   Partition=all AllocNode:Sid=login:1\n   NodeList=n{0}\n"
        "   NumNodes=1 NumCPUs=2 NumTasks=1 CPUs/Task=1 ReqB:S:C:T=0:0:*:*\n"
        "     Nodes=n{0} CPU_IDs=0-{1} Mem=1000 GRES=gpu:a100:1(IDX:0)\n   Features=(null) DelayBoot=00:00:00\n"
        "   OverSubscribe=OK Contiguous=0 Licenses=(null) Network=(null)\n   Command=/home/user1/work.sh\n\n"
    )
    partition = "PartitionName={}\n   MaxNodes=64 MaxTime=1-00:00:00\n   State=UP\n\n"
    switches = (f"SwitchName=s{key} Level=0 Nodes={','.join(hosts)}\n" for key, hosts in enumerate(by_switch(count)))
    return {
        "scontrol -a show nodes": (node.format(n, n // 64, n % 4) for n in range(count)),
        "scontrol -a show partition": map(partition.format, ["all", "p0", "p1", "p2", "p3"]),
        "scontrol show topology": switches,
        "scontrol show config": ["TopologyPlugin = topology/tree\n"],
        "scontrol show reservation": [],
        "scontrol -d": (job.format(n, 2 * cores_of(n) - 1, START, START + 3600) for n in range(count)),
    }


def members(pairs):
    """A JSON object, piece by piece."""
    yield "{"
    for index, (key, value) in enumerate(pairs):
        yield f'{"," * bool(index)}"{key}":{json.dumps(value)}\n'
    yield "}"


def oar(count):
    def row(key):
        host, core = divmod(key, CORES)
        place = {"network_address": f"n{host}", "cpu": key // 16, "core": key + 1, "cpuset": str(core)}
        rest = {
            "type": "default",
            "state": "Alive",
            "drain": "NO",
            "cluster": f"c{host % 4}",
            "switch": f"s{host // PER_SWITCH}",
        }
        return {"resource_id": key, **place, "gpudevice": core * GPUS // CORES, **rest}

    def job(n):
        held = {"assigned_resources": [*range(n * CORES, n * CORES + cores_of(n))]}
        return {"state": "Running", "queue": "default", "startTime": START, "walltime": 3600, **held}

    return {
        "oarnodes -J": members((key, row(key)) for key in range(count * CORES)),
        "oarnotify -l": ["default\n\tstate = Active\n"],
        "oaradmissionrules -S": [],
        "oarstat -f": members((n, job(n)) for n in range(count)),
    }


def sge(count):
    host = (
        "<host name='n{0}'><hostvalue name='m_socket'>2</hostvalue><hostvalue name='m_core'>32</hostvalue>"
        "<hostvalue name='m_thread'>64</hostvalue><resourcevalue name='gpu' dominance='hc'>3.000000</resourcevalue>"
        "<queue name='all.q'><queuevalue name='slots'>32</queuevalue></queue></host>\n"
    )
    task = (
        "<job_list><JB_job_number>{0}</JB_job_number><queue_name>all.q@n{0}</queue_name>"
        "<master>{1}</master><slots>1</slots></job_list>\n"
    )
    job = (
        "<element><JB_job_number>{0}</JB_job_number><JB_hard_resource_list><l><CE_name>gpu</CE_name>"
        "<CE_doubleval>1.000000</CE_doubleval><CE_consumable>2</CE_consumable></l></JB_hard_resource_list>"
        "<JB_ja_tasks><t><JAT_task_number>1</JAT_task_number><JAT_start_time>{2}</JAT_start_time></t></JB_ja_tasks>"
        "<JB_pe>smp</JB_pe><JB_pe_range><r><RN_min>{1}</RN_min><RN_max>{1}</RN_max></r></JB_pe_range></element>\n"
    )
    tasks = (task.format(n, "MASTER") + task.format(n, "SLAVE") * cores_of(n) for n in range(count))
    jobs = (job.format(n, cores_of(n), START) for n in range(count))
    groups = by_switch(count)
    return {
        "qconf -sq": ["qname all.q\nh_rt 24:00:00\npe_list smp\n"],
        "qconf -spl": ["smp\n"],
        "qconf -sp": ["pe_name smp\nallocation_rule $pe_slots\n"],
        "qconf -srqs": [],
        "qconf -shgrpl": (f"@s{key}\n" for key in range(len(groups))),
        "qconf -shgrp": (f"group_name @s{key}\nhostlist {' '.join(hosts)}\n" for key, hosts in enumerate(groups)),
        "qhost -xml": ["<qhost>", *map(host.format, range(count)), "</qhost>"],
        "qstat -g": ["<job_info><queue_info>", *tasks, "</queue_info></job_info>"],
        "qstat -j": ["<detailed_job_info><djob_info>", *jobs, "</djob_info></detailed_job_info>"],
    }


def pbs(count):
    def node(n):
        resources = {"host": f"n{n}", "ncpus": CORES, "ngpus": GPUS, "mem": "500gb", "switch": f"s{n // PER_SWITCH}"}
        return {"state": "free", "resources_available": resources}

    def job(n):
        held = {"exec_host": f"n{n}/0*{cores_of(n)}", "exec_vnode": f"(n{n}:ncpus={cores_of(n)}:ngpus=1)"}
        times = dict.fromkeys(("ctime", "stime"), f"Fri Dec 25 17:{n // 60 % 60:02}:{n % 60:02} 2026")
        return {"job_state": "R", "queue": "workq", **held, **times, "Resource_List": {"walltime": "01:00:00"}}

    return {
        "pbsnodes -av": ['{"nodes":', *members((f"n{n}", node(n)) for n in range(count)), "}"],
        "qstat -Qf": ["Queue: workq\n    queue_type = Execution\n"],
        "qstat -Bf": ["Server: head\n    default_queue = workq\n"],
        "qstat -f": ['{"Jobs":', *members((f"{n}.head", job(n)) for n in range(count)), "}"],
    }


LISTINGS = {"oar": oar, "sge": sge, "slurm": slurm, "pbs": pbs}


def install(system, count, folder):
    """Each command prints the file that is named after it and its arguments, or else its first argument."""
    for command, pieces in LISTINGS[system](count).items():
        with (folder / command).open("w") as file:
            file.writelines(pieces)
        program = folder / command.split()[0]
        program.write_text('#!/bin/sh\necho "$0" >> "${0%/*}/calls"\ncat "$0 $*" 2>/dev/null || cat "$0 $1"\n')
        program.chmod(0o755)


def measure(system, count, folder, option):
    # In another process, since a child's peak of memory starts at its parent's.
    writer = multiprocessing.Process(target=install, args=(system, count, folder))
    writer.start()
    writer.join()
    listed = sum(path.stat().st_size for path in folder.glob("* -*"))
    command = [sys.executable, "-m", "rspec", "import", system, "--cluster", option, folder / "saved"]
    environment = {**os.environ, "PATH": f"{folder}:{os.defpath}"}
    child = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0
    commands = len((folder / "calls").read_text().splitlines())
    seconds = usage.ru_utime + usage.ru_stime
    return f"| {system} | {listed / 1e6:.0f} MB | {commands} | {seconds:.1f} s | {usage.ru_maxrss / 1024:.0f} MiB |"


def check(count, saved):
    state = rspec.recover(rspec.read_records(saved / "jobs.jsonl"), rspec.load(saved / "inventory.json"))
    assert not state.problems
    assert state.free.ncores == sum(CORES - cores_of(job) for job in range(count))


def check_site(count, saved):
    path_map = {"/etc/flux/system": saved}
    assert not any(report.findings for report in rspec.validate_config(saved / "conf.d", path_map).values())
    inventory = rspec.load_site(saved / "conf.d", path_map).inventory
    groups = [*inventory.domains("switch"), *inventory.domains("hostgroup")]
    assert (inventory.ncores, len(groups)) == (count * CORES, len(by_switch(count)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("systems", nargs="*", metavar="SYSTEM", default=rspec.batch.SYSTEMS)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--site", action="store_true")
    arguments = parser.parse_args()
    print("| System | Listing | Commands | Processor time | Peak memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as parent:
        folders = {system: Path(parent, system) for system in arguments.systems}
        for system, folder in folders.items():
            folder.mkdir()
            print(measure(system, arguments.nodes, folder, "--site" if arguments.site else "--save"), flush=True)
        for folder in folders.values():
            (check_site if arguments.site else check)(arguments.nodes, folder / "saved")


if __name__ == "__main__":
    main()
