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
    """An instance at one moment. Its first three fields are the arguments of `rspec.recover`."""

    # The jobs that a scheduler would meet in `hello()`. R stays text, so that its faults are kept too.
    records: list[dict[str, Any]]
    # The instance's R, as JSON text.
    inventory: str
    config: dict[str, Any]
    # Why Flux did not give the R of a job, by id.
    failed_lookups: dict[int, str]

    @property
    def scheduler(self) -> Optional[SchedulerName]:
        """The scheduler that was loaded, if it is one whose reload `rspec.recover` can predict."""
        return "fluxion" if site_of(self.config).scheduler.name == "fluxion" else None

    def save(self, folder: FilePath) -> None:
        """Write jobs.jsonl, inventory.json and config.json. The folder is made if need be."""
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
