"""Slow, obvious twins of the methods. They import nothing from simcore."""
