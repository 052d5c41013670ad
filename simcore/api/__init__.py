"""The public calls, and the scikit-learn wrappers of the rules."""
