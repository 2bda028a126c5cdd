"""OpenCode.

- Prompts are not recorded. A call that could have asked, by today's configuration or by a path outside the
  project, has a gap and no duration.
- 1.x stamps a command's start anew with its output. Then the gap runs from when the call was first written.
- MCP names are split by the configured servers.
- 2.x is read by its schema; no recorded session of it has been seen.
"""
