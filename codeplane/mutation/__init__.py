"""Changing many files or none."""

from codeplane.mutation.editor import Editor

__all__ = ["Editor"]
