"""Cursor.

- A second event times a command or an MCP call without its prompt, and names the server, which is
  `mcp:unknown` until then. A call that took over 2 s longer than it ran probably asked.
- It also runs Claude Code's hooks. Its events are told by their payload, so each call is one receipt.
"""
