"""The providers of language models. Each has a module here: its rule for names, its form of a tool, and its limits."""

from .. import ir
from ..runtime.providers.schemas import ANTHROPIC, GEMINI, PORTABLE, ToolForm
from . import anthropic, gemini, openai

PROVIDERS = (openai.PROVIDER, anthropic.PROVIDER, gemini.PROVIDER)

# A framework may send a tool to any provider, so it gets the form that all of those take.
FORMS = {"anthropic": ANTHROPIC, "gemini": GEMINI, "langchain": PORTABLE, "pydantic_ai": PORTABLE}


def forms_for(package: ir.Package, name: str) -> list[ToolForm]:
    """The tools as the template `NAME_tools.py.j2` defines them, for each name that a spec's `providers` can have."""
    if name == "openai":
        return openai.forms(package)
    return list(FORMS[name].forms((tool.definition for tool in package.tools), package.identity))
