"""flux-core's own scheduler tests, run from a built checkout with rspec's pool in place of Flux's."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support import needs_flux

CHECKOUT = os.environ.get("FLUX_CORE_CHECKOUT")

pytestmark = [needs_flux, pytest.mark.skipif(not CHECKOUT, reason="FLUX_CORE_CHECKOUT names no built flux-core")]

# The scripts load the schedulers themselves, so the default changes in each Python that runs a module.
SWAP = """
import os

if "FLUX_MODULE_URI" in os.environ:
    import flux.scheduler
    import rspec.flux

    class Witnessed(rspec.flux.pool_class):
        def alloc(self, jobid, request):
            open(os.path.join(os.path.dirname(__file__), "used"), "w").close()
            return super().alloc(jobid, request)

    flux.scheduler.Scheduler.pool_class = Witnessed
"""


@pytest.mark.parametrize(
    "script", ["t2300-sched-simple", "t2302-sched-simple-up-down", "t2306-sched-fifo", "t2307-sched-backfill"]
)
def test_it_passes(script, flux_environment, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SWAP)
    path = os.pathsep.join([str(tmp_path), flux_environment["PYTHONPATH"]])
    environment = {**flux_environment, "PYTHONPATH": path, "FLUX_IPADDR_INTERFACE": "lo"}

    done = subprocess.run(
        [f"./{script}.t"], cwd=Path(CHECKOUT, "t"), env=environment, capture_output=True, text=True, timeout=900
    )

    print(done.stdout, done.stderr)
    assert re.findall("(?m)^not ok.*", done.stdout) == []
    assert "# passed all" in done.stdout
    assert (tmp_path / "used").exists()
