"""What providers refuse in a tool list, what would confuse a model, and what the list costs."""
