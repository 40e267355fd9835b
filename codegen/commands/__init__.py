"""The commands of `python -m codegen`."""
