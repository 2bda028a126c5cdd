"""Cline, whose tasks have the same form in its forks Roo Code and Kilo Code.

- A task's calls and results are in its conversation, and its times and tokens in what the panel showed.
- The panel shows an edit as soon as the model begins to write it, so an edit has no time.
- Before Cline told the model a command's exit code, the outcome is unknown.
- The forks write the same whether or not they asked.
- Cline's newer sessions have one file, with the same messages.
"""
