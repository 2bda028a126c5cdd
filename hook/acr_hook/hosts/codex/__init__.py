"""Codex CLI.

- A command that yields and its polls are each a call, with the time that it blocked and the command's
  program. One of them has the outcome, and the others are `unknown`.
- In code mode the calls inside a script count. A script that shows none counts as `platform:exec`.
- Under `approval_policy: never` nothing waits on you. Under other policies a call could prompt if it asked
  to leave the sandbox, or if it is a command, edit or MCP call with a delay of over 2 s that neither the
  model nor another call explains.
- Hooks give no exit code, and no event at all when an MCP call fails. Those outcomes are `unknown` until
  the rollout is read.
- A fork or a subagent copies its parent's history. The copy counts only if the original is gone, and then
  its calls are placed end to end before the fork. The oldest rollouts have no time for each call, so theirs
  are placed end to end from the session's start.
- A subagent is in its parent's session if the rollout names that, and else in its own.
"""
