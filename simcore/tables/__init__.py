"""Reading and checking users' tables."""
