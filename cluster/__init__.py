"""The built-in cluster profiles."""
