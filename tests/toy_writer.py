"""A scheduling writer that gives each rank a weight. This file and one row are all that a new writer takes."""

from rspec import Rule
from rspec._json.schema import malformed
from rspec._writers.base import Writer

WEIGHTS = {"title": "an object of weights by rank", "type": "object"}


class Toy(Writer):
    rules = {"toy-unweighed": Rule("warning", "A rank has no weight.", "Give it one.", "The toy")}  # noqa: RUF012
    schema = {"properties": {"weights": {"$ref": "#/$defs/weights"}}, "$defs": {"weights": WEIGHTS}}  # noqa: RUF012

    def check(self, path, findings):
        if type(self.data.get("weights")) is not dict:
            malformed("toy/weights", self.data.get("weights"), (*path, "weights"), findings)

    def check_agreement(self, resources, path, findings):
        for start, stop in resources.ranks:
            for rank in range(start, stop):
                if str(rank) not in self.data["weights"]:
                    findings.add("toy-unweighed", (*path, "weights"), f"rank {rank} has no weight")

    def restricted(self, before, after, *, keep_rankless=False):
        weights = self.data["weights"].items()
        return {**self.data, "weights": {rank: weight for rank, weight in weights if after.host(int(rank))}}
