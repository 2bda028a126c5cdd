"""Joins the two ways to name a skill, so that a signal under one reaches those who know the other."""

from collections import Counter, defaultdict

import polars as pl

from acr_warehouse.catalog.alerts.subscriptions import declared_skills
from acr_warehouse.catalog.registry.skills import published_skills
from acr_warehouse.storage.warehouse import Warehouse

PREFIX = "skill:"
_HASH_TARGET = rf"^{PREFIX}[0-9a-f]{{64}}$"


class SkillNames:
    """A hash has the name that most agents declare it under, or else the one that it was published under."""

    def __init__(self, warehouse: Warehouse, called: pl.Series, voters: pl.DataFrame) -> None:
        """`called` are targets that were called, some of which may be `skill:HASH`."""
        called_hashes = set(called.filter(called.str.contains(_HASH_TARGET)).str.strip_prefix(PREFIX))
        voter_of = dict(voters.select("agent_id", "voter").rows())
        with warehouse.catalog.read() as connection:
            # By voter, in the place of the agent.
            self.declared = [
                (voter_of[agent], target, digest, at)
                for agent, target, digest, at in declared_skills(connection)
                if agent in voter_of
            ]
            self.hashes = called_hashes | {digest for _, _, digest, _ in self.declared if digest}
            published = published_skills(connection, self.hashes)
        self.published = {digest: one.skill.target for digest, one in published.items()}
        cast = {(voter, digest, target) for voter, target, digest, _ in self.declared if target and digest}
        votes = Counter((digest, target) for _, digest, target in cast)
        most_last = sorted(votes, key=lambda pair: (votes[pair], pair))
        self._names = {**self.published, **dict(most_last)}
        self._hashes: dict[str, set[str]] = defaultdict(set)
        for digest in self.hashes:
            self._hashes[self.target_of(digest)].add(digest)
        for digest, target in self.published.items():
            self._hashes[target].add(digest)

    def target_of(self, skill_hash: str) -> str:
        return self._names.get(skill_hash, PREFIX + skill_hash)

    def hashes_of(self, target: str) -> set[str]:
        return self._hashes.get(target, set())

    def by_name(self, target: pl.Expr) -> pl.Expr:
        """Puts calls to `skill:HASH` under the skill's name."""
        return target.replace({PREFIX + digest: name for digest, name in self._names.items()})
