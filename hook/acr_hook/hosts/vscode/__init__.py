"""Copilot Chat in VS Code.

- A command is measured, if the shell tells the terminal of it. Without an exit code its outcome is unknown.
- Other calls have a start at most. The model's time is known only where no slow call without an end can be
  in it.
- A request's tokens are only those of its last round, so they are left out.
"""
