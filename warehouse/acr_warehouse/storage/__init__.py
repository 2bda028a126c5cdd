"""Immutable files, the engine that reads them, and how a job publishes new ones."""
