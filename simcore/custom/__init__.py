"""Users' own classifiers, problems and estimators."""
