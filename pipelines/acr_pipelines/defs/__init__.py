"""Dagster's definitions, by what they build. All are made from the steps, so a new step adds none."""
