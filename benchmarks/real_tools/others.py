"""The same questions, put to the Agents SDK's strict conversion and to default datamodel-code-generator."""

import copy
import itertools
import json
import sys
import types
import warnings
from collections import Counter
from typing import Any

import datamodel_code_generator as library
from agents.strict_schema import ensure_strict_json_schema
from pydantic import ValidationError

from codegen.runtime.testing.arguments import as_a_strict_model_sends

from .oracle import judge

_numbers = itertools.count()


def try_others(schema: dict[str, Any], valid: list[Any], inputs: list[Any], counts: Counter[str]) -> None:
    try:
        strict = ensure_strict_json_schema(copy.deepcopy(schema))
    except Exception:
        counts["sdk raised"] += 1
    else:
        counts["sdk strict"] += 1
        counts["sdk changed"] += not all(_can_say(arguments, strict) for arguments in valid)
    try:
        model = _default_model(schema)
    except Exception:
        counts["default models failed"] += 1
        return
    # Either view of the formats counts as right, since the library enforces those that it has a type for.
    oracles = judge(schema), judge(schema, formats=False)
    for arguments in inputs:
        try:
            accepted = bool(model.model_validate_json(json.dumps(arguments)))
        except (ValidationError, TypeError):
            accepted = False
        counts["default inputs"] += 1
        counts["default wrong"] += all(oracle.is_valid(arguments) != accepted for oracle in oracles)


def _can_say(arguments: Any, strict: dict[str, Any]) -> bool:
    """Whether a model could send these arguments: as they are, or with null for what they leave out."""
    oracle = judge(strict)
    try:
        return oracle.is_valid(arguments) or oracle.is_valid(as_a_strict_model_sends(arguments, strict))
    except (ValueError, LookupError, AttributeError, TypeError):
        return False


def _default_model(schema: dict[str, Any]) -> Any:
    with warnings.catch_warnings(action="ignore"):
        source = library.generate(
            copy.deepcopy(schema),
            input_file_type=library.InputFileType.JsonSchema,
            output_model_type=library.DataModelType.PydanticV2BaseModel,
            class_name="Input",
            formatters=[],
            # The one departure from the defaults: the code is about to be run.
            untrusted_input=True,
        )
        module = types.ModuleType(f"default_models_{next(_numbers)}")
        sys.modules[module.__name__] = module
        exec(str(source), module.__dict__)
        module.Input.model_rebuild()
    return module.Input
