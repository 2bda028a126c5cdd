"""Resolver and search answers over HTTP, from a large generated catalog. Each figure is a median."""

import argparse
import random
import statistics
import tempfile
import time
from pathlib import Path

from acr_warehouse.catalog.registry.document import read_skill
from acr_warehouse.catalog.registry.skills import record_location
from acr_warehouse.clock import now_ms
from tests.support.environment import isolated_environment
from tests.support.server import running_server
from tests.support.skills import skill_md

SKILLS_IN_A_PACKAGE = 10


def fill(server, count: int) -> list[str]:
    chance, hashes = random.Random(1), []
    words = [f"topic{index}x" for index in range(2000)]
    with server.warehouse.catalog.write() as connection:
        for first in range(0, count, SKILLS_IN_A_PACKAGE):
            texts = (
                skill_md(f"skill-{index}", description=f"Helps with {' '.join(chance.sample(words, 20))}")
                for index in range(first, first + SKILLS_IN_A_PACKAGE)
            )
            documents = [read_skill(text.encode()) for text in texts]
            record_location(connection, "npm", f"package-{first}", documents, now_ms())
            hashes += [document.hash for document in documents]
    return chance.sample(hashes, 50)


def median_ms(server, path: str, **query: object) -> float:
    times = []
    for _ in range(21):
        started = time.perf_counter()
        server.get(path, **query)
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skills", type=int, default=50_000)
    count = parser.parse_args().skills
    with tempfile.TemporaryDirectory() as name, isolated_environment(Path(name)), running_server() as server:
        hashes, search = fill(server, count), "/api/v1/skill-catalog/search"
        print(f"{count:,} skills. Baseline, /v1/health: {median_ms(server, '/v1/health'):.1f} ms")
        for label, target_ms, path, query in (
            ("one hash", 10, f"/v1/skill/{hashes[0]}", {}),
            ("a check of 50 hashes", 50, "/v1/composition/check", {"skill_hash": hashes}),
            ("a search that matches 1%", 100, search, {"q": "topic7x"}),
            ("a search that matches all", 300, search, {"q": "helps"}),
        ):
            print(f"{label}: {median_ms(server, path, **query):.1f} ms (target {target_ms} ms)")


if __name__ == "__main__":
    main()
