"""Measurements. Each writes its table into docs/."""
