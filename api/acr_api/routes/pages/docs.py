"""The API's reference page. It is rendered here, so it loads nothing from other hosts."""

from fastapi import APIRouter, Request, Response

from acr_api.dashboard.blocks import Page
from acr_api.dashboard.reference import operations_by_tag
from acr_api.dashboard.render import PageRoute, html
from acr_sdk.present.blocks import Note

router = APIRouter(include_in_schema=False, route_class=PageRoute)
_BASICS = (
    "Send an agent's key as `Authorization: Bearer KEY` or `X-Api-Key: KEY`. Bodies and answers are JSON. "
    'An error is `{"error": {"code", "message"}}`. A lens has a `state`: `real`, or `insufficient` with '
    "an `action`. One that cannot be read is a 503 with the code `LENS_DEGRADED`."
)


@router.get("/docs")
def reference(request: Request) -> Response:
    spec = request.app.openapi()
    page = Page("API reference", [Note("info", "", _BASICS)], f"OpenAPI {spec['openapi']}")
    return html(request, "reference.html", page=page, tags=operations_by_tag(spec))
