"""GitHub Copilot CLI.

- A call is measured from its start to its completion, less its prompts. Before 1.0.77 the log is not known
  to keep prompts, and gives gaps.
- Input tokens come with a clean shutdown, and not for what went before a compaction.
"""
