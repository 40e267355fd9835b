"""Read the files of a document, from a folder or from a server. Nothing outside the document's folder is read."""

import re
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, urljoin, urlsplit

from ...problems import ProjectError
from ...runtime.errors import SetupError
from ...runtime.rest.auth import expand
from ...runtime.rest.settings import CALLER_VALUE

MAX_BYTES = 32_000_000

_ORIGIN = re.compile(r"https?://(\[[0-9a-f:.]+\]|[\w.-]+)(:\d+)?(?=[/?#]|$)", re.IGNORECASE)


class Source(Protocol):
    @property
    def root(self) -> str:
        """The name of the document's own file."""

    @property
    def url(self) -> str | None:
        """Where the document is served, which is what a relative server in it refers to."""

    @property
    def location(self) -> str | None:
        """The path or URL at which the document can be read again."""

    def read(self, name: str) -> bytes:
        """A file by its path in the document's folder, up to one byte past the limit. Raises ProjectError."""


@dataclass(frozen=True)
class FileSource:
    path: Path
    url = None

    @property
    def root(self) -> str:
        return self.path.name

    @property
    def location(self) -> str:
        return str(self.path)

    def read(self, name: str) -> bytes:
        path = self.path.parent / name
        try:
            if name != self.root and not path.resolve().is_relative_to(self.path.parent.resolve()):
                raise ProjectError(f"{path} is a link that leads outside the document's folder")
            if name != self.root and path.exists() and not path.is_file():
                raise ProjectError(f"{path} is not a file")
            with path.open("rb") as file:
                return file.read(MAX_BYTES + 1)
        except (OSError, ValueError, RuntimeError) as error:
            raise ProjectError(f"{path} can't be read: {getattr(error, 'strerror', error)}") from None


@dataclass(frozen=True)
class LoadedSource:
    """A document that has been read already, with the files beside it if it came from a folder."""

    content: bytes
    folder: FileSource | None = None
    url = None

    @property
    def root(self) -> str:
        return self.folder.root if self.folder else "The input"

    @property
    def location(self) -> str | None:
        return self.folder.location if self.folder else None

    def read(self, name: str) -> bytes:
        if name == self.root:
            return self.content
        if self.folder is None:
            raise ProjectError(f"The input refers to the file {name}, so import it by its path")
        return self.folder.read(name)


@dataclass(frozen=True)
class UrlSource:
    url: str
    timeout: float
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def root(self) -> str:
        return urlsplit(self.url).path.rpartition("/")[2] or "The document"

    @property
    def location(self) -> str:
        return self.url

    def read(self, name: str) -> bytes:
        import httpx2

        from ...runtime.rest.network import cause_of, open_client

        deadline = time.monotonic() + self.timeout

        def stay_on_origin(request: httpx2.Request) -> None:
            if request.url.origin != httpx2.URL(self.url).origin:
                raise ProjectError(f"{name} redirects to another host, {request.url.host}; give that URL instead")

        url = self.url if name == self.root else urljoin(self.url, quote(name))
        hooks, content = {"request": [stay_on_origin]}, bytearray()
        try:
            with (
                open_client(httpx2.Client, timeout=self.timeout, follow_redirects=True, event_hooks=hooks) as client,
                client.stream("GET", url, headers=self.headers) as response,
            ):
                if response.status_code != 200:
                    needs_login = response.status_code in (401, 403)
                    advice = "; --header is sent only if --base-url is on the same host" if needs_login else ""
                    raise ProjectError(f"{name} can't be fetched: the server answered {response.status_code}{advice}")
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > MAX_BYTES:
                        break
                    if time.monotonic() > deadline:
                        raise ProjectError(f"{name} did not arrive within {self.timeout:g} seconds")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ProjectError(f"{name} can't be fetched: {cause_of(error)}") from None
        except SetupError as error:
            raise ProjectError(str(error)) from None
        return bytes(content)


def source_at(location: str, base_url: str | None, headers: Mapping[str, str], timeout: float) -> Source:
    """A file, a URL, or `-` for stdin. The API's headers go to the URL only if the API is on its host."""
    if location == "-":
        return LoadedSource(sys.stdin.buffer.read(MAX_BYTES + 1))
    if not (origin := _ORIGIN.match(location)):
        if "://" in location:
            raise ProjectError("--openapi takes a file, or an http:// or https:// URL with no user or password")
        return FileSource(Path(location))
    api_origin = _ORIGIN.match(expand(base_url or "") or "")
    sent = headers if api_origin and api_origin[0].lower() == origin[0].lower() else {}
    fixed = {name: text for name, text in sent.items() if not CALLER_VALUE.search(text)}
    return UrlSource(location, timeout, {name: value for name, text in fixed.items() if (value := expand(text))})
