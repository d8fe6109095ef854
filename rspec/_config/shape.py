"""The validated copy of a table, under its other name."""

from .schema import validated_copy

sound_copy = validated_copy
