"""The built-in job files."""
