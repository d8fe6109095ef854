"""The rules of a configuration's files and comments, whatever tables they hold."""

from .rule import warning

_CORE = "flux-core 0.88"

FOLDER = {
    "file-backup": warning(
        "Flux reads every *.toml file of the folder, so a backup undoes edits: its values count if its name comes "
        "later, and a key that was deleted comes back in any case.",
        "Move the backup out of the folder, or end its name in .bak.",
        _CORE,
    ),
    "file-unread": warning(
        "A file of the folder has Flux's tables, but Flux reads only names that end in .toml and do not start with "
        "a dot.",
        "Rename the file. If it is not meant to be read, end its name in .bak or .disabled.",
        _CORE,
    ),
    "file-order": warning(
        "Two files give one key different values, and the locale decides which is read last. In C, capitals come "
        "first and punctuation counts. In en_US.UTF-8, neither is so.",
        "Set the key in one file, or start the names with numbers of one width, such as 10- and 20-.",
        _CORE,
    ),
    "allowance-unused": warning(
        "A comment `# rspec: ignore RULE` allows nothing. It would hide a later mistake on its line.",
        "Remove the comment, or put it at the end of the line that the finding points to.",
        "rspec",
    ),
}
