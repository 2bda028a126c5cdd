"""Decides what may leave the machine, and sends it."""
