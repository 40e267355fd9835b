"""Renames in TypeScript and JavaScript, through the TypeScript that the repository has installed."""
