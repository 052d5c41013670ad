"""What simcore says about one table: its classifiers' errors, and its Bayes error."""
