"""Mending the imports of JavaScript and TypeScript files after a move."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from codeplane.index.grammars import GRAMMARS, Grammar, grammar_of, matches, parse, text_of
from codeplane.index.python.source import Source
from codeplane.projects import folders_above, join
from codeplane.refactor.plan import Plan
from codeplane.workspace import Workspace

if TYPE_CHECKING:
    from tree_sitter import Node

SCRIPT_SUFFIXES = (".ts", ".tsx", ".d.ts", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
# Their scripts are embedded in markup, so their imports are found by pattern.
COMPONENT_SUFFIXES = (".vue", ".svelte", ".astro")
# TypeScript imports a file by the name of what it compiles to.
_COMPILED = {
    ".d.ts": ".js",
    ".d.mts": ".mjs",
    ".d.cts": ".cjs",
    ".ts": ".js",
    ".tsx": ".js",
    ".mts": ".mjs",
    ".cts": ".cjs",
}
_LOADERS = re.compile(r"import|require|require\.resolve|import\.meta\.resolve|(jest|vi)\.\w*([mM]ock|Actual)\w*")
_IN_MARKUP = re.compile(rb"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*["']([^"'\n]+)["']""")
_REFERENCE = re.compile(rb"""^///\s*<reference\s+path=["']([^"'\n]+)|\bimport\(["'](\.[^"'\n]+)["']\)""", re.MULTILINE)


class ScriptMender:
    def __init__(self, workspace: Workspace, files: Sequence[str], moved: dict[str, str], plan: Plan) -> None:
        self._workspace, self._moved, self._plan = workspace, moved, plan
        self._before = {*files, *moved}
        self._after = {moved.get(file, file) for file in self._before}
        self._aliases: dict[str, list[tuple[str, str]]] = {}
        # The names, such as `shop/cart`, that no longer lead to a moved file. Documents and settings may use them too.
        self.old_names: set[str] = set()

    def mend(self, source: Source) -> None:
        new_path = self._moved.get(source.path, source.path)
        for span in specifiers(source):
            written, query = re.findall(r"([^?]*)(.*)", source.data[slice(*span)].decode(errors="replace"))[0]
            target = self._resolve(source.path, written, self._before)
            if target is None:
                # What git doesn't list, such as a build's output, is still where it was.
                if written.startswith(".") and posixpath.dirname(new_path) != posixpath.dirname(source.path):
                    source.edits[span] = (
                        _relative(join(posixpath.dirname(source.path) or ".", written), new_path) + query
                    )
                continue
            wanted = self._moved.get(target, target)
            if self._resolve(new_path, written, self._after) == wanted and (
                wanted == target or _suffix(wanted) == _suffix(target)
            ):
                continue
            options = self._spellings(written, target, wanted, new_path)
            mended = next((each for each in options if self._resolve(new_path, each, self._after) == wanted), None)
            if mended is None or re.search(r"""["'`\\\n]""", mended):
                self._plan.flag(source, span[0], f"No import could be written that leads to {wanted}.")
            elif mended != written:
                source.edits[span] = mended + query
                if not written.startswith("."):
                    self.old_names.add(written)

    def _resolve(self, importer: str, written: str, files: set[str]) -> str | None:
        if written.startswith("."):
            places = [join(posixpath.dirname(importer) or ".", written)]
        else:
            places = [place for alias, to in self._aliases_of(importer) if (place := _substitute(written, alias, to))]
        for place in map(posixpath.normpath, places):
            stem = place.removesuffix(_suffix(place))
            sources = [stem + suffix for suffix, compiled in _COMPILED.items() if compiled == _suffix(place)]
            endings = [*SCRIPT_SUFFIXES, ".json"]
            as_file = (
                [] if written.endswith(("/", ".")) else [*reversed(sources), place, *(place + each for each in endings)]
            )
            for file in (*as_file, *(join(place, f"index{each}") for each in endings)):
                if file in files:
                    return file
        return None

    def _spellings(self, written: str, old: str, new: str, importer: str) -> Iterator[str]:
        """Ways to import `new`, the nearest in style to how `old` was imported first."""
        name, suffix = posixpath.basename(written), _suffix(new)
        stem = new.removesuffix(suffix)
        if name == posixpath.basename(old):
            places = [new]
        elif _suffix(name) in _COMPILED.values():
            places = [stem + _COMPILED.get(suffix, suffix)]
        else:
            by_folder = name != "index" and posixpath.basename(stem) == "index"
            places = [*([posixpath.dirname(new) or "."] if by_folder else []), stem, new]
        for place in places:
            if not written.startswith("."):
                aliases = sorted(self._aliases_of(importer), key=lambda pair: not _substitute(written, *pair))
                yield from filter(None, (_substitute(place, to, alias) for alias, to in aliases))
                # An alias may supply the suffix itself, as `src/*.ts` does.
                yield from filter(None, (_substitute(new, to, alias) for alias, to in aliases if _suffix(to)))
            yield _relative(place, importer)

    def _aliases_of(self, importer: str) -> list[tuple[str, str]]:
        """The patterns in the nearest tsconfig's `paths` and `baseUrl`, each with the place that it stands for."""
        names = (
            join(folder, name) for folder in folders_above(importer)[1:] for name in ("tsconfig.json", "jsconfig.json")
        )
        config = next((name for name in names if name in self._before), None)
        if config and config not in self._aliases:
            options = self._compiler_options(config, set())
            base = options.get("baseUrl") or options.get("pathsBase", ".")
            paths = sorted(options.get("paths", {}).items(), key=lambda item: -len(item[0]))
            self._aliases[config] = [(alias, join(base, to)) for alias, places in paths for to in places]
            self._aliases[config] += [("*", join(base, "*"))] if "baseUrl" in options else []
        return self._aliases[config] if config else []

    def _compiler_options(self, config: str, seen: set[str]) -> dict[str, Any]:
        source = Source.load(self._workspace, config) if config in self._before and config not in seen else None
        if source is None:
            return {}
        seen.add(config)
        folder = posixpath.dirname(config) or "."
        options: dict[str, Any] = {}
        try:
            settings = _read_json_with_comments(source.data)
            parents = settings.get("extends", [])
            related = [
                *([parents] if isinstance(parents, str) else parents),
                *(each["path"] for each in settings.get("references", [])),
            ]
            for parent in related:
                options |= self._compiler_options(join(folder, parent.removesuffix(".json") + ".json"), seen)
            own = settings.get("compilerOptions", {})
            if "baseUrl" in own:
                options["baseUrl"] = join(folder, own["baseUrl"])
            if "paths" in own:
                options |= {
                    "paths": {alias: list(map(str, to)) for alias, to in own["paths"].items()},
                    "pathsBase": folder,
                }
        except (ValueError, AttributeError, TypeError, KeyError):
            self._plan.flag(
                source, 0, "These settings could not be read, so imports through their paths are not mended."
            )
        return options


def specifiers(source: Source) -> set[tuple[int, int]]:
    """Where a file names the files that it loads."""
    grammar = grammar_of(source.path)
    if grammar is None:
        return {found.span(1) for found in _IN_MARKUP.finditer(source.data)}
    root = parse(grammar, source.data)
    spans = {
        (node.start_byte + 1, node.end_byte - 1)
        for node in _captured(grammar, "[(string) (template_string)]", root)
        if _is_specifier(node)
    }
    for comment in _captured(grammar, "(comment)", root):
        for found in _REFERENCE.finditer(comment.text or b""):
            start, end = found.span(found.lastindex or 1)
            spans.add((comment.start_byte + start, comment.start_byte + end))
    return spans


def _is_specifier(string: "Node") -> bool:
    parent = string.parent
    if parent is None or "${" in text_of(string):
        return False
    if parent.type != "arguments" or parent.parent is None:
        return string == parent.child_by_field_name("source") or parent.type in ("import_require_clause", "module")
    if parent.parent.type == "new_expression":
        return text_of(string)[1:2] == "." and "import.meta.url" in text_of(parent)
    return parent.named_children[0] == string and bool(
        _LOADERS.fullmatch(text_of(parent.parent.child_by_field_name("function")))
    )


def _captured(grammar: Grammar, pattern: str, root: "Node") -> list["Node"]:
    return [captures["node"][0] for _, captures in matches(grammar, f"{pattern} @node", root)]


def _read_json_with_comments(data: bytes) -> Any:
    grammar, text = GRAMMARS[".js"], bytearray(b"(%b\n)" % data)
    for comment in _captured(grammar, "(comment)", parse(grammar, bytes(text))):
        text[comment.start_byte : comment.end_byte] = b" " * (comment.end_byte - comment.start_byte)
    return json.loads(re.sub(rb",(\s*[}\]])", rb"\1", text[1:-1]).strip() or b"{}")


def _suffix(path: str) -> str:
    return next((suffix for suffix in _COMPILED if path.endswith(suffix)), posixpath.splitext(path)[1])


def _relative(place: str, importer: str) -> str:
    path = posixpath.relpath(f"/{place}", f"/{posixpath.dirname(importer)}")
    return path if path.partition("/")[0] in (".", "..") else f"./{path}"


def _substitute(text: str, pattern: str, replacement: str) -> str | None:
    """Put what the pattern's `*` matches in place of the replacement's."""
    found = re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)"), text)
    return replacement.replace("*", found[1] if found.groups() else "") if found else None
