"""Qwen Code.

- Its lines have Claude Code's envelope around Gemini's parts, and it is known by the parts.
- A batch's results are written together. The host's own figure for a call includes its prompt, so it only
  says when the gap ended.
- A subagent's calls are seen where it has a file of its own.
"""
