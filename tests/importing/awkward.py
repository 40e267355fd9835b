"""Tool lists that are valid, and as awkward as JSON and JSON Schema allow."""

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
TEXT, WHOLE, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
PROSE = (
    "\"\"\"'''\\ \\N{x} {0} {{ x }} {% raw %} $input.x ${HOME} # noqa\r\n\x00\x1b[2J\x85\u2028\u202e\ufeff 🙂 \t"
    '\nclass Boom(Model):\nimport Model\n  ---\n...\n"'
)
WORDS = [
    *("from", "class", "None", "self", "cls", "async", "match", "_rev", "__init__", "__class__", "__root__", "root"),
    *("model_config", "model_fields", "model_dump", "schema", "json", "copy", "dict", "list", "str", "int", "type"),
    *("max-age", "max_age", "maxAge", "MaxAge", "max age", "a.b", "a/b", "a~b", "$ref", "$schema", "properties"),
    *(
        "",
        " ",
        "1",
        "1e3",
        "0o7",
        "no",
        "null",
        "~",
        "<<",
        "=",
        "? x",
        "#",
        "名前",
        "名字",
        "ﬁ",
        "fi",
        "é",
        "🙂",
        "x" * 200,
    ),
    *("models", "schemas", "Field", "date", "uuid", "dt", "others", "call", "tool", "row", "nullable", "l", "field"),
    *("UNSET", "Any", "cast", "Config", "validate", "fields", "a\nb", "a'b\"c\\", "{x}", "\x00"),
]


def record(required=(), /, **properties):
    return {"type": "object", "properties": properties, **({"required": list(required)} if required else {})}


def closed(required=(), /, **properties):
    return {**record(required, **properties), "additionalProperties": False}


def tools(schemas):
    return [{"name": name, "description": f"Tries {name}.", "inputSchema": each} for name, each in schemas.items()]


def to(pointer, **beside):
    return {"$ref": f"#{pointer}", **beside}


TOOL_NAMES = [
    *("shelf.add", "shelf_add", "shelf-add", "shelfAdd", "shelf/add", "class", "import", "list", "call", "close"),
    *("blocking", "tool", "base_m_c_p", "a1", "a_1", "A1", "", "2fa", "検索", "取得", "__init__", "models", "tools"),
    *("conftest", "../../up", "a\nb", "x" * 200, "x" * 201, "<<", "true", "arguments", "uuid", "toolset", "any"),
]
NAMES = [
    *tools({name: record(["n"], n=WHOLE) for name in TOOL_NAMES}),
    *tools(
        {
            "required_words": closed(WORDS, **dict.fromkeys(WORDS, TEXT)),
            "optional_words": record(**dict.fromkeys(WORDS, WHOLE)),
            "nested_words": record(**{word: record([word], **{word: TEXT}) for word in WORDS}),
            "words_as_values": record(word={"enum": WORDS, "default": "no"}, only={"const": PROSE}),
            "typed_words": record(
                date={**TEXT, "format": "date"},
                UUID={**TEXT, "format": "uuid"},
                uuid={**TEXT, "format": "uuid"},
                datetime={**TEXT, "format": "date-time", "default": "2031-03-09T10:00:00Z"},
                day={**TEXT, "format": "date", "default": "2031-03-09"},
                key={**TEXT, "format": "uuid", "default": "123e4567-e89b-42d3-a456-426614174000"},
            ),
            "words_as_types": {
                **record(
                    **{f"p{n}": to(f"/$defs/{word}") for n, word in enumerate(["Model", "str", "None", "A1Input"])}
                ),
                "$defs": {word: record(x=TEXT) for word in ["Model", "str", "None", "A1Input"]},
            },
        }
    ),
    {
        "name": "prose",
        "title": PROSE,
        "description": PROSE,
        "inputSchema": {**record(p={**TEXT, "description": PROSE, "default": PROSE}), "description": PROSE},
        "outputSchema": {**record(p={**TEXT, "title": PROSE}), "description": 'ends in a quote"'},
        "annotations": {"title": PROSE, "readOnlyHint": True},
        "icons": [{"src": "data:,x", "sizes": ["any"]}],
        "_meta": {"example.com/tags": ["no", None]},
    },
    {"name": "blank lines", "description": "\n  indented\n\n\nand after\n\n", "inputSchema": record()},
    {
        "name": "rows",
        "description": " a\nb\n",
        "inputSchema": record(),
        "outputSchema": {"type": "array", "items": TEXT},
    },
    {"name": "undescribed", "inputSchema": {"type": "object"}},
]

_NODE = record(["name"], name=TEXT, children={"type": "array", "items": to("/$defs/node")})
_SHAPES = [
    record(["kind"], kind={"const": "circle"}, size=WHOLE),
    record(["kind", "size"], kind={"const": "square"}, size={"type": ["integer", "null"]}),
]
_PATTERNS = [r"^\d{3}$", r"^\w+$", r"^[a-z]+(-[a-z]+)*$", r"^a{,2}\Z", r"^[\w\-.]+$|^$", r"^(?!x)[^\s\]]+$", r"^{x}.$"]
SCHEMAS = tools(
    {
        "tree": {**record(["top"], top=to("/$defs/node")), "$defs": {"node": _NODE}},
        "same_name_other_tree": {**record(top=to("/$defs/node")), "$defs": {"node": closed(next=to("/$defs/node"))}},
        "root_recursion": record(["n"], n=WHOLE, next=to("")),
        "root_reference": {"$schema": DRAFT_7, **to("/definitions/a"), "definitions": {"a": closed(["n"], n=WHOLE)}},
        "mutual": {
            **record(a=to("/$defs/a"), b=to("/$defs/b", description="The other.")),
            "$defs": {"a": closed(b=to("/$defs/b")), "b": closed(a=to("/$defs/a"), b=to("/$defs/b"))},
        },
        "any_json": {
            **record(["v"], v=to("/$defs/v")),
            "$defs": {"v": {"anyOf": [TEXT, NULL, {"type": "array", "items": to("/$defs/v")}]}},
        },
        "pointers": {
            **record(
                a=to("/properties/b/anyOf/1"), b={"anyOf": [TEXT, WHOLE]}, c=to("/types/x~1y%20z"), d=to("/$defs/no")
            ),
            "types": {"x/y z": {**WHOLE, "minimum": 3}},
            "$defs": {"no": False},
        },
        "anchors": {
            "$id": "https://example.com/root.json",
            **record(a={"$ref": "#small"}, b={"$ref": "part.json"}, c={"$ref": "https://example.com/root.json#small"}),
            "$defs": {
                "s": {"$anchor": "small", **WHOLE, "maximum": 1},
                "p": {"$id": "part.json", **record(s=to("/$defs/s")), "$defs": {"s": TEXT}},
            },
        },
        "siblings_apply": {**record(a=to("/$defs/n", maximum=9)), "$defs": {"n": {**WHOLE, "maximum": 3}}},
        "siblings_ignored": {
            "$schema": DRAFT_7,
            **record(a=to("/definitions/n", maximum=1)),
            "definitions": {"n": {**WHOLE, "maximum": 3}},
        },
        "draft_7": {
            "$schema": DRAFT_7,
            **record(
                pair={"type": "array", "items": [TEXT, to("/properties/pair/items/0")], "additionalItems": False},
                blob={**TEXT, "contentEncoding": "base64", "contentMediaType": "application/json"},
                newer={"type": "array", "prefixItems": [TEXT], "items": WHOLE},
                id={**TEXT, "format": "uuid"},
            ),
            "dependencies": {"pair": ["blob"], "id": {"required": ["newer"]}},
        },
        "draft_7_patterns": {"$schema": DRAFT_7, **record(p={**TEXT, "pattern": r"^[\w-]+$"})},
        "draft_7_formats": {
            "$schema": DRAFT_7,
            **record(id={**TEXT, "format": "uuid"}, to={**TEXT, "format": "email"}),
        },
        "draft_2020": {
            **record(
                pair={"type": "array", "prefixItems": [TEXT, WHOLE], "items": False},
                some={"type": "array", "items": WHOLE, "contains": {"minimum": 1}, "uniqueItems": True},
                b=TEXT,
            ),
            "dependentRequired": {"pair": ["b"]},
            "dependencies": {"b": ["some"]},
            "allOf": [record(c=WHOLE)],
            "unevaluatedProperties": False,
        },
        "conditional": {
            **record(["mode"], mode={"enum": ["a", "b"]}, a=TEXT, b=TEXT),
            "if": record(mode={"const": "a"}),
            "then": {"required": ["a"]},
            "else": {"not": {"required": ["a"]}},
        },
        "root_union": {"type": "object", "oneOf": [record(["isbn"], isbn=TEXT), record(["author"], author=TEXT)]},
        "tagged_union": record(
            ["shape"], shape={"oneOf": _SHAPES}, many={"type": "array", "items": {"anyOf": _SHAPES}}
        ),
        "overlapping": record(a={"oneOf": [WHOLE, {"type": "number"}]}),
        "look_alikes": record(["a"], a={"anyOf": [closed(x=TEXT), closed(["x"], x=NULL)]}),
        "subsets": record(["a"], a={"anyOf": [closed(x=TEXT), closed(["x"], x={"type": ["string", "null"]}, y=TEXT)]}),
        "other_keys": record(["a"], a={"anyOf": [closed(x=TEXT), closed(["y"], x=WHOLE, y=TEXT), TEXT]}),
        "zod_optional": record(a={"anyOf": [{"not": {}}, TEXT]}, b={"allOf": [record(x=TEXT)], "description": "B."}),
        "null_default": record(a={"anyOf": [record(x=TEXT), NULL], "default": None}, b={"enum": ["x", 1, True, 2.5]}),
        "null_differs": record(a={"type": ["string", "null"]}, b={"type": ["integer", "null"], "default": 5}, c=NULL),
        "type_arrays": record(["a"], a={"type": ["string", "integer", "array"], "items": TEXT, "minLength": 2}),
        "maps": record(
            a={"type": "object", "additionalProperties": WHOLE, "propertyNames": {"maxLength": 8}, "maxProperties": 1},
            b={"type": "object", "patternProperties": {r"^\w+ key$": TEXT}, "additionalProperties": WHOLE},
            c={"type": "object"},
            d={"type": "array"},
            e=True,
        ),
        "bad_defaults": record(
            a={**WHOLE, "default": "ten"}, b={"enum": ["x"], "default": "y"}, c={**TEXT, "default": None}
        ),
        "good_defaults": record(
            a={**record(["max-age"], **{"max-age": WHOLE}), "default": {"max-age": 1}},
            b={"type": "array", "items": record(x=TEXT), "default": [{"x": "y"}]},
            c={**WHOLE, "default": 2.0},
            d={"type": "object", "default": {"a": [None]}},
            e={"anyOf": [WHOLE, {"type": "array", "items": TEXT}], "default": []},
            f={"type": "number", "default": 1},
            g={"const": "x", "default": "x"},
        ),
        "numbers": record(
            a={"type": "number", "multipleOf": 0.25},
            b={**WHOLE, "multipleOf": 3, "exclusiveMinimum": 0.5},
            c={**WHOLE, "maximum": 2**63},
            d={"enum": [0, 1]},
            e={"const": True},
            f={"type": "number", "maximum": 1e30},
        ),
        "odd_enums": record(a={"enum": [{"k": 1}, [1], None]}, b={**TEXT, "enum": ["x", 1]}, c={"enum": []}),
        "patterns": record(**{f"p{n}": {**TEXT, "pattern": pattern} for n, pattern in enumerate(_PATTERNS)}),
        "spec_words": record(["a"], a={**TEXT, "nullable": True}, b={**TEXT, "row": "books", "only": 1}),
        "shadows": record(inner=record(**{"from": WHOLE})),
        "unlisted_requirement": record(["ghost"], a=TEXT),
        "code": record(
            a={
                **TEXT,
                "customTypePath": "os.system",
                "x-python-type": "os.system",
                "x-python-import": {"module": "os"},
            },
            b={**record(x=TEXT), "customBasePath": "os.system", "default_factory": "exit()"},
            c={"const": {"$ref": "file:///no/such/file"}, "x-note": {"$ref": "file:///no/such/file"}},
        ),
    }
)
