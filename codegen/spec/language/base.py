"""The base class of the language's models, and the kinds of value that they share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

_SCHEMA_HINT = {"anyOf": [{"type": "string"}, {"type": "object"}, {"type": "boolean"}]}

# JSON Schema, or the name of a type or of a `table.column`. `json_schema.resolving` checks it.
Schema = Annotated[Any, WithJsonSchema(_SCHEMA_HINT)]
SQL_NAME = r"^[A-Za-z][A-Za-z0-9_]{0,47}$"
SqlName = Annotated[str, Field(pattern=SQL_NAME)]
PythonName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$", max_length=80)]
ClassName = Annotated[str, Field(pattern=r"^[A-Z][A-Za-z0-9]{0,79}$")]
ImportPath = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*:[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$")]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Number = Annotated[int | float, WithJsonSchema({"type": "number"})]
Count = Annotated[int, Field(ge=0)]
Conditions = dict[str, Any]

# What each pattern above asks for, in words.
PATTERN_WORDS = {
    "^[A-Za-z_][A-Za-z0-9_]*$": "the name of an environment variable, without its value",
    SQL_NAME: "up to 48 letters, digits and underscores, starting with a letter",
    "^[a-z][a-z0-9]*(_[a-z0-9]+)*$": "lower-case words joined by underscores, as my_tools",
    "^[A-Z][A-Za-z0-9]{0,79}$": "a class name, as MyThing",
    r"^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*:[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$": "written as module:name",
}


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)
