"""Mergeable facts by agent and day, and the history that lenses read."""
