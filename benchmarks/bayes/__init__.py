"""Designing the Bayes-error estimate on one suite of problems, and measuring it on another."""
