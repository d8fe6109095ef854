"""Applying the edits that rules propose to the text of files, with all other bytes left as they are."""
