"""Goose.

- A request and its answer are stamped in whole seconds, and not as the call starts and ends. So no time is
  taken from them, and tokens come as totals.
- Its older shell dropped the exit code, so there a command's outcome is unknown.
- A session that Goose hands to another agent is left to that agent's own records.
"""
