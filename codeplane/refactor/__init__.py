"""Renames and moves across files: previewed first, then applied as one batch."""

from codeplane.refactor.apply import apply_preview
from codeplane.refactor.move import preview_move
from codeplane.refactor.rename import preview_rename

__all__ = ["apply_preview", "preview_move", "preview_rename"]
