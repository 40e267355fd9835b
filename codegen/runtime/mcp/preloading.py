"""Import the MCP SDK without building the validators that a server never uses."""

from importlib import import_module

from pydantic import BaseModel


def import_sdk() -> None:
    """The SDK has a model for every message of every revision, and a server meets only a few.

    Building each at its first use saves a fifth of the start, and 5 MB. A model takes its settings from `BaseModel` as
    it is defined, so call this before any thread runs a project's code.
    """
    import_module("pydantic.root_model")  # Imported later, `RootModel` would pass the setting on to a project's models.
    BaseModel.model_config["defer_build"] = True
    try:
        import_module("mcp.server")
    finally:
        del BaseModel.model_config["defer_build"]
