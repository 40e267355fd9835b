"""A document's operations, each in OpenAPI 3's form and with all that it inherits."""

from dataclasses import dataclass

from ...json_schema.keywords import JsonObject
from .document import Document, Unsupported, mapping, sequence, text
from .swagger import upgraded

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    written: JsonObject
    path_item: JsonObject

    @property
    def key(self) -> str:
        """What identifies the operation within one version of the document."""
        return f"{self.method} {self.path}"

    @property
    def id(self) -> str:
        return text(self.written.get("operationId"))

    @property
    def tags(self) -> list[str]:
        tags = self.written.get("tags")
        return [text(tag) for tag in (tags if isinstance(tags, list) else [tags]) if text(tag)]

    def complete(self, document: Document) -> JsonObject:
        """The operation with its references followed. Raises Unsupported."""
        declared = [*sequence(self.path_item.get("parameters")), *sequence(self.written.get("parameters"))]
        resolved = (each | {"in": text(each.get("in")).lower()} for each in map(document.resolved, declared))
        parameters = {(each["in"], text(each.get("name"))): each for each in resolved}
        whole = {
            **{key: value for key, value in self.path_item.items() if key in ("summary", "description", "servers")},
            **({"security": document.root["security"]} if "security" in document.root else {}),
            **self.written,
            "parameters": list(parameters.values()),
            "requestBody": document.resolved(self.written.get("requestBody")),
        }
        # Documents that were converted to version 3 by hand often keep Swagger's way of declaring a body.
        has_old_body = any(place in ("body", "formdata") for place, _ in parameters)
        return upgraded(whole, document) if document.is_swagger or has_old_body else whole


def list_operations(document: Document) -> list[Operation]:
    """Whatever else the document offers is named in a warning."""
    operations = []
    # Azure's documents list further operations on one path apart, with a query that only tells them from each other.
    further = {path.replace("?", "#"): item for path, item in mapping(document.root.get("x-ms-paths")).items()}
    for path, written in (further | document.resolved(document.root.get("paths"))).items():
        if path.startswith("x-"):
            continue
        try:
            item = document.resolved(written)
        except Unsupported as error:
            document.warnings.append(f"{path} is left out: {error}")
            continue
        for key, operation in item.items():
            if key.lower() in METHODS and isinstance(operation, dict):
                try:
                    whole = document.resolved(operation)
                except Unsupported as error:
                    document.warnings.append(f"{key.upper()} {path} is left out: {error}")
                else:
                    operations.append(Operation(key.upper(), path, whole, item))
            elif key.lower() in METHODS:
                document.warnings.append(f"{key.upper()} {path} is left out: it is not a mapping")
            elif key not in ("parameters", "summary", "description", "servers") and not key.startswith("x-"):
                document.warnings.append(f"`{key}` of {path} is left out: it is not a method that can be imported")
    for name in mapping(document.root.get("webhooks")):
        document.warnings.append(f"the webhook {name} is left out: it is a request that the API sends")
    return operations
