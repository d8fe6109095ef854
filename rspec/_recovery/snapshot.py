"""All that recovery needs of a running instance, and the three files that keep it."""

import errno
import json
import os
from pathlib import Path
from typing import Any, NamedTuple, Optional

from .._config.site import site_of
from .._os import files, inputs
from .._os.files import FilePath
from .._public import public
from .results import SchedulerName


class Snapshot(NamedTuple):
    """A running instance at one moment. The first three fields are the arguments of `rspec.recover`.

    - `records`: the jobs that a scheduler would be told of when it loads. Each R stays text, so its faults are kept.
    - `inventory`: the instance's R, as JSON text.
    - `config`: the queues, the exclusions, and the settings of Fluxion that bear on a reload.
    - `failed_lookups`: for each job whose R Flux did not give, the reason, by job id.
    """

    records: list[dict[str, Any]]
    inventory: str
    config: dict[str, Any]
    failed_lookups: dict[int, str]

    @property
    def scheduler(self) -> Optional[SchedulerName]:
        """The `scheduler` argument for `rspec.recover`: "fluxion" if that was loaded, and otherwise None."""
        return "fluxion" if site_of(self.config).scheduler.name == "fluxion" else None

    def save(self, folder: FilePath) -> None:
        """Write jobs.jsonl, inventory.json and config.json into a folder, which is made if it does not exist."""
        contents = {
            "inventory.json": f"{self.inventory}\n",
            "config.json": f"{json.dumps(self.config, indent=2)}\n",
            "jobs.jsonl": "".join(f"{json.dumps(record)}\n" for record in self.records),
        }
        for name, text in contents.items():
            inputs.check_replacement(Path(folder, name), text.encode())
        try:
            os.makedirs(folder, exist_ok=True)
        except FileExistsError:
            raise NotADirectoryError(errno.ENOTDIR, "this is a file, not a folder", os.fspath(folder)) from None
        for name, text in contents.items():
            files.write_atomically(Path(folder, name), text.encode())


public(Snapshot, "rspec.flux")
