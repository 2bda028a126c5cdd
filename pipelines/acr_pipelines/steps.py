"""The warehouse's steps, and the crawlers'."""

from acr_pipelines import skills
from acr_warehouse.steps import registry

STEPS = (*registry.STEPS, *skills.STEPS)
