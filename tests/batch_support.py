"""Stand-ins for the commands of batch systems, which print what the real ones once did."""

from support import DATA

PROGRAMS = ("scontrol", "oarstat", "qstat", "qhost", "qconf", "oarnodes", "oarnotify", "oaradmissionrules", "pbsnodes")
# Prints the file that is named after its first words, or fails with the one that ends in .err.
_REPLAY = """#!/bin/sh
file="${0%/*}/../${0##*/}-${1#-}"
case "$*" in "-v "*) file="${file%-v}-av";; "show "*) file="${file%show}$2";; *" partition") file="${file%a}$3";; esac
case "$*" in *"-F json"*) file="$file-F";; "-p -J"*) file="$file-J";; esac
echo "${0##*/} $* $SLURM_TIME_FORMAT" >> "${0%/*}/../calls"
PATH=/usr/bin:/bin
[ -e "$file.err" ] && { cat "$file.err" >&2; exit 1; }
exec cat "$file.txt"
"""


def install_recording(name, folder):
    """Copy a recording of tests/data/batch to a folder, and return the PATH on which its commands are."""
    recording = DATA / "batch" / name
    for path in [*recording.parent.glob("*.txt"), *recording.glob("*.txt")]:
        (folder / path.name).write_bytes(path.read_bytes())
    (folder / "bin").mkdir()
    for program in PROGRAMS:
        (folder / "bin" / program).write_text(_REPLAY)
        (folder / "bin" / program).chmod(0o755)
    return str(folder / "bin")
