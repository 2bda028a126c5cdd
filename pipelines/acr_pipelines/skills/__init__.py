"""The steps that crawl for SKILL.md files. Each is off until its source has a URL."""

from functools import partial

from acr_warehouse.skills.sources import is_enabled
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import Run, Step, Table


def _crawl_npm(run: Run) -> Outcome:
    from acr_pipelines.skills import crawl, npm

    return crawl.crawl(run, npm.Npm)


def _crawl_github(run: Run) -> Outcome:
    from acr_pipelines.skills import crawl, github

    return crawl.crawl(run, github.GitHub)


STEPS = tuple(
    Step(
        name=f"crawl_{source}",
        group="skills",
        tables=(Table(f"{source}_skills", f"One skill found in {place}, kept in the catalog."),),
        build=build,
        # A pass starts once a day; the runs between carry on with one that was cut short.
        every_minutes=30,
        is_enabled=partial(is_enabled, source),
    )
    for source, place, build in (
        ("npm", "an npm package", _crawl_npm),
        ("github", "a GitHub repository", _crawl_github),
    )
)
