"""The fleet's operator, who holds `ACR_OPERATOR_KEY`: a page, and the same as JSON."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse

from acr_api.access.auth import NEEDS_KEY, operator_key, require_operator
from acr_api.context import ServerDep
from acr_api.dashboard import access
from acr_api.dashboard.pages.fleet import fleet, sign_in
from acr_api.dashboard.render import PageRoute, PostedForm, html, respond, zone_of
from acr_api.errors import degraded
from acr_warehouse.catalog.keys import hash_key
from acr_warehouse.clock import now_ms
from acr_warehouse.errors import StorageError
from acr_warehouse.queries.fleet_summary import QUIET_HOURS, fleet_summary

router = APIRouter(tags=["operations"])
_pages = APIRouter(include_in_schema=False, route_class=PageRoute)
_PATH = "/operator"
QuietHours = Annotated[
    int, Query(ge=1, le=24 * 365, description="The silence after which an agent is quiet.")
]


@router.get("/api/v1/operator/fleet", dependencies=[Depends(require_operator)], openapi_extra=NEEDS_KEY)
def read_fleet(server: ServerDep, quiet_hours: QuietHours = QUIET_HOURS) -> dict[str, Any]:
    """The fleet's totals for 7 UTC days, and the agents that have gone quiet. Takes `ACR_OPERATOR_KEY`."""
    try:
        return fleet_summary(server.warehouse, now_ms(), quiet_hours)
    except StorageError as error:
        raise degraded(error) from error


@_pages.get(_PATH)
def fleet_page(request: Request, server: ServerDep, quiet_hours: QuietHours = QUIET_HOURS) -> Response:
    if not access.signer_of(access.COOKIE, access.cookie_of(request), [hash_key(operator_key())]):
        return html(request, "page.html", page=sign_in())
    page = fleet(fleet_summary(server.warehouse, now_ms(), quiet_hours), zone_of(request))
    return respond(request, page, "operator.html")


@_pages.post(_PATH)
def sign_in_or_out(request: Request, form: PostedForm) -> Response:
    key = operator_key()
    access.require_own_form(request, form)
    response = RedirectResponse(_PATH, 303)
    if form.get("action") == "sign-out":
        access.clear_cookie(request, response, _PATH)
    elif access.is_same(form.get("key", "").strip(), key):
        access.set_cookie(request, response, _PATH, "operator", hash_key(key))
    else:
        return html(request, "page.html", 403, page=sign_in("That is not this server's operator key."))
    return response


router.include_router(_pages)
