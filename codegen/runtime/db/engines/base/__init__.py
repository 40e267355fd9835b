"""The protocol that every engine follows. Its files mirror those of an engine's folder."""
