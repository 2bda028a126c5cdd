"""Claude Code.

- No call waits on you in `bypassPermissions`, `dontAsk` or `auto` mode, or under `claude -p`, unless the
  host says that it asked. In `acceptEdits` the same holds for edits inside the project. A subagent has its
  session's mode. A denial by a rule, a hook or the classifier is a refusal, but no wait on you.
- Calls of one message run one after another, except reads, searches, fetches and subagents. Each is timed
  from its turn.
- A command blocks for at most its own `timeout`, or else `BASH_DEFAULT_TIMEOUT_MS` or 2 minutes. Early 2.1
  versions log the progress of any command that runs for 3 s, so in a transcript with such lines a command
  without them has that bound. A call that the host moves to the background counts for the time that it
  blocked.
- A tool that the model's server runs, such as the advisor, is a call, and its tokens count.
- A tool's name that the host never accepted is `platform:unknown-tool`.
- The `PermissionRequest` hook only observes. `PermissionDenied` is added once your latest transcripts all
  come from 2.1.101 or later: earlier versions ignore a settings file that names an event they do not know.
- Hooks give durations from 2.1.119. An MCP name is cut at its first `__`. Connectors of claude.ai are not
  in the composition.
"""
