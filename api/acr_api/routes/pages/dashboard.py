"""The dashboard's URLs: the link that signs a browser in, an agent's pages, and their static files."""

from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from acr_api.context import ServerDep
from acr_api.dashboard import access
from acr_api.dashboard.blocks import Page
from acr_api.dashboard.menu import MENU, PAGES, Entry
from acr_api.dashboard.pages.alerts import unread_count
from acr_api.dashboard.render import PageRoute, PostedForm, html, problem, respond, static_files, zone_of
from acr_api.dashboard.visit import SCOPES, WINDOW, Visit, root_of
from acr_api.errors import ApiError, as_api_error
from acr_sdk.links import LINK
from acr_sdk.present.blocks import Link, Note
from acr_warehouse.errors import StorageError
from acr_warehouse.lenses.facets import facet_values

router = APIRouter(include_in_schema=False, route_class=PageRoute)
_PAGE = f"{root_of('{agent_id}')}/{{name}}"
_HOW_IN = "Run `acr open` on the agent's machine: it opens a link that signs this browser in."
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@router.get("/")
@router.get("/dashboard")
def front_page(request: Request) -> Response:
    notice = Note("info", "", f"A profile is its agent's alone. {_HOW_IN}", [Link("API reference", "/docs")])
    return html(request, "page.html", page=Page("Open your dashboard", [notice]))


@router.get("/static/{name:path}")
async def static_file(name: str) -> Response:
    if name not in static_files():
        raise ApiError(404, "NOT_FOUND", "There is no such file.")
    # Pages name each file with a hash of its content.
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return Response(
        static_files()[name], 200, headers, _MEDIA_TYPES.get(PurePosixPath(name).suffix, "text/plain")
    )


@router.get("/o/{token}")
@router.get("/o/{token}/{session}")
def follow_link(request: Request, server: ServerDep, token: str, session: str | None = None) -> Response:
    """Trades the link's token for a cookie, and leaves the token out of the address bar."""
    holder = access.holder_of(server.warehouse, LINK, token)
    if holder is None:
        message = "A link works for 24 hours, and ends with the key that made it. Run `acr open` for another."
        raise ApiError(410, "LINK_EXPIRED", message)
    root = root_of(holder.agent.agent_id)
    page = f"session?{urlencode({'session': f'ses_{session}'})}" if session else "overview"
    response = RedirectResponse(f"{root}/{page}", 303)
    access.set_cookie(request, response, root, holder.agent.agent_id, holder.secret)
    return response


def _visit(request: Request, server: ServerDep, agent_id: str) -> Visit:
    holder = access.holder_of(server.warehouse, access.COOKIE, access.cookie_of(request))
    if holder is None or holder.agent.agent_id != agent_id:
        raise ApiError(401, "UNAUTHORIZED", f"This browser is not signed in as that agent. {_HOW_IN}")
    server.request_limit.spend(agent_id)
    given = {name: value for name, value in request.query_params.items() if value}
    is_embedded = server.options.local is not None
    return Visit(server.warehouse, holder.agent, zone_of(request), given, str(request.base_url), is_embedded)


VisitDep = Annotated[Visit, Depends(_visit)]


@router.get(root_of("{agent_id}"))
def first_page(visit: VisitDep) -> Response:
    return RedirectResponse(visit.url("overview"), 303)


@router.get(_PAGE)
def show_page(request: Request, visit: VisitDep, name: str) -> Response:
    entry = _entry(name)
    visit.default_scope = entry.default_scope or visit.default_scope
    try:
        return respond(request, entry.build(visit), "agent.html", **_frame(visit, entry))
    except Exception as error:
        # Within the menu and the pickers, so that there is a way on.
        return problem(request, error, "agent.html", **_frame(visit, entry))


@router.post(_PAGE)
def change(request: Request, visit: VisitDep, name: str, form: PostedForm) -> Response:
    access.require_own_form(request, form)
    if name == "sign-out":
        response = RedirectResponse("/", 303)
        access.clear_cookie(request, response, root_of(visit.agent.agent_id))
        return response
    entry = _entry(name)
    try:
        if (action := entry.actions.get(form.get("action", ""))) is None:
            raise ApiError(404, "NOT_FOUND", "This page has no such action.")
        action(visit, form)
    except Exception as error:
        if (known := as_api_error(error)).status == 400:
            page = entry.build(visit)
            refusal = Note("warning", "Nothing was changed", known.body["error"]["message"])
            page = replace(page, content=[refusal, *page.content])
            return respond(request, page, "agent.html", status=400, posted=form, **_frame(visit, entry))
        return problem(
            request, error, "agent.html", links=[Link("Back", visit.url(name))], **_frame(visit, entry)
        )
    return RedirectResponse(visit.url(name), 303)


def _entry(name: str) -> Entry:
    if name not in PAGES:
        raise ApiError(404, "NOT_FOUND", f"There is no such page. There are: {', '.join(PAGES)}.")
    return PAGES[name]


def _frame(visit: Visit, entry: Entry) -> dict[str, Any]:
    counts, pickers = {}, {}
    # The frame also holds the page that says that the catalog is down.
    with suppress(StorageError):
        counts["notifications"] = unread_count(visit)
        facets = facet_values(visit.warehouse, visit.agent) if entry.default_scope else {}
        pickers = {name: values for name, values in facets.items() if values or name in visit.given}
    return {
        "visit": visit,
        "menu": MENU,
        "entry": entry,
        "scopes": entry.default_scope and SCOPES,
        "pickers": pickers,
        "window_names": WINDOW,
        "counts": counts,
    }
