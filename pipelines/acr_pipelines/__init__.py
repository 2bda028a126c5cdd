"""The pipeline in Dagster: assets, checks, jobs and a sensor over the warehouse's steps."""
