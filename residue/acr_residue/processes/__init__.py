"""Which processes and ports are the task's."""
