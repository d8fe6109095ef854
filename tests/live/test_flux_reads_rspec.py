"""What rspec writes, Flux's C and Python readers take with the same meaning."""

import json
import select
import subprocess

import pytest
from cluster import PATIENCE_SECONDS
from hypothesis import given
from hypothesis import strategies as st
from support import needs_flux, plain

import rspec
from rspec.testing import documents

pytestmark = needs_flux

_READER = """
import json, sys
from flux.resource import ResourceSet

for line in sys.stdin:
    try:
        read = ResourceSet(line)
        answer = {"ranks": list(read.ranks), "hosts": list(read.nodelist), "R": json.loads(read.encode())}
    except Exception as error:
        answer = {"error": repr(error)}
    print(json.dumps(answer), flush=True)
"""

any_document = st.booleans().flatmap(lambda graph: documents(graph=graph))


@pytest.fixture(scope="module")
def resource_set():
    """One process reads every example, since Flux's Python is slow to start."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["flux", "python", "-c", _READER], text=True, **pipes) as reader:

        def read(R):
            print(rspec.dumps(R), file=reader.stdin, flush=True)
            assert select.select([reader.stdout], [], [], PATIENCE_SECONDS)[0]
            return json.loads(reader.stdout.readline())

        yield read


def decode(R, *options):
    done = subprocess.run(["flux", "R", "decode", *options], input=rspec.dumps(R), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@given(any_document)
def test_flux_R_decode_reads_the_same_ranks_hosts_and_ids(R):
    assert plain(json.loads(decode(R))) == plain(R)
    assert decode(R, "--ranks") == str(R.ranks)


@given(R=any_document)
def test_ResourceSet_reads_the_same_ranks_hosts_and_ids(resource_set, R):
    read = resource_set(R)
    assert "error" not in read
    assert (read["ranks"], read["hosts"]) == (list(R.ranks), list(R.nodelist))
    assert plain(read["R"]) == plain(R)
