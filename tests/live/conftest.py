import importlib.util
import os
import subprocess
from pathlib import Path

import pytest
from cluster import Cluster, inventory, outside_any_instance

import rspec


@pytest.fixture(scope="session")
def flux_environment(tmp_path_factory):
    """Lends Flux's Python, which may be another than ours, rspec and the pure packages that a scheduler needs."""
    lent = tmp_path_factory.mktemp("packages")
    for name in ("networkx", "tomli"):
        if spec := importlib.util.find_spec(name):
            (lent / name).symlink_to(Path(spec.origin).parent)
    (lent / "rspec").symlink_to(Path(rspec.__file__).parent)
    paths = filter(None, [str(lent), os.environ.get("PYTHONPATH")])
    return {**outside_any_instance(), "PYTHONPATH": os.pathsep.join(paths)}


@pytest.fixture(scope="session")
def example_can_run(flux_environment):
    command = ["flux", "python", "-c", "import flux.scheduler, networkx, rspec; rspec.Recovery()"]
    done = subprocess.run(command, env=flux_environment, capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"Flux's Python cannot run the example: {done.stderr.splitlines()[-1]}")


@pytest.fixture
def start(tmp_path, flux_environment, monkeypatch, request):
    """Start an instance with a scheduler. `rspec recover --from-flux` then talks to it, and to no other."""
    folder = tmp_path / "instance"
    folder.mkdir()
    cluster = Cluster(folder, flux_environment)

    def started(scheduler, R=None, queues=None, housekeeping=False):
        if scheduler == "example":
            request.getfixturevalue("example_can_run")
        cluster.start(R or inventory(), queues, housekeeping)
        monkeypatch.setenv("FLUX_URI", cluster.uri)
        cluster.load(scheduler)
        return cluster

    yield started
    cluster.stop()
