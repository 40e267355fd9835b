"""Finding and reading code, as it is on disk now."""

from codeplane.index.outline import map_files
from codeplane.index.reading import read_files
from codeplane.index.search import search

__all__ = ["map_files", "read_files", "search"]
