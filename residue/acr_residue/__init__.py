"""Residue: evidence of what a task left behind. It observes, and never cleans up."""

__version__ = "0.2.0"
