"""Questions for the repository's own TypeScript, asked and answered in terms of files and byte spans."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from codegen.runtime import ToolError
from codeplane.git.program import Git
from codeplane.index.grammars import GRAMMARS, grammar_of, parse, text_of
from codeplane.index.python.lsp import LanguageServer, Location, language_server
from codeplane.index.python.mirror import Diagnostic
from codeplane.index.python.source import Source, ancestors
from codeplane.index.scan import list_files
from codeplane.process import environment, missing_engine
from codeplane.projects import folders_above
from codeplane.text import shown
from codeplane.workspace import Workspace

if TYPE_CHECKING:
    from tree_sitter import Node

_LANGUAGES = {"ts": "typescript", "tsx": "typescriptreact", "jsx": "javascriptreact"}
_FIRST_WITH_A_SERVER = 7


class Script(Source):
    @cached_property
    def root(self) -> "Node":
        return parse(grammar_of(self.path) or GRAMMARS[".ts"], self.data)


class Place(NamedTuple):
    """A span of a file. `script` is None for one that is installed, or outside the folder served."""

    script: Script | None
    span: tuple[int, int]

    @property
    def node(self) -> "Node":
        assert self.script
        return self.script.root.descendant_for_byte_range(*self.span) or self.script.root


class Service:
    def __init__(self, workspace: Workspace, server: LanguageServer, scripts: Sequence[Script]) -> None:
        self._workspace, self._server = workspace, server
        self._listed = set(list_files(Git(workspace)))
        self.scripts: dict[str, Script] = {}
        for script in scripts:
            self._open(script)

    def definitions(self, place: Place, kind: str = "definition") -> list[Place]:
        found = self._server.request(f"textDocument/{kind}", self._location(place).as_params()) or []
        # What leads to a build's output may come from any source, and so is as good as unknown.
        known = (
            each
            for each in (found if isinstance(found, list) else [found])
            if not self._is_built(each["uri"], each["range"])
        )
        return [self._place(each["uri"], each["range"]) for each in known]

    def is_a_librarys(self, place: Place) -> bool:
        """Whether a name is declared by a package, or imported from one that has no types. JavaScript's own is not."""
        for each in self._server.definitions(self._location(place)):
            if "node_modules" in each.file.parts and not re.fullmatch(r"lib\.([\w.]+\.)?d\.ts", each.file.name):
                return True
            if script := self.scripts.get(os.path.relpath(each.file, self._workspace.top)):
                start = script.offset(each.line, each.character)
                above = ancestors(Place(script, (start, start + 1)).node)
                origins = (node.child_by_field_name("source") for node in above if node.type == "import_statement")
                if any(not text_of(origin).startswith(".", 1) for origin in origins):
                    return True
        return False

    def rename(self, place: Place, new_name: str) -> dict[Place, str]:
        try:
            edit = (
                self._server.request("textDocument/rename", {**self._location(place).as_params(), "newName": new_name})
                or {}
            )
        except ToolError as error:
            if error.code != "engine_failed":
                raise
            raise ToolError(f"TypeScript can't rename it: {error.message}", code="cannot_rename") from None
        return {
            self._place(uri, each["range"]): each["newText"]
            for uri, edits in edit.get("changes", {}).items()
            for each in edits
        }

    def diagnostics(self, paths: Sequence[str]) -> list[Diagnostic]:
        found = []
        for path in paths:
            items = self._server.request("textDocument/diagnostic", {"textDocument": {"uri": self._uri(path)}})["items"]
            errors = (each for each in items if each.get("severity") == 1)
            found += [
                Diagnostic(path, each["range"]["start"]["line"] + 1, str(each.get("code")), each["message"])
                for each in errors
            ]
        return found

    def show_edits(self) -> None:
        """From now on TypeScript sees the files as they will be. Nothing is written."""
        for script in self.scripts.values():
            if script.edits and (after := Source.of(script.path, script.change().after)):
                document = {"uri": self._uri(script.path), "version": 2}
                change = {"textDocument": document, "contentChanges": [{"text": after.readable.decode()}]}
                self._server.send(method="textDocument/didChange", params=change)

    def load(self, path: str) -> Script | None:
        """A script that need not mention the name."""
        if path not in self.scripts and (script := Script.load(self._workspace, path)):
            self._open(script)
        return self.scripts.get(path)

    def _open(self, script: Script) -> None:
        self.scripts[script.path] = script
        suffix = script.path.rpartition(".")[2].lstrip("cm")
        self._server.open(
            self._workspace.top / script.path, _LANGUAGES.get(suffix, "javascript"), script.readable.decode()
        )

    def _is_built(self, uri: str, span: dict[str, Any]) -> bool:
        file = Location.of(uri, span).file
        is_here = file.is_relative_to(self._workspace.top) and "node_modules" not in file.parts
        return is_here and os.path.relpath(file, self._workspace.top) not in self._listed

    def _uri(self, path: str) -> str:
        return (self._workspace.top / path).as_uri()

    def _location(self, place: Place) -> Location:
        assert place.script
        return Location(self._workspace.top / place.script.path, *place.script.position(place.span[0]))

    def _place(self, uri: str, span: dict[str, Any]) -> Place:
        path = os.path.relpath(Location.of(uri, span).file, self._workspace.top)
        script = self.scripts.get(path)
        if script is None:
            return Place(None, (0, 0))
        start, end = (script.offset(span[side]["line"], span[side]["character"]) for side in ("start", "end"))
        return Place(script, (start, end))


@contextlib.contextmanager
def typescript(workspace: Workspace, path: str, scripts: Sequence[Script]) -> Iterator[Service]:
    """The TypeScript that is installed nearest to `path`, with every script that mentions the name opened in it."""
    checkouts = filter(None, (workspace.work_tree, workspace.main_checkout))
    folders = (
        top / above / "node_modules/typescript"
        for top in checkouts
        for above in folders_above(workspace.prefix + path)[1:]
    )
    package = next((folder for folder in folders if (folder / "package.json").is_file()), None)
    if package is None:
        remedy = "Add it to the project and install it, as with: npm install --save-dev typescript"
        raise missing_engine(f"the repository's own TypeScript, in a node_modules above {shown(path)}", remedy)
    node = shutil.which("node")
    if node is None:
        raise missing_engine("node", "Install Node.js, on the server's PATH.")
    if int(json.loads((package / "package.json").read_bytes())["version"].partition(".")[0]) >= _FIRST_WITH_A_SERVER:
        command = [node, str(package / "bin/tsc"), "--lsp", "--stdio"]
    else:
        command = [node, str(Path(__file__).with_name("server.cjs")), str(package)]
    # The server would otherwise download type definitions from the npm registry.
    options = {
        "userPreferences": {
            "disableAutomaticTypeAcquisition": True,
            "tsserver": {"automaticTypeAcquisition": {"enabled": False}},
        }
    }
    with language_server(command, workspace.top, environment(npm_config_offline="true"), options) as server:
        yield Service(workspace, server, scripts)
