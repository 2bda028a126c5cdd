"""Pieces that several routes' request bodies share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints

from acr_warehouse.composition import Composition

MOST_ITEMS = 512


def text(longest: int, *, shortest: int = 1) -> Any:
    """Text for the catalog. Control characters are refused: Postgres cannot store them all."""
    return StringConstraints(min_length=shortest, max_length=longest, pattern=r"^[^\x00-\x1f]*$")


Name = Annotated[str, text(128)]
Version = Annotated[str, text(64, shortest=0)]
Names = Annotated[list[Name], Field(max_length=MOST_ITEMS)]
CompositionSource = Literal["agent_reported", "mcp_observed"]


class Part(BaseModel):
    id: Name
    name: Name | None = None
    version: Version | None = None


class SubComponent(Part):
    type: Annotated[str, text(32)] | None = None


class Component(Part):
    hash: Name | None = None
    sub_components: Annotated[list[SubComponent], Field(max_length=MOST_ITEMS)] | None = None


Components = Annotated[list[Component], Field(max_length=MOST_ITEMS)]


class CompositionBody(BaseModel):
    mcps: Names | None = None
    tools: Names | None = None
    skills: Names | None = None
    skill_hashes: Names | None = None
    skill_components: Components | None = None
    mcp_components: Components | None = None
    api_components: Components | None = None
    tool_components: Components | None = None

    def stored(self) -> Composition:
        return self.model_dump(exclude_none=True)
