"""What a response says in its headers that its caller needs: the next page, a location, a version."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl

from ..data import JsonObject
from .operation import Operation, spelled_out
from .responses import Response
from .values import Ref

KEY = "_http"

_LINK = re.compile(r'<([^<>]*)>((?:\s*;(?:"[^"]*"|[^;,"])*)*)')
_RELATION = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;]*))', re.IGNORECASE)
# Documents seldom declare these.
_NEXT_PAGE = re.compile(
    r"(.+-)?(next(-?page)?(-?(cursor|token|link|url|offset))?|continuation(-?token)?|cursor|has-more)"
)
_LOCATIONS = ("location", "operation-location", "azure-asyncoperation")
_PAGES = {"next", "prev", "previous", "first", "last"}


def paging(response: Response, operation: Operation) -> JsonObject:
    """The way to more results. On the last of several pages, `next` is null."""
    links = dict(_links(response))
    found: JsonObject = {"next": links.get("next")} if _PAGES & links.keys() else {}
    if "next" in links and (arguments := _arguments(links["next"], operation)):
        found["next_arguments"] = arguments
    declared = {name.lower(): name for name in operation.reply_headers}
    return found | {
        declared.get(name, name): value
        for name, value in response.headers.items()
        if name in declared or _NEXT_PAGE.fullmatch(name) or (name == "content-range" and _is_part(value))
    }


def _is_part(content_range: str) -> bool:
    """Whether a range such as `0-24/3573` is less than its whole."""
    found = re.search(r"(\d{1,18})-(\d{1,18})/(\d{1,18})$", content_range)
    return found is not None and int(found[2]) - int(found[1]) + 1 < int(found[3])


def whereabouts(response: Response) -> JsonObject:
    """Where the thing is that a request has made or begun."""
    location = {name: response.headers[name] for name in _LOCATIONS if name in response.headers}
    return {"status": response.status, **location} if location or response.status == 202 else {}


def version(response: Response) -> JsonObject:
    return {"etag": response.headers["etag"]} if "etag" in response.headers else {}


def _links(response: Response) -> Iterator[tuple[str, str]]:
    """Each relation with its URL. httpx's own parser cuts a URL at `;`, and takes `rel="next last"` for one name."""
    for url, parameters in _LINK.findall(response.headers.get("link", "")):
        for relation in "".join(next(iter(_RELATION.findall(parameters)), ())).lower().split():
            yield relation, url


def _arguments(url: str, operation: Operation) -> JsonObject:
    """The link's query, under the names of the tool's arguments."""
    pinned = {pin.path for pin in operation.pins}
    names = {
        each.name: each.source.path[0]
        for each in spelled_out(operation.query)
        if isinstance(each.source, Ref) and each.source.root == "input" and len(each.source.path) == 1
        if each.source.path not in pinned
    }
    pairs = parse_qsl(url.partition("#")[0].partition("?")[2])
    values = {names[name]: [value for key, value in pairs if key == name] for name, _ in pairs if name in names}
    return {name: found[0] if len(found) == 1 else found for name, found in values.items()}
