"""The operator's pages, under a cookie that `ACR_OPERATOR_KEY` or `acr fleet --open` gives."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from acr_api.access.auth import operator_key, operator_keys
from acr_api.context import ServerDep
from acr_api.dashboard import access
from acr_api.dashboard.blocks import Page
from acr_api.dashboard.pages import fleet
from acr_api.dashboard.render import PageRoute, PostedForm, html, respond, zone_of
from acr_api.errors import ApiError
from acr_sdk.links import LINK
from acr_warehouse.catalog.keys import hash_key
from acr_warehouse.clock import now_ms
from acr_warehouse.fleet.advice import fleet_advice
from acr_warehouse.fleet.report import fleet_report
from acr_warehouse.fleet.scope import PARAMETERS
from acr_warehouse.fleet.summary import MOST_QUIET_HOURS, QUIET_HOURS, silence
from acr_warehouse.lenses.query import number_between

router = APIRouter(prefix=fleet.ROOT, include_in_schema=False, route_class=PageRoute)
_SUBJECT = "operator"


@router.get("")
def report_page(request: Request, server: ServerDep) -> Response:
    if refusal := _refusal(request, server):
        return refusal
    given, now = request.query_params, now_ms()
    hours = number_between("quiet_hours", given.get("quiet_hours") or str(QUIET_HOURS), 1, MOST_QUIET_HOURS)
    body = fleet_report(server.warehouse, _asked(request, "by", "limit"), now)
    return _shown(request, fleet.report(body, silence(server.warehouse, now, hours), given), body, body["by"])


@router.get("/advice")
def advice_page(request: Request, server: ServerDep) -> Response:
    if refusal := _refusal(request, server):
        return refusal
    body = fleet_advice(server.warehouse, _asked(request), now_ms())
    return _shown(request, fleet.advice(body), body, "advice")


@router.get("/link/{token}")
def follow_link(request: Request, server: ServerDep, token: str) -> Response:
    secret = access.signer_of(LINK, token, map(hash_key, operator_keys(server)))
    if secret is None:
        raise ApiError(410, "LINK_EXPIRED", "This link has ended. Run `acr fleet --open` for another.")
    given = request.query_params
    chosen = {name: given[name] for name in ("by", "limit") if name in given}
    response = RedirectResponse(fleet.url(given, "/advice" * (given.get("page") == "advice"), **chosen), 303)
    access.set_cookie(request, response, fleet.ROOT, _SUBJECT, secret)
    return response


@router.post("")
@router.post("/advice")
def sign_in_or_out(request: Request, form: PostedForm) -> Response:
    access.require_own_form(request, form)
    response = RedirectResponse(request.url.path, 303)
    if form.get("action") == "sign-out":
        access.clear_cookie(request, response, fleet.ROOT)
    elif access.is_same(form.get("key", "").strip(), key := operator_key()):
        access.set_cookie(request, response, fleet.ROOT, _SUBJECT, hash_key(key))
    else:
        return html(request, "page.html", 403, page=fleet.sign_in("That is not this server's operator key."))
    return response


def _refusal(request: Request, server: ServerDep) -> Response | None:
    if access.signer_of(access.COOKIE, access.cookie_of(request), map(hash_key, operator_keys(server))):
        return None
    operator_key()
    return html(request, "page.html", page=fleet.sign_in())


def _asked(request: Request, *others: str) -> dict[str, str]:
    given = {name: value for name, value in request.query_params.items() if name in (*PARAMETERS, *others)}
    return {**given, "tz": zone_of(request).key}


def _shown(request: Request, page: Page, body: Any, current: str) -> Response:
    values = {"menu": fleet.menu(request.query_params), "scopes": fleet.SCOPES}
    return respond(request, page, "operator.html", body=body, current=current, **values)
