"""Merge a document's tools into a spec, under the names that the person has given them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...json_schema.keywords import JsonObject
from ...runtime.rest.request import PLACEHOLDER
from ..merging import Entries, Merged, entries_of, merge
from ..record import Record, digest
from ..spec_files import SpecFiles
from .document import mapping, text
from .links import link_tools, link_unlabelled, shape
from .spec import HEAD_FILE, ImportedSpec, defaults_of

# The keys of `http` that no import wrote while records had digests.
_NEWER_KEYS = ("api_defaults", "reply_headers", "reply_keys", "nested")


@dataclass(frozen=True)
class Refresh:
    record: Record
    followed: Mapping[str, str]
    """Today's key of each recorded operation."""
    imported: ImportedSpec
    keep: Collection[str] = ()
    refused: Mapping[str, str] = field(default_factory=dict)

    def links(self, spec: SpecFiles) -> dict[str, str]:
        """The key of each tool's operation, for the operations that are imported."""
        links = link_tools(spec.entries("tools"), self.record, self.followed, self.imported.ids)
        return {name: key for name, key in links.items() if key in self.imported.names}

    def merge_into(self, spec: SpecFiles, base: Entries) -> Merged:
        ours, links = spec.entries("tools"), self.links(spec)
        new = entries_of(self.imported.files).get("tools", {})
        recorded = base.get("tools", {})
        by_operation = {tool.get("operation"): tool for tool in recorded.values() if tool}

        def base_of(name: str) -> Any:
            """A tool that was renamed or copied has the base of the one that it came from."""
            label = mapping(ours[name]).get("operation")
            if name in recorded and (recorded[name] is None or recorded[name].get("operation") == label):
                return recorded[name]
            return by_operation.get(label) or recorded.get(name)

        theirs = {name: new[self.imported.names[key]] for name, key in links.items()}
        earlier = {name: base_of(name) for name, tool in ours.items() if "operation" in mapping(tool)}
        # A tool that is neither linked nor recorded is the person's own.
        earlier = {name: tool for name, tool in earlier.items() if name in links or tool or name in recorded}
        for name in links:
            if earlier[name] is None and name not in recorded:
                earlier[name] = theirs[name]  # Its `operation` was written by hand, so it follows from now on.
            if path := _moved_with_own_placeholders(earlier[name], ours[name], theirs[name]):
                spec.put("tools", name, _with_path(ours[name], path))
                earlier[name] = _with_path(earlier[name], theirs[name]["http"]["path"])
        known = {*self.followed.values(), *links.values()}
        added = {name for key, name in self.imported.names.items() if key not in known}
        files = {file: dict(data) for file, data in self.imported.files.items()}
        for data in files.values():
            data["tools"] = {name: tool for name, tool in data.get("tools", {}).items() if name in added}
        files[HEAD_FILE]["tools"] = theirs
        return merge(spec, files, base | {"tools": earlier}, keep=self.keep, refused=self.refused)

    def upgrade(self, spec: SpecFiles) -> Entries:
        """The record's base. An older record has only digests, and its tools lack `operation` and the newer keys."""
        if not self.record.digests:
            return {section: dict(entries) for section, entries in self.record.base.items()}
        new, base = entries_of(self.imported.files), Entries()
        for section in ("api", "types"):
            ours = spec.entries(section)
            base[section] = {
                name: _with_digest(written, ours.get(name), new.get(section, {}).get(name))
                for name, written in self.record.digests.get(section, {}).items()
            }
        ours, base["tools"] = spec.entries("tools"), {}
        for name, key in link_unlabelled(ours, self.record).items():
            now = self.followed.get(key, "")
            theirs = new["tools"].get(self.imported.names.get(now, ""))
            written = self.record.digests.get("tools", {}).get(self.record.names[key])
            earlier = _with_digest(written, ours[name], theirs and _in_older_form(theirs))
            # Where it is not known which defaults the person wrote, none is sent, as before.
            added = {
                "api_defaults": defaults_of(earlier or ours[name], spec.entries("types")),
                "reply_keys": theirs and theirs["http"].get("reply_keys"),
            }
            label = self.imported.ids.get(now, key)
            spec.put("tools", name, _in_newer_form(ours[name], label, added))
            base["tools"][name] = earlier and _in_newer_form(earlier, label, added)
        if base["api"].pop("send_defaults", None) is False:
            spec.remove("api", "send_defaults")
        return base


def _with_digest(written: str | None, *candidates: Any) -> Any:
    return next((each for each in candidates if digest(each) == written), None)


def _in_older_form(tool: JsonObject) -> JsonObject:
    http = {key: value for key, value in tool["http"].items() if key not in _NEWER_KEYS}
    return {key: value for key, value in tool.items() if key != "operation"} | {"http": http}


def _in_newer_form(tool: JsonObject, operation: str, added: JsonObject) -> JsonObject:
    others = {key: value for key, value in tool.items() if key != "http"}
    return others | {"operation": operation, "http": {**tool["http"], **{k: v for k, v in added.items() if v}}}


def _moved_with_own_placeholders(base: JsonObject | None, ours: JsonObject, theirs: JsonObject) -> str | None:
    """Where the person wrote `{caller.org}` for `{org_id}` and the operation has moved: its new path, written so."""
    was, own, now = (text(mapping(mapping(each).get("http")).get("path")) for each in (base, ours, theirs))
    names = PLACEHOLDER.findall(was)
    if was in (own, now) or shape(was) != shape(own) or set(names) != set(PLACEHOLDER.findall(now)):
        return None
    written = dict(zip(names, PLACEHOLDER.findall(own), strict=True))
    return PLACEHOLDER.sub(lambda found: f"{{{written[found[1]]}}}", now)


def _with_path(tool: JsonObject, path: str) -> JsonObject:
    return tool | {"http": tool["http"] | {"path": path}}
