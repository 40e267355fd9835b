"""The agent of a spec that declares one: its turns, and the history that they leave."""
