import io
import sys
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, Phase, settings

from rspec._cli.main import main

settings.register_profile("thorough", deadline=None, max_examples=1500, suppress_health_check=list(HealthCheck))
# Shrinking a random machine can take many minutes, so the quick profile shows a failure as it was found.
settings.register_profile(
    "quick",
    settings.get_profile("thorough"),
    derandomize=True,
    max_examples=80,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("quick")


class Output(NamedTuple):
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command in this process, and check its exit status."""

    def run(*arguments, stdin="", status=0):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        try:
            got = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            got = stop.code
        output = Output(*capsys.readouterr())
        assert got == status, output
        return output

    return run
