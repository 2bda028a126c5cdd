"""Cursor.

- A second event times a command or an MCP call without its prompt, and names the server, which is
  `mcp:unknown` until then. A call that took over 2 s longer than it ran probably asked.
- It also runs Claude Code's hooks. Its events are told by their payload, so each call is one receipt.
- Its database is read only by `acr import`. A hook may give a call another id than the database does, so
  such calls are paired by their time. As in the hooks, a subagent's chat is a session of its own.
- The database's token counts are mostly 0 and say nothing of the cache, so they are left out.
"""
