"""Writes the hooks into the hosts' settings, and checks that they work."""
