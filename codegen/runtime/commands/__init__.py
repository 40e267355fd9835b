"""The commands of a generated package."""
