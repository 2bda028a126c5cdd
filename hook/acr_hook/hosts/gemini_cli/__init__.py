"""Gemini CLI.

- It stamps all calls of a batch when the last one ends. Hooks tell them apart. In an imported chat the slow
  calls share that gap, and reads and edits beside them have no time.
- Hooks give no call id: events and chats are paired by tool, arguments and time.
- Prompts are not recorded: any call but a to-do could have asked.
- A chat's MCP names are matched against the configured servers. A fetch has a host only if its prompt names
  just one.
"""
