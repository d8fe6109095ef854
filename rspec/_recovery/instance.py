"""The pool's way to `reading` and `state`."""

from __future__ import annotations

from functools import partial
from typing import Any

from .reading import read_job, site_for_jobs, stored_arguments
from .state import state_of


class Instance:
    def __init__(self, inventory: Any, config: Any) -> None:
        site = site_for_jobs(inventory, config)
        self.excluded, self.queues = site.excluded, site.queues
        self.arguments = partial(stored_arguments, site)
        self.read, self.state = partial(read_job, site), partial(state_of, site)
