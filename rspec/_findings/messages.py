"""Putting users' text and values into messages, short and safe for a terminal."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence


class BadNumber:
    """A number in a text that no Python value should stand for."""

    def __init__(self, rule: str, text: str) -> None:
        self.rule = rule
        self.text = text


def printable(text: str) -> str:
    """Escape control characters, line breaks and whatever else a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1].replace("\x7f", r"\u007f") for c in text)


def shorten(text: str, width: int = 60) -> str:
    """Printable text of about `width` characters at most, with the middle left out."""
    if len(text) > width:
        text = f"{text[: width * 2 // 3]}...{text[-(width // 4) :]}"
    return printable(text)


def quote(text: str, width: int = 60) -> str:
    return f'"{shorten(text, width)}"'


def describe(value: object) -> str:
    """Name a JSON value in a few words."""
    if isinstance(value, str):
        return f"the string {quote(value)}" if value else "an empty string"
    if isinstance(value, dict):
        return "an object"
    if isinstance(value, (list, tuple)):
        return "an array"
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    if value is None or isinstance(value, (bool, int, float)):
        return json.dumps(value)
    if isinstance(value, BadNumber):
        return shorten(value.text)
    return f"a Python {type(value).__name__}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(words: Sequence[str], most: int = 6) -> str:
    """Join words as a sentence does, and count those past the first few."""
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def near_miss(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a slip of the fingers for."""
    word = word.lower()
    letters = set(word)
    alike = {
        choice.lower(): choice
        for choice in sorted(choices)
        if abs(len(choice) - len(word)) <= 2 and len(letters.difference(choice.lower())) <= 2
    }
    if not alike:
        return None
    import difflib  # Slow to import, and not needed to check a clean file.

    swapped = [choice for choice in alike if sorted(choice) == sorted(word)]
    found = swapped or difflib.get_close_matches(word, alike, n=1, cutoff=0.8)
    return alike[found[0]] if found else None
