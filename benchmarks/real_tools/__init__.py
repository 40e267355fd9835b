"""How faithfully real servers' tools are imported. Run `python -m benchmarks.real_tools FOLDER`."""
