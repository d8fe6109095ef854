"""Putting running jobs back in their queues, as a scheduler must when it is reloaded."""
