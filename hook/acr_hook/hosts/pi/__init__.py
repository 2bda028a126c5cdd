"""pi.

- A call has no start of its own, so its time is a gap. Nothing asks but an extension.
- The calls inside a `codemode` script count in its place, with their durations and approximate times.
- A call whose message was aborted never ran, and its outcome is unknown.
"""
