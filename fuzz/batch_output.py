"""Fuzz the readers of what batch systems print. Anything but a valid R or an rspec.Error is a fault.

pip install atheris
python fuzz/batch_output.py CORPUS_FOLDER -max_total_time=600
"""

import json
import os
import re
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["rspec"]):
    import rspec
    import rspec.batch
    from rspec._findings import limits
    from rspec._os.programs import ProgramFailed
    from rspec.batch._cluster import read_cluster
    from rspec.batch._job import read_job
    from rspec.batch._site.importing import read_site
    from rspec.batch._site.tables import Bootstrap
    from rspec.batch._sources import Sources
    from rspec.batch._systems import TABLE

RECORDINGS = Path(__file__).parent.parent / "tests" / "data" / "batch"
_FIRST_JOB_ID = re.compile(r'(?:JobId=|Job Id: |<JB_job_number>|")([0-9]+)')

# Listing millions of hosts is allowed, and would only slow the search.
limits.LISTED = 2000


class Replayed(Sources):
    """Answers from sections of the input, which are named as the recordings are."""

    def __init__(self, sections, *, inside):
        lines = sections.get("env", "").splitlines()
        variables = dict(line.partition("=")[::2] for line in lines)
        super().__init__(
            {name: name if name in sections else value for name, value in variables.items()}, inside=inside
        )
        self._sections = sections

    def _run(self, words, variables):
        name = words[-1] if words[1] == "show" or words[-1] == "partition" else words[1].lstrip("-")
        return self._read(f"{words[0]}-{name}" + "-F" * ("json" in words))

    def _read(self, path):
        if path not in self._sections:
            raise ProgramFailed("absent")
        return self._sections[path]


def read_one(data):
    sections = dict(part.partition("\n")[::2] for part in data.decode(errors="replace").split("\0"))
    system, _, job = sections.get("job", "").partition(" ")
    if system not in rspec.batch.SYSTEMS or not re.fullmatch(r"[0-9][0-9._+]*", job):
        return
    for read in (one_job, whole_cluster, whole_site):
        try:
            notes = read(system, job, sections)
        except (rspec.Error, ProgramFailed) as error:
            notes = [str(error)]
        assert all(note.isprintable() for note in notes), notes


def one_job(system, job, sections):
    R, notes = read_job(system, job, Replayed(sections, inside=True), {})
    assert not rspec.validate(rspec.dumps(R)).findings
    return notes + rspec.batch.request(system, R, any_hosts=True).notes


def whole_cluster(system, job, sections):
    cluster = read_cluster(system, Replayed(sections, inside=False), {}, with_jobs=True)
    assert not rspec.validate(rspec.dumps(cluster.inventory), role="inventory").findings
    assert not any(rspec.validate(json.dumps(job["R"])).findings for job in cluster.jobs if "R" in job)
    return [*cluster.notes, *(problem.message for problem in cluster.problems)]


def whole_site(system, job, sections):
    site = read_site(TABLE[system], Replayed(sections, inside=False), {}, Bootstrap(None, None, None))
    assert all(text.replace("\n", "").isprintable() for name, text in site.files.items() if name.endswith(".toml"))
    return site.notes


def write_seeds(corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    for folder in filter(Path.is_dir, RECORDINGS.glob("*/*")):
        own = {path.stem: path.read_text() for path in sorted(folder.glob("*.txt"))}
        sections = {**{path.stem: path.read_text() for path in folder.parent.glob("*.txt")}, **own}
        first = _FIRST_JOB_ID.search("".join(own.values()))
        sections["job"] = f"{folder.parent.name} {first[1] if first else 1}"
        # The second seed has no commands, which leads to the readers of variables and files.
        alone = {name: text for name, text in sections.items() if "-" not in name}
        for suffix, seed in (("", sections), ("-alone", alone)):
            text = "\0".join(f"{name}\n{content}" for name, content in seed.items())
            (corpus / f"{folder.parent.name}-{folder.name}{suffix}").write_text(text)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if not os.path.isfile(sys.argv[1]):
        write_seeds(Path(sys.argv[1]))
    atheris.Setup(sys.argv, read_one)
    atheris.Fuzz()
