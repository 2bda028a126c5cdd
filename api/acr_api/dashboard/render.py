"""Turns a page into a response: HTML under a strict content security policy, or a table as CSV."""

import hashlib
import logging
import re
from collections.abc import Callable, Coroutine
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, unquote
from zoneinfo import ZoneInfo

import jinja2
import msgspec
from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute

from acr_api.dashboard.access import form_token
from acr_api.dashboard.blocks import Page
from acr_api.dashboard.charts import draw
from acr_api.dashboard.visit import changed
from acr_api.errors import ApiError, as_api_error, invalid
from acr_sdk import __version__
from acr_sdk.present.blocks import Link, Note, tables_in
from acr_warehouse.errors import InvalidQueryError
from acr_warehouse.lenses.query import parse_query

logger = logging.getLogger("acr")
_STATIC = Path(__file__).with_name("static")
_ZONE_COOKIE = "acr_tz"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Robots-Tag": "noindex",
}
_TITLES = {401: "Open your dashboard", 403: "Refused", 404: "Not found", 410: "This link has expired"}


@cache
def static_files() -> dict[str, bytes]:
    return {f.relative_to(_STATIC).as_posix(): f.read_bytes() for f in _STATIC.rglob("*") if f.is_file()}


@cache
def _static_url(name: str) -> str:
    return f"/static/{name}?v={hashlib.sha256(static_files()[name]).hexdigest()[:8]}"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"static": _static_url, "version": __version__, "draw": draw}
    # Plain text, which is escaped like any other when it lands in an attribute.
    environment.filters["json"] = lambda value: msgspec.json.encode(value).decode()
    return environment


def zone_of(request: Request) -> ZoneInfo:
    """`tz` in the URL, else the zone that the browser left in a cookie, else UTC."""
    if named := request.query_params.get("tz"):
        return parse_query({"tz": named}).zone
    return _browser_zone(request)


def _browser_zone(request: Request) -> ZoneInfo:
    try:
        return parse_query({"tz": unquote(request.cookies.get(_ZONE_COOKIE, ""))}).zone
    except InvalidQueryError:
        return ZoneInfo("UTC")


def respond(request: Request, page: Page, template: str = "page.html", **values: Any) -> Response:
    """The page, or the table that `?csv=` names."""
    name, page = request.query_params.get("csv"), replace(page, sort=request.query_params.get("sort", ""))
    if page.sort and not re.fullmatch(r"[\w-]+\.\w+(:asc|:desc)?", page.sort):
        raise invalid("sort is a table's name, a dot and a column's, such as sinks.failure_count:desc.")
    if name is None:
        return html(request, template, page=page, zone=zone_of(request), **values)
    table = tables_in(page.blocks).get(name)
    if table is None:
        raise ApiError(404, "NOT_FOUND", f"This page has no table {name!r} now. Open it, and use a CSV link.")
    headers = {"Content-Disposition": f'attachment; filename="acr-{table.name}.csv"', **_HEADERS}
    # Excel reads a file without a byte order mark in the system's own encoding.
    return Response(table.csv().encode("utf-8-sig"), headers=headers, media_type="text/csv; charset=utf-8")


def html(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    shared: dict[str, Any] = {
        "here": partial(changed, request.query_params),
        # A presenter's links are to an agent's pages, which lead nowhere from anyone else's.
        "href": values["visit"].href
        if "visit" in values
        else lambda link: link if isinstance(link, str) else "",
        "form_token": form_token(request),
        "zone": _browser_zone(request),
        "posted": {},
    }
    return HTMLResponse(_templates().get_template(template).render(shared | values), status, _HEADERS)


def problem(request: Request, error: Exception, template: str = "page.html", **values: Any) -> HTMLResponse:
    """An error as a page. A lens that cannot be read says so; it never shows zeros."""
    known = as_api_error(error)
    if known.status == 500:
        logger.error("A page failed.", exc_info=error)
    message = known.body["error"]["message"]
    if known.status >= 500:
        text = f"{message} No figure is shown, since none could be trusted. Run `acr doctor`."
        title, notice = "Unavailable", Note("degraded", "Degraded", text, [Link("Try again", "")])
    else:
        title = _TITLES.get(known.status, "That cannot be done")
        notice = Note("info", "", message, values.pop("links", ()))
    response = html(request, template, known.status, page=Page(title, [notice]), **values)
    response.headers.update(known.headers or {})
    return response


class PageRoute(APIRoute):
    """A route whose errors are pages, not the JSON envelope."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            try:
                return await handle(request)
            except Exception as error:
                return problem(request, error)

        return handle_or_explain


async def _posted(request: Request) -> dict[str, str]:
    fields = parse_qsl((await request.body()).decode(errors="replace"))
    # Postgres can neither store nor compare a NUL.
    return {name: value.replace("\0", "\ufffd") for name, value in fields}


PostedForm = Annotated[dict[str, str], Depends(_posted)]
