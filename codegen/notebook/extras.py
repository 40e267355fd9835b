"""Libraries that only the `notebook` extra installs."""

import importlib
from typing import Any

from ..runtime.errors import SetupError


def require(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise SetupError(f"This needs {name}, from Toolspec's `notebook` extra: run `%pip install {name}`") from None
