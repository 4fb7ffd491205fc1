"""Loading and running classifiers."""
