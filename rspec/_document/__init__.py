"""Whole documents: reading, checking, editing and writing them."""
