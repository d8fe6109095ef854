"""The rules of an inventory, and of the configuration that names it."""

from .rule import Rule

INVENTORY: dict[str, Rule] = {}
CONFIGURATION: dict[str, Rule] = {}
