"""Break generated code in small ways, and count the breaks that the generated tests catch."""
