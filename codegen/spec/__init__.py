"""From YAML files to a validated spec."""
