"""Choosing the interpreter that runs a repository's tests."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path


def find_interpreter(top: Path, configured: str | None = None) -> str | None:
    """The one configured, the repository's own, the active one, the server's if it has pytest, or PATH's."""
    if configured:
        return shutil.which(str(top / configured) if os.sep in configured else configured)
    for folder in (top / ".venv", top / "venv", os.environ.get("VIRTUAL_ENV")):
        if folder and (found := shutil.which(f"{folder}/bin/python")):
            return found
    return sys.executable if importlib.util.find_spec("pytest") else shutil.which("python3")
